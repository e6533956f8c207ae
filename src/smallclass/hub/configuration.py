"""Read an encoder's prefix, pooling and sequence length from its model's configuration files."""

import json
import re
from pathlib import Path
from typing import Any

from smallclass.encoding.directory import NLI_LABELS, EncoderSpec, Pooling
from smallclass.errors import SmallclassError, format_names, translate_validation_errors
from smallclass.hub.download import split_layer_count
from smallclass.store.manifest import compute_checksum

CONFIGURATION_PATTERNS = ("*config*.json", "modules.json", "README.md")

DEFAULT_WINDOW = 256
"""For a model that declares no sentence-transformers `max_seq_length`."""
MAX_WINDOW = 512
"""Attention's cost is quadratic in the length, so longer texts are split into windows."""

_POOLING_MODES: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # equal after L2 normalization
    "cls": "first",
    "cls_token": "first",
    "lasttoken": "last",
}
_PROMPT_NAMES = ("classification", "query")
_MODEL_CARD_PREFIX = re.compile(r'input text should start with "(query: )"')
"""E5 models state their prefix only in the model card."""
_PREFIXES_BY_CHECKSUM = {
    "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1": "query: ",  # e5-small-v2
    "d0d559c47d5f71b1d280b13b62a2657f3e3bc70c0786f9ab91a36545e6a8f693": "query: ",  # e5-base-v2
}
"""By the SHA-256 of model.safetensors, for copies without a model card."""


def read_spec(name: str, directory: Path) -> EncoderSpec:
    """The spec of the model in `directory`, with mean pooling."""
    repository, layer_count = split_layer_count(name)
    config = _read_json(directory / "config.json")
    if layer_count and layer_count > get_layer_count(directory):
        raise SmallclassError(f"{repository} does not have {layer_count} layers.")
    declared_length = _read_json(directory / "sentence_bert_config.json").get("max_seq_length")
    position_count = config.get("max_position_embeddings") or MAX_WINDOW
    limits = [
        declared_length or DEFAULT_WINDOW,
        MAX_WINDOW,
        # RoBERTa's family reserves two positions. Its tokenizer's limit, if any, reflects that.
        _read_json(directory / "tokenizer_config.json").get("model_max_length") or MAX_WINDOW,
        position_count - 2 * (config.get("model_type") not in ("bert", "distilbert")),
    ]
    with translate_validation_errors(f"The configuration of {repository}"):
        return EncoderSpec(
            name=Path(name).resolve().name if Path(repository).is_dir() else name,
            window=min(limits),
            prefix=_read_prefix(directory),
            layers=layer_count,
        )


def get_layer_count(directory: Path) -> int:
    config = _read_json(directory / "config.json")
    return int(config.get("num_hidden_layers", config.get("n_layers", 0)))


def read_pooling(name: str, directory: Path) -> Pooling:
    """A truncated model is mean-pooled: only its last layer was trained to pool in one token."""
    modules = _read_json(directory / "modules.json", list)
    paths = [module["path"] for module in modules if module["type"].endswith(".Pooling")]
    config = _read_json(directory / (paths or ["1_Pooling"])[0] / "config.json")
    declared = config.get("pooling_mode") or [
        key.removeprefix("pooling_mode_")
        for key, enabled in config.items()
        if key.startswith("pooling_mode_") and enabled
    ]
    modes = [declared] if isinstance(declared, str) else declared
    if not modes or split_layer_count(name)[1]:
        return "mean"
    for mode, pooling in _POOLING_MODES.items():
        if mode in modes:
            return pooling
    raise SmallclassError(
        f"The encoder {name!r} uses the pooling mode {format_names(modes)}. "
        "Choose a model with mean, first-token or last-token pooling."
    )


def read_nli_label_indices(name: str, directory: Path) -> list[int]:
    """The index of each of NLI_LABELS among the model's logits."""
    id2label = _read_json(directory / "config.json").get("id2label", {})
    indices = {label.lower(): int(index) for index, label in id2label.items()}
    if set(indices) != set(NLI_LABELS):
        raise SmallclassError(
            f"{name!r} is not an NLI cross-encoder: its config.json has the labels "
            f"{format_names(indices)}, not {format_names(NLI_LABELS)}."
        )
    return [indices[label] for label in NLI_LABELS]


def _read_prefix(directory: Path) -> str:
    config = _read_json(directory / "config_sentence_transformers.json")
    prompts = {key.lower(): prompt for key, prompt in (config.get("prompts") or {}).items()}
    if (default_name := (config.get("default_prompt_name") or "").lower()) in prompts:
        return str(prompts[default_name])
    # sentence-transformers saves empty prompts for a model that has none.
    if prompt := next(filter(None, map(prompts.get, _PROMPT_NAMES)), None):
        return str(prompt)
    card, weights = directory / "README.md", directory / "model.safetensors"
    if card.is_file():
        match = _MODEL_CARD_PREFIX.search(card.read_text("utf-8", "replace"))
        return match[1] if match else ""
    return _PREFIXES_BY_CHECKSUM.get(compute_checksum(weights), "") if weights.is_file() else ""


def _read_json(path: Path, expected_type: type = dict) -> Any:
    """An absent file reads as empty."""
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else expected_type()
    except ValueError:
        content = None
    if not isinstance(content, expected_type):
        raise SmallclassError(f"{path} is damaged: it is not valid JSON. Download it again.")
    return content
