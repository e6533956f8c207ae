import json

import grpc
import httpx
import pytest
from google.protobuf.json_format import ParseDict
from support import ROOT

import smallclass
from smallclass.ranking.data.corpus import BUNDLED
from smallclass.serving.launch import run_server
from smallclass.v1 import rank_pb2, rank_pb2_grpc

LINES = BUNDLED.read_text().splitlines()
CORPUS_LINES = [line for line in LINES if "borrow" not in line]
COMMAND = ["bentoml", "serve", "services.rank:ranker"]


@pytest.fixture(scope="module")
def ranker(tmp_path_factory, emla_run, replay_endpoint):
    corpus = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    corpus.write_text("\n".join(CORPUS_LINES))
    settings = {
        "SMALLCLASS_RANK_CORPUS": str(corpus),
        "SMALLCLASS_MODELS": str(emla_run[0]),
        "SMALLCLASS_GENERATORS": json.dumps({"replay": replay_endpoint.spec}),
    }
    with run_server(COMMAND, settings, ROOT) as server:
        yield server


def post_rank(service, body):
    return httpx.post(f"{service.url}/rank", json=body, trust_env=False, timeout=120)


def call_rank(service, body):
    with grpc.insecure_channel(service.grpc_address) as channel:
        return rank_pb2_grpc.RankerStub(channel).Rank(rank_pb2.RankRequest(**body), timeout=120)


@pytest.mark.parametrize(
    "body",
    [
        {"words": ["little", "small"]},
        {"words": ["borrow", "lend"], "sentences": LINES, "count": 2, "practice": 0},
        {"words": ["say", "tell"], "sentences": LINES[::2], "questions": LINES[1::2]},
        {"words": ["make", "do"], "also": ["job/work"], "level": "B1", "reject": ["mistake"]},
        {"words": ["delay", "postpone"], "any_subject": True},
    ],
)
def test_http_grpc_and_python_give_the_same_ranking(ranker, body):
    options = {"sentences": CORPUS_LINES} | body
    expected = smallclass.rank(*options.pop("words"), **options).model_dump(exclude_none=True)
    assert post_rank(ranker, body).json() == expected
    for ranking in (expected, *expected["also"]):
        ranking["examples"] = {
            word: {"items": items} for word, items in ranking["examples"].items()
        }
    assert call_rank(ranker, body) == ParseDict(expected, rank_pb2.RankResponse())


def test_a_request_can_name_a_generator_whose_sentences_are_cached(ranker, replay_endpoint):
    body = {"words": ["borrow", "lend"], "generator": "replay"}
    example = post_rank(ranker, body).json()["examples"]["borrow"][0]
    assert example["generated"]
    request_count = len(replay_endpoint.requests)
    response = call_rank(ranker, body | {"reject": [example["sentence"]]})
    assert response.left_out["rejected"] == 1
    assert len(replay_endpoint.requests) == request_count


def test_a_request_can_name_a_trained_agent(ranker, emla_run):
    options = {"candidates": 6, "quiz": 8}
    reply = post_rank(ranker, {"words": ["little", "small"], "model": "emla", **options}).json()
    expected = smallclass.rank("little", "small", CORPUS_LINES, model=emla_run[0], **options)
    assert reply == expected.model_dump()


@pytest.mark.parametrize(
    ("body", "status", "code", "cause"),
    [
        ({"words": ["big", "big"]}, 400, "INVALID_ARGUMENT", "the same word"),
        ({"words": ["big"]}, 400, "INVALID_ARGUMENT", "words"),
        ({"words": ["borrow", "lend"]}, 400, "INVALID_ARGUMENT", "set `generator` to one of"),
        ({"words": ["big", "large"], "generator": "local"}, 404, "NOT_FOUND", "replay"),
        ({"words": ["big", "large"], "level": "D1"}, 400, "INVALID_ARGUMENT", "level"),
        ({"words": ["big", "large"], "quiz": 10**6}, 400, "INVALID_ARGUMENT", "quiz"),
        ({"words": ["big", "large"], "model": "other"}, 404, "NOT_FOUND", "emla"),
        ({"words": ["a", "b"], "sentences": ["a"] * 10_001}, 413, "RESOURCE_EXHAUSTED", "10,000"),
    ],
)
def test_both_protocols_name_the_cause_of_a_refusal(ranker, body, status, code, cause):
    reply = post_rank(ranker, body)
    assert reply.status_code == status
    assert cause in reply.json()["error"]
    with pytest.raises(grpc.RpcError, match=cause) as refusal:
        call_rank(ranker, body)
    assert refusal.value.code().name == code


def test_a_missing_corpus_stops_the_service_at_its_start():
    with (
        pytest.raises(smallclass.SmallclassError, match=r"There is no file absent\.txt"),
        run_server(COMMAND, {"SMALLCLASS_RANK_CORPUS": "absent.txt"}, ROOT),
    ):
        pass
