import socket

import httpx
import pytest
from smallclass_argilla.pulling import pull
from smallclass_argilla.pushing import push
from support import read_example_rows, run_cli

import smallclass
from smallclass.errors import SmallclassError
from smallclass.examples import NEW_ANSWERS

ANSWERS = [{"text": text} for text in ("it dries up", "the sun boils it", "it dries up")]


def test_only_held_marks_and_the_audit_are_sent(reviewers, gas):
    model, training_rows, rows = gas
    with pytest.raises(SmallclassError, match="an audit would overstate"):
        push(model, training_rows, reviewers.name, audit=0.5)
    held = [
        result for result in model.classify([row["text"] for row in rows]) if result.needs_review
    ]
    assert push(model, rows, reviewers.name).added == len(held) < len(rows) - 10
    audited = push(model, rows, reviewers.name, audit=0.5).added
    assert 0 < audited < len(rows) - len(held)
    assert push(model, rows, reviewers.name, audit=0.5).added == 0
    picked = [record["metadata"]["picked"] for record in reviewers.list_records()]
    assert picked == ["doubtful"] * len(held) + ["audit"] * audited


def test_each_question_is_offered_its_own_labels(reviewers, model):
    push(model, NEW_ANSWERS, reviewers.name, send_all=True)
    label_options = [
        {
            question["name"]: [option["value"] for option in question["settings"]["options"]]
            for question in reviewers.get(f"/datasets/{dataset}/questions")["items"][:-1]
        }
        for dataset in reviewers.list_datasets().values()
    ]
    assert label_options == [
        {"label": ["correct", "incorrect", "partly"]},
        {"label": ["0", "1", "2"]},
        {name: ["no", "yes"] for name in ("changes", "controls", "measures")},
    ]
    *_, last = reviewers.list_records()
    assert last["fields"]["question_text"].startswith("Describe a fair test")
    assert [0 < suggestion["score"] <= 1 for suggestion in last["suggestions"]] == [True] * 3
    reviewers.respond(last, changes="yes", controls="no", measures="yes")
    (row,) = pull(reviewers.name).table.to_records()
    assert (row["question"], row["controls"], row["measures"]) == ("sugar test", "no", "yes")


def test_a_second_push_changes_nothing_even_from_a_newer_model(reviewers, puddle, tmp_path):
    result = push(puddle, ANSWERS, reviewers.name)
    assert (result.added, result.repeats) == (2, 1)
    reviewers.respond(reviewers.list_records()[0], label="1")
    before = reviewers.list_records()
    newer = smallclass.train(read_example_rows("puddle", 14), tmp_path / "newer")
    result = push(newer, [*ANSWERS, {"text": "it dries up!"}], reviewers.name, send_all=True)
    *old, changed = reviewers.list_records()
    assert (result.added, result.present, old, changed["responses"]) == (1, 2, before, [])


def test_rows_that_cannot_be_marked_are_counted(reviewers, puddle):
    rows = [{"question": "puddle", "text": "a" * 200_001}, {"question": "tides", "text": "moon"}]
    assert push(puddle, rows, reviewers.name).unsent == {"too_long": 1, "unknown_question": 1}
    assert len(pull(reviewers.name).table) == 0


def test_a_model_of_sentences_sends_each_in_its_context(reviewers, tmp_path):
    model = smallclass.train(read_example_rows("puddle", 12), tmp_path / "m", unit="sentence")
    push(model, [{"text": "It dries. The sun does it."}], reviewers.name)
    fields = [(r["fields"]["text"], r["fields"]["source"]) for r in reviewers.list_records()]
    assert fields == [(s, "It dries. The sun does it.") for s in ("It dries.", "The sun does it.")]


