"""Fixtures for tests that call a generator: llama.cpp, and a mock endpoint that injects faults."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import require_program

from smallclass.augmentation.generation import client


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path, monkeypatch):
    """Replies are cached for one test only. Encoders still come from the shared cache."""
    monkeypatch.setattr(client, "get_cache_directory", lambda: tmp_path / "cache")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture(scope="session")
def llama():
    from benchmarks.llama_server import run_llama_server

    require_program("micromamba")
    with run_llama_server() as variables:
        yield variables


class MockEndpoint(ThreadingHTTPServer):
    """Records requests. `script(data)` and `provider(request)` return overrides for the response.

    The keys are `status`, `headers`, `body`, `content`, `fields`, `finish` and `refusal`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.script, self.provider = [], lambda data: {}, lambda request: {}
        self.spec = {"name": "openai", "model": "m", "url": f"http://127.0.0.1:{self.server_port}"}

    def list_messages(self, role):
        return [m["content"] for r in self.requests for m in r["messages"] if m["role"] == role]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request |= {"path": self.path, "headers": self.headers}
        self.server.requests.append(request)
        data = json.loads(request["messages"][1]["content"])
        response = self.server.script(data) | self.server.provider(request)
        examples = data.get("examples")
        text = (
            data.get("student")
            or data.get("answer")
            or (isinstance(examples, list) and examples[0])
        )
        fields = {"answer": f"Well, {text}", "translation": text, **response.get("fields", {})}
        message = {"content": response.get("content", json.dumps(fields))}
        message["refusal"] = response.get("refusal")
        choice = {"message": message, "finish_reason": response.get("finish", "stop")}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        body = json.dumps(response.get("body", {"choices": [choice], "usage": usage})).encode()
        self.send_response(response.get("status", 200))
        for header in {"content-type": "application/json", **response.get("headers", {})}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mock_endpoint():
    with MockEndpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
