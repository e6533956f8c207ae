"""A real OpenAI-compatible server on loopback, for the tests and the benchmarks: llama.cpp.

The first use installs it with micromamba. `python -m benchmarks.llama_server` keeps one running.
"""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import httpx
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from smallclass.serving.launch import reserve_port

INSTALL_DIRECTORY = Path(os.environ.get("SMALLCLASS_TEST_LLAMA", "/var/tmp/smallclass-llama-9222"))
DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "key-for-tests"


def install_server() -> Path:
    server = INSTALL_DIRECTORY / "programs/bin/llama-server"
    if not server.exists():
        create = [
            "micromamba",
            "create",
            "-qy",
            "-p",
            INSTALL_DIRECTORY / "programs",
            "-c",
            "conda-forge",
        ]
        subprocess.run([*create, "llama.cpp=9222=cpu*"], check=True)
    return server


def convert_model(model: str) -> Path:
    """A SmolLM2 model in llama.cpp's format. The conda package has no converter."""
    path = INSTALL_DIRECTORY / f"{Path(model).name}.gguf"
    if path.exists():
        return path
    directory = Path(snapshot_download(model, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((directory / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path.with_suffix(".part"), "llama")
    for gguf_name, config_key in {
        "block_count": "num_hidden_layers",
        "context_length": "max_position_embeddings",
        "embedding_length": "hidden_size",
        "feed_forward_length": "intermediate_size",
        "head_count": "num_attention_heads",
        "head_count_kv": "num_key_value_heads",
        "layer_norm_rms_eps": "rms_norm_eps",
        "rope_freq_base": "rope_theta",
    }.items():
        getattr(writer, f"add_{gguf_name}")(config[config_key])
    _add_vocabulary(writer, directory)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in load_file(directory / "model.safetensors").items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers rotates a head's two halves against each other, llama.cpp neighbours.
            tensor = tensor.unflatten(0, (-1, 2, half_head)).transpose(1, 2).flatten(0, 2)
        kind = gguf.GGMLQuantizationType["Q8_0" if tensor.ndim == 2 else "F32"]
        stored = gguf.quantize(tensor.float().numpy(), kind)
        writer.add_tensor(names.get_name(name, [".weight"]), stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path.with_suffix(".part").rename(path)


def _add_vocabulary(writer: gguf.GGUFWriter, directory: Path) -> None:
    tokenizer = json.loads((directory / "tokenizer.json").read_bytes())
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(range(len(tokens)), gguf.TokenType.NORMAL)
    kinds |= {token["id"]: gguf.TokenType.CONTROL for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in kinds])
    writer.add_token_types(list(kinds.values()))
    gguf.SpecialVocab(directory, load_merges=True).add_to_gguf(writer)


@contextmanager
def run_llama_server(model: str = DEFAULT_MODEL) -> Iterator[dict[str, str]]:
    """Yields the variables that point the `openai` generator at it."""
    command = [
        install_server(),
        "--model",
        convert_model(model),
        "--api-key",
        KEY,
        "--host",
        "127.0.0.1",
    ]
    command += ["--offline", "--no-webui", "--threads", "1", "--parallel", "1", "-c", "4096"]
    port = reserve_port()
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([*command, "--cache-ram", "0", "--port", str(port)], **quiet) as process:
        try:
            while not _is_ready(port):
                if process.poll() is not None:
                    raise RuntimeError(f"llama-server stopped with {process.returncode}.")
                time.sleep(0.1)
            yield {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": KEY}
        finally:
            process.kill()


def _is_ready(port: int) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False


if __name__ == "__main__":
    with run_llama_server() as variables, suppress(KeyboardInterrupt):
        print("export", *(f"{name}={value}" for name, value in variables.items()), flush=True)
        time.sleep(86_400)
