"""Export an NLI cross-encoder whose ONNX output also holds the first-token vector."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from smallclass.finetune.export import export_graph
from smallclass.finetune.pretrained import load_model

# transformers 4.57 decorates DeBERTa's helpers with torch.jit.script, which torch has removed.
vars(torch.jit).setdefault("script", lambda function: function)


def export_pair_graph(source: Path, label_indices: Sequence[int], output_directory: Path) -> None:
    """The output is (batch, labels + width): the logits at `label_indices`, then the vector."""
    model, tokenizer = load_model("AutoModelForSequenceClassification", source)
    first_token_vectors = []

    def record_vector(module: Any, inputs: Any, output: Any) -> None:
        first_token_vectors.append(output[0][:, 0])

    def append_vector(module: Any, inputs: Any, output: Any) -> Any:
        logits = output["logits"][:, list(label_indices)]
        return {"logits": torch.cat([logits, first_token_vectors.pop()], dim=1)}

    model.base_model.register_forward_hook(record_vector)
    model.register_forward_hook(append_vector)
    export_graph(model.float(), tokenizer, output_directory, task="text-classification")
