import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import ROOT

import smallclass
from smallclass.ranking.agents.masked_lm import get_masked_model
from smallclass.ranking.data.corpus import BUNDLED
from smallclass.ranking.options import DEFAULT_ENCODER


@pytest.fixture(scope="session")
def masked_model():
    return get_masked_model(DEFAULT_ENCODER)


@pytest.fixture(scope="session")
def emla_run(tmp_path_factory):
    """The directory and the summary of the shipped job file's agent."""
    directory = tmp_path_factory.mktemp("agents") / "emla"
    job_file = ROOT / "training" / "learner_agent.yaml"
    return directory, smallclass.run(job_file, variants={}, out=directory)


class ReplayHandler(BaseHTTPRequestHandler):
    """An OpenAI-compatible endpoint that replays the bundled sentences for borrow and lend."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        data = json.loads(request["messages"][1]["content"])
        self.server.requests.append(request)
        word = data["word"]
        lines = [line for line in BUNDLED.read_text().splitlines() if word in line]
        start = 3 * self.server.topics.setdefault(data["topic"], len(self.server.topics))
        fields = {
            f"sentence {index + 1} with {word}": lines[(start + index) % len(lines)]
            for index in range(3 if lines else 0)
        }
        choice = {"message": {"content": json.dumps(fields)}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def replay_endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), ReplayHandler) as server:
        server.requests, server.topics = [], {}
        url = f"http://127.0.0.1:{server.server_port}"
        server.spec = {"name": "openai", "model": "replay", "url": url}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
