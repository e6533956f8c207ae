import os
import subprocess
import sys
from pathlib import Path

from serving.scrape import create_client, read_metric
from support import read_example_rows

import smallclass
from smallclass.examples import SIMULATED_EVENTS, SIMULATED_SCORES
from smallclass.serving.launch import run_server

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"
EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "25")


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(tmp_path):
    # With one unnamed question, generated requests get as far as the model.
    rows = [{"text": row["text"], "label": row["label"]} for row in read_example_rows("puddle", 30)]
    smallclass.train(rows, tmp_path / "models/puddle", augment="none")
    smallclass.logs.train(SIMULATED_EVENTS, SIMULATED_SCORES, tmp_path / "models/quiz")
    options = f"--checks {CHECKS} --phases coverage,fuzzing --max-examples {EXAMPLES} --seed 0"
    with run_server(["smallclass", "serve", tmp_path / "models"]) as service:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/docs.json"]
        command += ["--url", service.url, *options.split()]
        hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzz_hooks.py"))}
        process = subprocess.run(
            command, cwd=tmp_path, env=os.environ | hooks, capture_output=True, text=True
        )
        print(process.stdout)
        assert process.returncode == 0, process.stderr
        with create_client(service) as client:
            for endpoint in ("classify", "rank", "augment", "predict_score"):
                for code in ("ok", "invalid"):
                    count = read_metric(
                        client, "smallclass_requests_total", endpoint=endpoint, code=code
                    )
                    assert count > 0, (endpoint, code)
