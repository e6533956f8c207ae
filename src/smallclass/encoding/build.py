"""Build an encoder directory from an ONNX graph and a tokenizer."""

import shutil
from pathlib import Path

from smallclass.encoding.directory import GRAPH_FILES, TOKENIZER_FILE, EncoderSpec


def build_encoder_directory(
    directory: Path, spec: EncoderSpec, graph: Path, tokenizer: Path
) -> None:
    """Fill the empty `directory`. External data is inlined into the graphs."""
    # Imported here, because inference does not need them and they are slow to import.
    import onnx

    from smallclass.encoding.graphs import check_graph, read_graph
    from smallclass.encoding.quantization import write_int8_graph

    model = read_graph(graph)
    check_graph(model, spec.name)
    onnx.load_external_data_for_model(model, str(graph.parent))
    onnx.save(model, directory / GRAPH_FILES["exact"])
    write_int8_graph(model, spec.kind, directory / GRAPH_FILES["int8"])
    shutil.copyfile(tokenizer, directory / TOKENIZER_FILE)
    spec.write(directory)
