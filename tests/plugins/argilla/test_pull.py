import json

import pytest
from smallclass_argilla.pulling import pull
from smallclass_argilla.pushing import push
from support import count_report_notes, read_example_rows

import smallclass
from smallclass.errors import SmallclassError
from smallclass.tables import read_table

ROWS = read_example_rows("puddle")


def push_answers(reviewers, model, count, /, **options):
    push(model, [{"text": f"answer {n}"} for n in range(count)], reviewers.name, **options)
    return reviewers.list_records()


def test_only_submitted_responses_are_labels(reviewers, puddle):
    submitted, draft, discarded, empty, _ = push_answers(reviewers, puddle, 5)
    reviewers.respond(submitted, label="2")
    reviewers.respond(draft, status="draft", label="2")
    reviewers.respond(discarded, status="discarded", label="2", comment="unreadable")
    reviewers.respond(empty, status="discarded")
    pulled = pull(reviewers.name)
    assert pulled.table.get_column("text") == ["answer 0"]
    assert (pulled.counts["waiting"], pulled.counts["discarded"]) == (2, 2)
    assert "unreadable" in pulled.comments[0]
    assert "answer 2" not in str(pulled)


def test_every_mark_is_kept_and_disagreements_are_settled_by_the_rule(reviewers, puddle):
    votes = [
        {"ann": "1", "bob": "1"},
        {"ann": "0", "bob": "2", "cyd": "2", "owner": "1"},
        {"ann": "0", "owner": "1"},
        {"ann": "0", "bob": "2", "cyd": "1"},
    ]
    for record, marks in zip(push_answers(reviewers, puddle, 4, reviewers=2), votes, strict=True):
        for username, label in marks.items():
            reviewers.respond(record, username, label=label)
    pulled = pull(reviewers.name)
    assert pulled.table.get_column("label") == ["1", "2", "1", ""]
    assert pulled.table.get_column("disagreement") == ["", "settled", "settled", "tied"]
    assert list(map(json.loads, pulled.table.get_column("label_marks"))) == votes
    assert 'answer 3 of the file: {"ann": {"label": "0"}, "owner"' in str(pulled)


def test_a_pull_before_any_review_trains_like_no_pull(reviewers, puddle, tmp_path):
    push_answers(reviewers, puddle, 1)
    for name in ("r.csv", "r.jsonl", "r.xlsx", "r.parquet"):
        pull(reviewers.name, tmp_path / name)
        pull(reviewers.name, tmp_path / name)
    more = sorted(tmp_path.glob("r.*"))
    assert smallclass.train(ROWS[:10], tmp_path / "m", more=more).report.answers == 10


def test_texts_and_columns_survive_a_round_trip(reviewers, tmp_path):
    texts = ["=1+1 &lt; <b>3</b>\n\n  é 水 🌧", "nul\x00 \"q\" 'a'\t", "long " * 9000]
    renamed = [{"Answer": r["text"], "Mark (0.2)": r["label"], "Pupil": "p"} for r in ROWS[:12]]
    options = {"text": "Answer", "label": "Mark (0.2)", "group": "Pupil"}
    model = smallclass.train(renamed, tmp_path / "m", **options)
    push(model, [{"Answer": t, "Pupil": f"p{n}"} for n, t in enumerate(texts)], reviewers.name)
    name = reviewers.get(f"/datasets/{reviewers.list_datasets()[reviewers.name]}/questions")[
        "items"
    ][0]["name"]
    for record in reviewers.list_records():
        reviewers.respond(record, **{name: "1"})
    out = tmp_path / "r.jsonl"
    pull(reviewers.name, out)
    first = out.read_bytes()
    pull(reviewers.name, out)
    assert out.read_bytes() == first
    assert [read_table(out).get_column(c) for c in ("Answer", "Pupil")] == [
        texts,
        ["p0", "p1", "p2"],
    ]
    assert smallclass.train(out, tmp_path / "alone", **options).report.answers == 3
    assert smallclass.train(renamed, tmp_path / "both", more=out, **options).report.answers == 15
    search = f"/me/datasets/{reviewers.list_datasets()[reviewers.name]}/records/search"
    assert "p1" not in reviewers.clients["ann"].post(search, json={}).raise_for_status().text


def test_a_text_changed_on_the_server_loses_its_mark(reviewers, puddle):
    (record,) = push_answers(reviewers, puddle, 1)
    reviewers.respond(record, label="2")
    changed = {"fields": {"text": "another answer"}}
    reviewers.clients["owner"].patch(f"/records/{record['id']}", json=changed).raise_for_status()
    pulled = pull(reviewers.name)
    assert (len(pulled.table), pulled.counts["foreign"]) == (0, 1)


def test_a_pull_never_replaces_a_file_that_it_did_not_write(tmp_path):
    (tmp_path / "marked.csv").write_text("text,label\nit evaporates,2\n")
    with pytest.raises(SmallclassError, match="will not be overwritten"):
        pull("any", tmp_path / "marked.csv")


def test_all_is_a_fair_sample_only_once_all_are_reviewed(reviewers, puddle, monkeypatch):
    monkeypatch.setattr("smallclass_argilla.datasets._PAGE_SIZE", 2)
    *first, last = push_answers(reviewers, puddle, 5, send_all=True)
    for record in first:
        reviewers.respond(record, label="0")
    assert pull(reviewers.name).table.get_column("picked") == ["doubtful"] * 4
    reviewers.respond(last, label="0")
    assert pull(reviewers.name).table.get_column("picked") == ["all"] * 5


def test_retraining_scores_the_same_rows_and_checks_the_promise(reviewers, gas, tmp_path):
    model, training_rows, rows = gas
    push(model, rows, reviewers.name, audit=1)
    true_labels, agreed = {row["text"]: row["label"] for row in rows}, []
    for record in reviewers.list_records():
        label = "0" if len(agreed) < 9 else true_labels[record["fields"]["text"]]
        reviewers.respond(record, label=label)
        if record["metadata"]["picked"] == "audit":
            agreed.append(label == record["suggestions"][0]["value"])
    pull(reviewers.name, tmp_path / "r.csv")
    report = smallclass.train(
        training_rows, tmp_path / "m", more=tmp_path / "r.csv", preset="instant"
    ).report
    assert report.audit.value == pytest.approx(sum(agreed) / len(agreed))
    assert (report.retraining.marks, count_report_notes(report)["picked"]) == (120, 30)
