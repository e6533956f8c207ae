"""Get an encoder by hub name or from a local directory, and cache its ONNX graphs."""

from smallclass.hub.cache import get_cached_directory
from smallclass.hub.download import NLI_MODEL, ONNX_REPOSITORIES
from smallclass.hub.encoders import (
    build_encoder,
    export_encoder,
    get_encoder,
    get_pair_encoder,
    get_weights,
)

__all__ = [
    "NLI_MODEL",
    "ONNX_REPOSITORIES",
    "build_encoder",
    "export_encoder",
    "get_cached_directory",
    "get_encoder",
    "get_pair_encoder",
    "get_weights",
]
