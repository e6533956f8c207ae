"""The files of an encoder directory: a spec, a tokenizer, a float32 graph and an int8 graph."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from smallclass.errors import translate_validation_errors

SPEC_FILE = "encoder.json"
TOKENIZER_FILE = "tokenizer.json"
GRAPH_FILES = {"exact": "model.onnx", "int8": "model.int8.onnx"}

Graph = Literal["exact", "int8"]
Pooling = Literal["mean", "first", "last"]
EncoderKind = Literal["text", "pair"]

OUTPUT_NAMES: dict[EncoderKind, tuple[str, ...]] = {
    "text": ("last_hidden_state", "token_embeddings"),
    "pair": ("logits",),
}
"""The accepted names of a graph's output, in order of preference."""

NLI_LABELS = ("contradiction", "entailment", "neutral")


class EncoderSpec(BaseModel, frozen=True):
    """The field names are stored keys. Each default is the behaviour of format 1."""

    name: str
    window: int
    """The maximum sequence length, including the special tokens and the prefix."""
    prefix: str = ""
    """The prompt that the encoder was trained to expect before its input."""
    layers: int | None = None
    """The number of layers retained, if the model was truncated."""
    graph: Graph = "int8"
    """The graph that runs on a CPU."""
    pooling: Pooling = "mean"
    kind: EncoderKind = "text"
    """A `text` graph outputs (batch, tokens, width). A `pair` graph outputs (batch, 3 + width):
    the logits in the order of NLI_LABELS, then the last layer's first-token vector."""

    @classmethod
    def read(cls, directory: Path) -> Self:
        with translate_validation_errors(str(directory / SPEC_FILE)):
            return cls.model_validate_json((directory / SPEC_FILE).read_bytes())

    def write(self, directory: Path) -> None:
        (directory / SPEC_FILE).write_text(self.model_dump_json(indent=1), encoding="utf-8")
