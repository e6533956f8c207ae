"""Turn text into token vectors with an ONNX encoder."""

from smallclass.encoding.build import build_encoder_directory
from smallclass.encoding.directory import EncoderSpec
from smallclass.encoding.encoder import Encoded, Encoder
from smallclass.encoding.threads import get_thread_count, parallel_map, single_threaded
from smallclass.encoding.windows import Windows

__all__ = [
    "Encoded",
    "Encoder",
    "EncoderSpec",
    "Windows",
    "build_encoder_directory",
    "get_thread_count",
    "parallel_map",
    "single_threaded",
]
