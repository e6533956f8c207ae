import json
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import pytest
from augmentation.endpoints import isolated_cache, mock_endpoint  # noqa: F401
from google.protobuf.json_format import ParseDict
from support import read_example_rows

import smallclass
from smallclass.serving.launch import run_server
from smallclass.v1 import augment_pb2, augment_pb2_grpc

ROWS = read_example_rows("dark plant", 6)
ANSWERS = [
    {"id": f"a{index}", "text": row["text"], "labels": {"label": row["label"]}}
    for index, row in enumerate(ROWS)
]
COMBINED = """
from smallclass.serving.augment import AugmentEndpoints
from smallclass.serving.service import service
from smallclass.serving.translation import TranslatingEndpoints

class Both(AugmentEndpoints, TranslatingEndpoints): ...
both = service(Both, "both")
"""


def post_json(service, path="augment", **body):
    return httpx.post(f"{service.url}/{path}", json=body, trust_env=False, timeout=60)


def test_http_grpc_and_python_give_the_same_rows(service):
    body = {"answers": ANSWERS, "methods": ["typos", "join"], "seed": 3}
    reply = post_json(service, **body).json()
    local = smallclass.augment(ROWS, with_=body["methods"], seed=3).to_records()[len(ROWS) :]
    assert [(r["text"], r["source_id"], r["method"], r["stage"]) for r in reply["rows"]] == [
        (r["text"], f"a{int(r['source_row']) - 1}", r["method"], r["stage"]) for r in local
    ]
    with grpc.insecure_channel(service.grpc_address) as channel:
        called = augment_pb2_grpc.AugmenterStub(channel).Augment(augment_pb2.AugmentRequest(**body))
    assert called == ParseDict(reply, augment_pb2.AugmentResponse())


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"methods": ["llm:paraphrase"]}, 404),
        ({"methods": ["glossary:terms.csv"]}, 404),
        ({"methods": ["typos:copies=50"]}, 404),
        ({"generator": "local"}, 404),
        ({"answers": ANSWERS * 200}, 413),
        ({"answers": [{"text": "a", "labels": {"Text": "1"}}]}, 400),
        ({"answers": [{"text": " ", "labels": {"label": "1"}}]}, 400),
    ],
)
def test_a_caller_gets_only_what_the_operator_offers(service, change, status):
    assert (
        post_json(service, **{"answers": ANSWERS, "methods": ["typos"]} | change).status_code
        == status
    )


def test_a_slow_generator_does_not_block_classification_and_answers_are_translated(
    model,
    mock_endpoint,  # noqa: F811
    tmp_path,
):
    waiting, release = threading.Event(), threading.Event()
    english = "Without light it cannot photosynthesise, so it makes no food"

    def script(data):
        if "student" in data:
            waiting.set()
            release.wait(60)
        return {"refusal": "No."} if "nein" in str(data) else {"fields": {"translation": english}}

    mock_endpoint.script = script
    (tmp_path / "both.py").write_text(COMBINED)
    translation = {
        "language": "de",
        "to": "en",
        "translator": "llm",
        "generator": mock_endpoint.spec,
    }
    environment = {
        "SMALLCLASS_MODELS": str(model.artifact.directory),
        "SMALLCLASS_THREADS": "1",
        "SMALLCLASS_GENERATORS": json.dumps({"ours": mock_endpoint.spec}),
        "SMALLCLASS_TRANSLATION": json.dumps(translation),
    }
    answers = [{"question": "dark plant", "text": text} for text in ("Ohne Licht...", "nein")]
    with (
        run_server(["bentoml", "serve", "both:both"], environment, tmp_path) as service,
        ThreadPoolExecutor() as pool,
    ):
        slow = pool.submit(post_json, service, answers=ANSWERS[:1], methods=["llm:paraphrase"])
        assert waiting.wait(60)
        translated, refused = post_json(service, "classify", answers=answers).json()["results"]
        assert post_json(service, answers=ANSWERS, methods=["typos"]).json()["rows"]
        assert not slow.done()
        release.set()
        assert slow.result().json()["rows"][0]["text"] == f"Well, {ANSWERS[0]['text']}"
    assert translated == model.classify(english, "dark plant")[0].model_dump(exclude_none=True)
    assert (refused["needs_review"], refused["reasons"][0]) == (True, "other_language")
