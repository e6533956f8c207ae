import pytest
import yaml
from support import ROOT, count_report_notes, run_cli

import smallclass
from smallclass.classification.tasks import TransferTask
from smallclass.errors import SmallclassError
from smallclass.progress import ignore_progress
from smallclass.tables import read_table, write_table

FILE = ROOT / "src/smallclass/examples/bilingual.csv"
JOB = ROOT / "training/cross_lingual.yaml"
VARIANTS = yaml.safe_load(JOB.read_text())["variants"]
GERMAN = [row for row in read_table(FILE).to_records() if row["language"] == "de"]
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def replace_slow_encoder(variant):
    """The German encoder is slow to fetch and export."""
    return variant | {"encoder": MULTILINGUAL} if "german" in variant["encoder"] else variant


def build_job(**options):
    defaults = {"file": FILE, "source_language": "en", "target_language": "de", "augment": "none"}
    # The smallest encoder, since saving a multilingual one takes seconds.
    options["encoder"] = "sentence-transformers/all-MiniLM-L6-v2"
    return TransferTask.validate_options(
        defaults | {"translator": "column:translation", "folds": 3} | options
    )


def test_the_five_set_ups_are_compared_by_kappa_on_the_same_answers(tmp_path):
    variants = {name: replace_slow_encoder(variant) for name, variant in VARIANTS.items()}
    options = {"file": FILE, "seeds": 1, "comparison": tmp_path / "c.html"}
    comparison = smallclass.run(JOB, variants=variants, **options)
    assert comparison.metrics[0] == "kappa"
    assert [variant.scores["kappa"].value > 0.2 for variant in comparison.variants] == [True] * 5


@pytest.mark.parametrize("name", VARIANTS)
def test_each_set_up_gives_a_model_that_is_scored_on_the_target_language_alone(name, tmp_path):
    report = build_job(**VARIANTS[name], out=tmp_path / "m").run(ignore_progress).report
    assert report.questions[0].criteria[0].figures.count == len(GERMAN)
    assert count_report_notes(report)["transferred"] == 25
    text = "Ohne Licht kann sie keine Fotosynthese machen und hat keine Nahrung"
    if VARIANTS[name].get("translate") != "training":
        text = "Without light it cannot do photosynthesis and has no food"
    assert smallclass.load(tmp_path / "m").classify(text)[0].label == "correct"


def test_without_mix_the_target_labels_do_not_affect_the_model(tmp_path):
    write_table(read_table([row | {"label": "partly"} for row in GERMAN]), tmp_path / "de.csv")
    write_table(read_table(FILE).take(range(25)), tmp_path / "en.csv")
    true = build_job(out=tmp_path / "a").run(ignore_progress)
    false = build_job(file=tmp_path / "en.csv", target=tmp_path / "de.csv", out=tmp_path / "b").run(
        ignore_progress
    )
    texts = [row["text"] for row in GERMAN]
    assert [r.label for r in true.classify(texts)] == [r.label for r in false.classify(texts)]


def test_each_criterion_gets_its_own_kappa(tmp_path):
    rows = [row | {"food": str(row["label"] == "correct")} for row in read_table(FILE).to_records()]
    write_table(read_table(rows), tmp_path / "two.csv")
    scores = build_job(file=tmp_path / "two.csv", label=["label", "food"], translate="test").trial()
    assert scores["kappa"] == pytest.approx(
        (scores["kappa of label"] + scores["kappa of food"]) / 2
    )


def test_the_translate_command_adds_a_column(tmp_path):
    write_table(read_table([{"text": "Licht", "en": "light"}, {"text": ""}]), tmp_path / "a.csv")
    options = ["--language", "de", "--to", "en", "--translator", "column:en"]
    run_cli("translate", tmp_path / "a.csv", *options, "--out", tmp_path / "b.csv")
    assert read_table(tmp_path / "b.csv").get_column("translation")[0] == "light"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source_language": "fr"}, "no language in .* named 'fr'"),
        ({"target_language": "en"}, "must differ"),
        ({"translate": "test", "translator": "column:english"}, "no column of translations"),
        ({"shots": 55}, "more than 55"),
    ],
)
def test_a_wrong_set_up_is_explained(options, message):
    with pytest.raises(SmallclassError, match=message):
        build_job(**options).trial()
