"""Turn a model's name into an encoder directory, from its ONNX file or by an Optimum export."""

import shutil
import tempfile
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from smallclass.encoding import Encoder, EncoderSpec, build_encoder_directory
from smallclass.encoding.directory import GRAPH_FILES, SPEC_FILE, TOKENIZER_FILE, EncoderKind
from smallclass.encoding.probes import compute_probe_vectors, measure_probe_similarity
from smallclass.errors import SmallclassError, require_extra
from smallclass.hub.cache import get_cached_directory
from smallclass.hub.configuration import (
    CONFIGURATION_PATTERNS,
    DEFAULT_WINDOW,
    get_layer_count,
    read_nli_label_indices,
    read_pooling,
    read_spec,
)
from smallclass.hub.download import ONNX_REPOSITORIES, download_files, split_layer_count

MIN_FIDELITY = 0.97
"""The mean cosine between int8 and float32 probe vectors below which float32 is used."""

_GRAPH_FILE = GRAPH_FILES["exact"]
_GRAPH_PATHS = (f"onnx/{_GRAPH_FILE}", _GRAPH_FILE)

Export = Callable[[str, Path], EncoderSpec]
"""Writes a named model's model.onnx and tokenizer.json into a directory."""

_load_encoder = lru_cache(maxsize=4)(Encoder)


def get_encoder(name: str) -> Encoder:
    """A text encoder by hub name, model directory or encoder directory."""
    if (Path(name) / SPEC_FILE).is_file():
        return _load_encoder_directory(Path(name), "text")
    return _load_encoder(get_cached_directory("encoders", name, build_encoder))


def get_pair_encoder(name: str) -> Encoder:
    """An NLI cross-encoder, for `Encoder.encode_pairs`."""
    if (Path(name) / SPEC_FILE).is_file():
        return _load_encoder_directory(Path(name), "pair")
    build = partial(build_encoder, export=_export_pair_encoder)
    return _load_encoder(get_cached_directory("pair_encoders", name, build))


def get_weights(name: str) -> tuple[Path, EncoderSpec]:
    """The directory that transformers loads a model from, and the model's spec."""
    patterns = ("*.json", "*.txt", "*.model", "model*.safetensors", *CONFIGURATION_PATTERNS)
    directory = download_files(split_layer_count(name)[0], *patterns)
    if not (directory / "config.json").is_file() or not any(directory.glob("model*.safetensors")):
        raise SmallclassError(
            f"The encoder {name!r} needs config.json and model.safetensors, and {directory} lacks "
            "one of them. If a download was interrupted, run the command again with a network. "
            "Weights in pytorch_model.bin are a pickle, which smallclass does not load."
        )
    return directory, read_spec(name, directory)


def export_encoder(name: str, output_directory: Path) -> EncoderSpec:
    return _copy_published_graph(name, output_directory) or _export_graph(name, output_directory)


def build_encoder(name: str, directory: Path, export: Export = export_encoder) -> None:
    with tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory:
        source = Path(temporary_directory)
        spec = export(name, source)
        build_encoder_directory(directory, spec, source / _GRAPH_FILE, source / TOKENIZER_FILE)
    exact_vectors = compute_probe_vectors(Encoder(directory, "exact"))
    if measure_probe_similarity(Encoder(directory, "int8"), exact_vectors) < MIN_FIDELITY:
        spec.model_copy(update={"graph": "exact"}).write(directory)


def _load_encoder_directory(directory: Path, kind: EncoderKind) -> Encoder:
    """It has no checksums, so both graphs are parsed before a model can copy them."""
    from smallclass.encoding.graphs import read_graph

    for filename in GRAPH_FILES.values():
        read_graph(directory / filename)
    encoder = Encoder(directory)
    if encoder.spec.kind != kind:
        raise SmallclassError(
            f"{directory} is a {encoder.spec.kind} encoder, not a {kind} encoder."
        )
    return encoder


def _copy_published_graph(name: str, output_directory: Path) -> EncoderSpec | None:
    """None if the model has no ONNX file, or its layers cannot be located in that file."""
    import onnx

    from smallclass.encoding import graphs

    repository, layer_count = split_layer_count(name)
    if not Path(repository).is_dir():
        repository = ONNX_REPOSITORIES.get(repository, repository)
    source = download_files(repository, *CONFIGURATION_PATTERNS, TOKENIZER_FILE, _GRAPH_PATHS[0])
    path = next((source / path for path in _GRAPH_PATHS if (source / path).exists()), None)
    if not (path and (source / TOKENIZER_FILE).is_file() and (source / "config.json").is_file()):
        return None
    spec = read_spec(name, source).model_copy(update={"pooling": read_pooling(name, source)})
    model = graphs.read_graph(path)
    graphs.check_graph(model, name)
    if filenames := graphs.list_external_files(model, name):
        download_files(repository, *(f"onnx/{filename}" for filename in filenames))
    try:
        # Copied, because onnx does not follow the symbolic links of the hub's cache.
        for filename in filenames:
            shutil.copyfile(path.with_name(filename), output_directory / filename)
        onnx.load_external_data_for_model(model, str(output_directory))
    except (FileNotFoundError, ValueError, onnx.checker.ValidationError) as error:
        raise SmallclassError(
            f"The external data of {path} is missing or truncated ({error}). Download it again."
        ) from None
    if layer_count and layer_count < get_layer_count(source):
        if not (truncated := graphs.truncate_graph(model, layer_count)):
            return None
        model = truncated
    onnx.save(model, output_directory / _GRAPH_FILE)
    shutil.copyfile(source / TOKENIZER_FILE, output_directory / TOKENIZER_FILE)
    return spec


def _export_graph(name: str, output_directory: Path) -> EncoderSpec:
    with require_extra("torch", f"The encoder {name!r} has no usable ONNX file, and exporting it"):
        from smallclass.finetune.export import export_graph
        from smallclass.finetune.network import load_pretrained
    source, spec = get_weights(name)
    pooling = read_pooling(name, source)
    export_graph(*load_pretrained(source, spec.layers), output_directory)
    return spec.model_copy(update={"pooling": pooling})


def _export_pair_encoder(name: str, output_directory: Path) -> EncoderSpec:
    with require_extra("torch", f"Exporting the NLI model {name!r}"):
        from smallclass.finetune.entailment import export_pair_graph
    source, spec = get_weights(name)
    export_pair_graph(source, read_nli_label_indices(name, source), output_directory)
    window = min(spec.window, DEFAULT_WINDOW)
    return EncoderSpec(name=spec.name, window=window, kind="pair")