def test_a_dataset_with_other_labels_for_the_question_is_left_alone(reviewers, puddle, tmp_path):
    push(puddle, ANSWERS, reviewers.name)
    before = reviewers.list_records()
    rows = [row | {"label": f"grade {row['label']}"} for row in read_example_rows("puddle", 12)]
    with pytest.raises(SmallclassError, match=r"other settings.*'grade 0'.*Nothing was sent"):
        push(smallclass.train(rows, tmp_path / "m"), [{"text": "new"}], reviewers.name)
    with pytest.raises(SmallclassError, match="asks for 1 marks"):
        push(puddle, [{"text": "new"}], reviewers.name, reviewers=2)
    assert reviewers.list_records() == before


def start_dataset(reviewers):
    owner = reviewers.clients["owner"]
    workspace = reviewers.get("/me/workspaces")["items"][0]["id"]
    response = owner.post("/datasets", json={"name": reviewers.name, "workspace_id": workspace})
    return owner, f"/datasets/{response.json()['id']}"


def test_a_foreign_dataset_is_left_unchanged(reviewers, puddle):
    owner, path = start_dataset(reviewers)
    part = {"name": "essay", "title": "Essay", "required": True, "settings": {"type": "text"}}
    owner.post(f"{path}/fields", json=part).raise_for_status()
    with pytest.raises(SmallclassError, match="Someone is setting up"):
        push(puddle, ANSWERS, reviewers.name)
    owner.post(f"{path}/questions", json=part | {"name": "note"}).raise_for_status()
    owner.put(f"{path}/publish").raise_for_status()
    for action in (lambda: push(puddle, ANSWERS, reviewers.name), lambda: pull(reviewers.name)):
        with pytest.raises(SmallclassError, match=r"other settings.*'essay'"):
            action()
    assert reviewers.list_records() == []


def test_a_dataset_that_an_outage_left_unpublished_is_recreated(reviewers, puddle):
    start_dataset(reviewers)
    assert list(push(puddle, ANSWERS, reviewers.name).links) == [reviewers.name]


def test_a_push_that_was_cut_off_is_completed_by_the_next(reviewers, puddle, monkeypatch):
    rows, send = [{"text": f"it dries in {n} hours"} for n in range(5)], httpx.Client.send

    def drop_response(client, request, **options):
        reply = send(client, request, **options)
        if request.url.path.endswith("/bulk"):
            raise httpx.ReadTimeout("lost")
        return reply

    monkeypatch.setattr("smallclass_argilla.sending._BATCH_SIZE", 2)
    with monkeypatch.context() as fault:
        fault.setattr(httpx.Client, "send", drop_response)
        with pytest.raises(SmallclassError, match="does not answer"):
            push(puddle, rows, reviewers.name)
    result = push(puddle, rows, reviewers.name)
    assert (result.added, result.present, len(reviewers.list_records())) == (3, 2, 5)


def test_each_fault_of_the_connection_is_named(reviewers, puddle, service, monkeypatch, tmp_path):
    annotator = reviewers.clients["ann"].headers["X-Argilla-Api-Key"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name, value, message in [
            ("API_KEY", "", "Set ARGILLA_API_URL .* and ARGILLA_API_KEY"),
            ("API_KEY", "wrong\nkey", "Set ARGILLA_API_URL .* and ARGILLA_API_KEY"),
            ("API_KEY", annotator, "Use the key of an owner"),
            ("API_URL", f"http://127.0.0.1:{closed.getsockname()[1]}", "Check that it is running"),
            ("API_URL", service.url, "Check ARGILLA_API_URL"),
            ("WORKSPACE", "staff", "no workspace named 'staff'. Known: 'default'"),
        ]:
            with monkeypatch.context() as patch:
                patch.setenv(f"ARGILLA_{name}", value)
                with pytest.raises(SmallclassError, match=message):
                    push(puddle, ANSWERS, reviewers.name)
    arguments = ["review", "pull", "--dataset", reviewers.name, "--out", tmp_path / "r.csv"]
    refused = run_cli(*arguments, code=2, env={"ARGILLA_API_KEY": "not.the.secret"}).stderr
    assert ("does not know the key" in refused, "not.the.secret" in refused) == (True, False)
    with pytest.raises(SmallclassError, match="no dataset in workspace 'default'"):
        pull(reviewers.name)
