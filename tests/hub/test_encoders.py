"""Model directories, the two caches and failed downloads, with a model of a few kilobytes."""

import errno
import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import onnx
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from smallclass.classification.modeling import presets
from smallclass.errors import SmallclassError
from smallclass.hub import NLI_MODEL, get_encoder, get_weights
from smallclass.hub.configuration import read_spec
from smallclass.hub.download import REVISIONS, download_files, split_layer_count

VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", "query", ":", "heat", "ice"]
EMBEDDINGS = np.random.default_rng(0).normal(size=(len(VOCABULARY), 64)).astype(np.float32)
COMMIT = "c" * 40


def write_model(directory, extra_input="", files=None, **save_options):
    """Its graph returns each token's embedding."""
    (directory / "onnx").mkdir(parents=True)
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        model (int64[b, t] input_ids {extra_input}) => (float[b, t, 64] last_hidden_state)
        {{ last_hidden_state = Gather(embeddings, input_ids) }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(EMBEDDINGS, "embeddings"))
    onnx.save(model, directory / "onnx/model.onnx", **save_options)
    tokenizer = Tokenizer(models.WordLevel({t: i for i, t in enumerate(VOCABULARY)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(directory / "tokenizer.json"))
    config = {"model_type": "bert", "max_position_embeddings": 512, "num_hidden_layers": 2}
    for name, content in ({"config.json": config} | (files or {})).items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(json.dumps(content))
    return str(directory)


def truncate_file(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_prefix_pooling_and_length_come_from_the_configuration(tmp_path):
    files = {
        "config_sentence_transformers.json": {"prompts": {"query": "query: ", "document": "ice"}},
        "modules.json": [{"path": "pool", "type": "sentence_transformers.models.Pooling"}],
        "pool/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
        "sentence_bert_config.json": {"max_seq_length": 8},
    }
    encoder = get_encoder(write_model(tmp_path / "model", files=files))
    assert (encoder.spec.prefix, encoder.spec.pooling, encoder.spec.window) == (
        "query: ",
        "first",
        8,
    )
    (encoded,) = encoder.encode(["heat ice " * 3])
    assert encoded.windows == 2
    np.testing.assert_allclose(encoded.mean, EMBEDDINGS[1], atol=0.05)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 256),
        ({"tokenizer_config.json": {"model_max_length": 64}}, 64),
        ({"tokenizer_config.json": {"model_max_length": 1e30}}, 256),
        ({"sentence_bert_config.json": {"max_seq_length": 8192}}, 512),
        ({"config.json": {"model_type": "roberta", "max_position_embeddings": 130}}, 128),
    ],
)
def test_the_window_respects_every_declared_limit(tmp_path, files, expected):
    assert get_encoder(write_model(tmp_path / "model", files=files)).spec.window == expected


@pytest.mark.parametrize("evidence", ["README.md", "model.safetensors"])
def test_the_directory_name_does_not_set_the_prefix(tmp_path, evidence):
    assert get_encoder(write_model(tmp_path / "e5-small")).spec.prefix == ""
    e5 = download_files("intfloat/e5-small-v2", "config.json", evidence)
    (tmp_path / "renamed").mkdir()
    for name in ("config.json", evidence):
        shutil.copyfile(e5 / name, tmp_path / "renamed" / name)
    assert read_spec(str(tmp_path / "renamed"), tmp_path / "renamed").prefix == "query: "


def test_external_data_is_inlined(tmp_path):
    name = write_model(tmp_path / "model", save_as_external_data=True, location="weights.bin")
    directory = get_encoder(name).directory
    truncate_file(tmp_path / "model/onnx/weights.bin")
    with pytest.raises(SmallclassError, match=r"external data .* missing or truncated"):
        get_encoder(name)
    shutil.rmtree(name)
    (encoded,) = get_encoder(str(directory)).encode(["ice"])
    np.testing.assert_allclose(encoded.tokens[0], EMBEDDINGS[6], atol=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extra_input": ", float[b] past_key_values"}, "needs the inputs 'past_key_values'"),
        ({"files": {"1_Pooling/config.json": {"pooling_mode": "max"}}}, "pooling mode 'max'"),
        ({"files": {"sentence_bert_config.json": []}}, "sentence_bert_config.json is damaged"),
    ],
)
def test_an_unsupported_model_is_refused_with_the_cause(tmp_path, options, message):
    with pytest.raises(SmallclassError, match=message):
        get_encoder(write_model(tmp_path / "model", **options))


def test_a_graph_over_the_size_limit_is_refused_before_its_data_is_read(tmp_path):
    name = write_model(tmp_path / "model")
    model = onnx.load(path := tmp_path / "model/onnx/model.onnx")
    model.graph.initializer[0].dims[0] = 10_000_000
    onnx.save(model, path)
    with pytest.raises(SmallclassError, match=r"2\.6 GB of weights"):
        get_encoder(name)


