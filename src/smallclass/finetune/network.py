"""A transformers encoder with a linear head per target, pooled exactly as ONNX inference is."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from smallclass.arrays import Floats
from smallclass.encoding import EncoderSpec, Windows
from smallclass.encoding.directory import TOKENIZER_FILE
from smallclass.errors import SmallclassError
from smallclass.finetune.pretrained import load_model

_TOKENS_PER_PASS = {"cpu": 1024, "cuda": 16384}
_MAX_PADDING_FRACTION = 0.1
_HEAD_INPUT_SCALE = 10.0
"""Pooled vectors have unit norm, so unscaled logits would converge slowly."""


@dataclass(frozen=True)
class Sample:
    windows: Sequence[Sequence[int]]
    targets: Mapping[int, int | float] = field(default_factory=dict)
    """By head: a class's index, or a number where the head has a single output."""
    difficulty: float = 0
    """Orders the curriculum: training starts with the samples that have the lowest values."""


def load_pretrained(source: Path, layers: int | None = None) -> tuple[Any, Any]:
    """Load an encoder-only model in float32, and its fast tokenizer."""
    model, tokenizer = load_model("AutoModel", source, layers)
    config = model.config
    if config.is_encoder_decoder or not tokenizer.is_fast:
        raise SmallclassError(
            f"{source} holds a {config.model_type} model that smallclass cannot use as an "
            "encoder. Choose a BERT-like model with a fast tokenizer."
        )
    return model.float(), tokenizer


def _build_special_token_tokenizer(tokenizer: Any) -> Any:
    """A tokenizer with only the special tokens of `tokenizer`, under the same ids."""
    special_ids = [
        *tokenizer("").input_ids,
        tokenizer.pad_token_id or 0,
        tokenizer.unk_token_id or 0,
    ]
    retained_tokens = tokenizer.convert_ids_to_tokens(range(max(special_ids) + 1))
    vocabulary = {token: index for index, token in enumerate(retained_tokens)}
    backend = Tokenizer(models.WordLevel(vocabulary, retained_tokens[special_ids[-1]]))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.post_processor = tokenizer.backend_tokenizer.post_processor
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token=retained_tokens[special_ids[-2]]
    )


class Network(torch.nn.Module):
    def __init__(self, source: Path, spec: EncoderSpec, outputs: Sequence[int], seed: int) -> None:
        super().__init__()
        self.spec = spec
        self.new_tokens: list[int] = []
        # Layers that the checkpoint lacks are initialised randomly.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.encoder, self.tokenizer = load_pretrained(source, spec.layers)
            width = self.encoder.config.hidden_size
            self.heads = torch.nn.ModuleList(torch.nn.Linear(width, size) for size in outputs)
        for parameter in self.heads.parameters():
            torch.nn.init.zeros_(parameter)

    def replace_words(self, meanings: Mapping[str, str]) -> None:
        """Replace the vocabulary by the keys of `meanings`, which are trained even under LoRA.

        Each embedding is initialised from its value's tokens. The old embeddings are removed: they
        are a third of DistilBERT's weights, and each step would compute a gradient for all of them.
        """
        embeddings = self.encoder.get_input_embeddings().weight.detach()
        initial_embeddings = []
        for meaning in meanings.values():
            token_ids = self.tokenizer(meaning, add_special_tokens=False).input_ids
            # Decreasing weights make the initial embedding depend on token order.
            weights = torch.linspace(2, 1, len(token_ids))
            initial_embeddings.append(
                weights @ embeddings[token_ids] / weights.sum()
                if token_ids
                else embeddings.mean(dim=0)
            )
        self.tokenizer = _build_special_token_tokenizer(self.tokenizer)
        self.tokenizer.add_tokens(list(meanings))
        self.new_tokens = self.tokenizer.convert_tokens_to_ids(list(meanings))
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            resized = self.encoder.resize_token_embeddings(len(self.tokenizer), mean_resizing=False)
            resized.weight[self.new_tokens] = torch.stack(initial_embeddings)

    def build_windows(self) -> Windows:
        """Tokenize as the exported encoder will."""
        with tempfile.TemporaryDirectory() as temporary_directory:
            self.tokenizer.backend_tokenizer.save(f"{temporary_directory}/{TOKENIZER_FILE}")
            return Windows(
                Path(temporary_directory, TOKENIZER_FILE), self.spec.window, self.spec.prefix
            )

    def forward(self, samples: Sequence[Sample]) -> torch.Tensor:
        """The L2-normalised mean token vector over each sample's windows: [samples, width]."""
        device = self.encoder.device
        pending = [
            (index, window) for index, sample in enumerate(samples) for window in sample.windows
        ]
        pending.sort(key=lambda pair: len(pair[1]), reverse=True)
        state_sums = torch.zeros(len(samples), self.encoder.config.hidden_size, device=device)
        # Batching windows of similar length avoids most of the padding.
        while pending:
            max_length = len(pending[0][1])
            token_budget = _TOKENS_PER_PASS[device.type]
            padding = accumulate(
                max_length - len(w) for _, w in pending[: max(1, token_budget // max_length)]
            )
            window_count = sum(
                padding_tokens <= _MAX_PADDING_FRACTION * token_budget for padding_tokens in padding
            )
            batch, pending = pending[:window_count], pending[window_count:]
            pad_id = self.tokenizer.pad_token_id or 0
            ids = [[*window, *[pad_id] * (max_length - len(window))] for _, window in batch]
            lengths = torch.tensor([len(window) for _, window in batch], device=device)
            mask = torch.arange(max_length, device=device) < lengths[:, None]
            states = self.encoder(
                input_ids=torch.tensor(ids, device=device), attention_mask=mask.long()
            ).last_hidden_state
            sample_indices = torch.tensor([index for index, _ in batch], device=device)
            state_sums = state_sums.index_add(
                0, sample_indices, (states.float() * mask[..., None]).sum(dim=1)
            )
        return torch.nn.functional.normalize(state_sums)

    def compute_scores(self, pooled: torch.Tensor, head: int) -> torch.Tensor:
        scores: torch.Tensor = self.heads[head](pooled * _HEAD_INPUT_SCALE)
        return scores

    @torch.inference_mode()
    def pool(self, samples: Sequence[Sample]) -> Floats:
        pooled: Floats = self.eval()(samples).cpu().numpy()
        return pooled

    def get_head_weights(self, head: int) -> tuple[Floats, Floats]:
        """The weights and bias that turn a pooled vector into one head's scores."""
        weight, bias = (tensor.detach().cpu().numpy() for tensor in self.heads[head].parameters())
        return weight.T * _HEAD_INPUT_SCALE, bias
