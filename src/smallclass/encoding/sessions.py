"""Run an ONNX graph on one window at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from smallclass.arrays import Floats, Integers
from smallclass.encoding.directory import OUTPUT_NAMES, EncoderKind
from smallclass.encoding.windows import Window
from smallclass.errors import SmallclassError, format_names

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
INPUT_NAMES = ("input_ids", "attention_mask", "token_type_ids", "position_ids")


def create_session_options() -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return options


def select_output(name: str, kind: EncoderKind, output_names: Sequence[str]) -> str:
    for output_name in OUTPUT_NAMES[kind]:
        if output_name in output_names:
            return output_name
    raise SmallclassError(
        f"The ONNX graph of {name} outputs {format_names(output_names)} and no token vectors. "
        "Export it for feature extraction, or name the original model."
    )


class Session:
    """Windows are not batched, because a batch would share its dynamic int8 scales."""

    def __init__(
        self, graph: Path | bytes, name: str, provider: str = CPU, kind: EncoderKind = "text"
    ) -> None:
        self._session = onnxruntime.InferenceSession(graph, create_session_options(), [provider])
        self.provider: str = self._session.get_providers()[0]
        """The provider in use. ONNX Runtime falls back to the CPU without raising."""
        self._input_types = {
            node.name: np.int32 if "int32" in node.type else np.int64
            for node in self._session.get_inputs()
            if node.name in INPUT_NAMES
        }
        output_names = [node.name for node in self._session.get_outputs()]
        self._output_name = select_output(name, kind, output_names)

    def run(self, windows: Sequence[list[int] | Window]) -> list[Floats]:
        """The graph's output for each window, without the batch axis."""
        outputs = []
        for window in windows:
            window = window if isinstance(window, Window) else Window(window)
            token_ids = np.array([window.token_ids])
            token_types = np.zeros(token_ids.shape, np.int64)
            token_types[0, token_ids.size - window.second_segment_length :] = 1
            inputs = self._build_inputs(token_ids, np.ones(token_ids.shape, np.int64), token_types)
            (output,) = self._session.run([self._output_name], inputs)
            outputs.append(output[0].astype(np.float32, copy=False))
        return outputs

    def _build_inputs(
        self, token_ids: Integers, mask: NDArray[Any], token_types: NDArray[Any]
    ) -> dict[str, NDArray[Any]]:
        """All three arguments are (batch, tokens)."""
        inputs = {"input_ids": token_ids, "attention_mask": mask, "token_type_ids": token_types}
        if "position_ids" in self._input_types:
            inputs["position_ids"] = np.tile(np.arange(token_ids.shape[1]), (len(token_ids), 1))
        return {
            name: inputs[name].astype(dtype, copy=False)
            for name, dtype in self._input_types.items()
        }