def test_a_directory_without_a_model_is_refused(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(SmallclassError, match="safetensors"):
        get_weights(str(tmp_path / "empty"))


@pytest.mark.parametrize("damage", [truncate_file, os.remove])
@pytest.mark.parametrize("filename", ["model.onnx", "tokenizer.json", ".checksums.json"])
def test_a_damaged_cache_entry_is_rebuilt(tmp_path, caplog, damage, filename):
    name = write_model(tmp_path / "model")
    path = get_encoder(name).directory / filename
    expected = path.read_bytes()
    damage(path)
    assert (get_encoder(name).directory / filename).read_bytes() == expected
    assert "is damaged. Rebuilding" in caplog.text


def test_a_truncated_graph_in_a_users_directory_is_refused(tmp_path):
    name = write_model(tmp_path / "model")
    encoder_directory = shutil.copytree(get_encoder(name).directory, tmp_path / "encoder")
    for directory, graph in [(name, "onnx/model.onnx"), (encoder_directory, "model.onnx")]:
        truncate_file(tmp_path / directory / graph)
        with pytest.raises(SmallclassError, match="truncated"):
            get_encoder(str(directory))


def test_a_truncated_tokenizer_in_a_users_directory_is_refused(tmp_path):
    name = write_model(tmp_path / "model")
    truncate_file(tmp_path / "model/tokenizer.json")
    with pytest.raises(SmallclassError, match=r"tokenizer\.json is missing or damaged"):
        get_encoder(name)


def test_a_full_disk_is_reported_and_leaves_no_partial_entry(
    tmp_path, cache_directory, monkeypatch
):
    def fail_to_write(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    name = write_model(tmp_path / "model")
    with monkeypatch.context() as patch:
        patch.setattr("onnx.save", fail_to_write)
        with pytest.raises(SmallclassError, match=r"No space left on device.*SMALLCLASS_CACHE"):
            get_encoder(name)
    assert not [path for path in (cache_directory / "encoders").iterdir() if path.is_dir()]
    assert get_encoder(name).encode(["ice"])[0].windows == 1
    monkeypatch.setattr("huggingface_hub.snapshot_download", fail_to_write)
    with pytest.raises(SmallclassError, match=r"The disk is full.*HF_HUB_CACHE"):
        get_encoder("test/full-disk")


def test_every_default_model_is_pinned():
    groups = [*presets.ENGLISH.values(), *presets.MULTILINGUAL.values(), [NLI_MODEL]]
    assert {split_layer_count(name)[0] for group in groups for name in group} <= set(REVISIONS)
    repository = "sentence-transformers/all-MiniLM-L6-v2"
    assert download_files(repository, "config.json").name == REVISIONS[repository]


class HubHandler(BaseHTTPRequestHandler):
    """Serves `server.files`. With `server.drops_graph`, half of the graph is sent."""

    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        filename = path.partition(f"/resolve/{COMMIT}/")[2]
        if "/tree/" in path:
            entries = [
                {"type": "file", "path": name, "size": len(content), "oid": compute_etag(content)}
                for name, content in files.items()
            ]
            content = json.dumps(entries).encode()
        elif filename:
            content = files[filename]
        else:
            siblings = [{"rfilename": name} for name in files]
            content = json.dumps({"id": "test/model", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(content))
        self.send_header("ETag", f'"{compute_etag(content)}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            is_dropped = self.server.drops_graph and filename.endswith(".onnx")
            self.wfile.write(content[: len(content) // 2] if is_dropped else content)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def compute_etag(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


@pytest.fixture
def hub_server(tmp_path):
    source = tmp_path / "source"
    write_model(source)
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files = {str(p.relative_to(source)): p.read_bytes() for p in source.rglob("*.*")}
        server.drops_graph = False
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def fetch_encoder(server, directory, **environment):
    """In a subprocess, because the hub client reads its settings on import. Returns the output."""
    script = """
import time
from smallclass import SmallclassError, hub
time.sleep = lambda seconds: None  # Skips the client's backoff between retries.
try:
    print("Loaded", hub.get_encoder("test/model").spec.name)
except SmallclassError as error:
    print(error)
"""
    environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(directory / "hub"),
        "HF_HUB_CACHE": str(directory / "hub"),
        "HF_HUB_ETAG_TIMEOUT": "1500000000",
    }
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=120)


def test_a_dropped_download_is_reported_and_the_next_run_recovers(hub_server, tmp_path):
    assert "--encoder DIRECTORY" in fetch_encoder(hub_server, tmp_path, HF_HUB_OFFLINE="1")
    hub_server.drops_graph = True
    assert "failed or was interrupted" in fetch_encoder(hub_server, tmp_path)
    hub_server.drops_graph = False
    assert "Loaded test/model" in fetch_encoder(hub_server, tmp_path)


def test_a_damaged_file_in_the_hubs_cache_is_downloaded_again(
    hub_server, tmp_path, cache_directory
):
    assert "Loaded" in fetch_encoder(hub_server, tmp_path)
    shutil.rmtree(cache_directory)
    (graph,) = (tmp_path / "hub").glob("*/snapshots/*/onnx/model.onnx")
    content = graph.read_bytes()
    graph.write_bytes(content.replace(EMBEDDINGS[3].tobytes(), bytes(256)))
    assert "model.onnx is damaged" in fetch_encoder(hub_server, tmp_path, HF_HUB_OFFLINE="1")
    assert "Loaded" in fetch_encoder(hub_server, tmp_path)
    assert graph.read_bytes() == content
