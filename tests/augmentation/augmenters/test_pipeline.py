import json
from collections import Counter

import numpy as np
import pytest
from support import ROOT, count_report_notes, read_example_rows, run_cli

import smallclass
from smallclass import registry
from smallclass.augmentation.augmenters import pipeline
from smallclass.augmentation.base import Example, build_augmenter
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.judging import Candidate, Judge, Paused
from smallclass.augmentation.specs import build_plugin
from smallclass.augmentation.task_model import compute_label_association
from smallclass.classification.config import TrainJob
from smallclass.classification.training.fold_augmentation import AugmentationRun, FoldAugmenter
from smallclass.classification.training.learners import build_plans
from smallclass.classification.training.train import read_job_dataset
from smallclass.classification.training.weighted_rows import WeightedRows
from smallclass.errors import SmallclassError
from smallclass.tables import read_table, write_table

ROWS = read_example_rows("dark plant", 40)
LOCAL_PIPELINE = {"name": "pipeline", "generate": "typos", "expand": "dropout", "seeds": 4}


def build_fold_augmenter(rows, split=lambda question: ([], question.train_indices)):
    job = TrainJob()
    (plan,) = build_plans(job, read_job_dataset(job, rows).questions, split, fits_final_model=True)
    return FoldAugmenter(
        AugmentationRun(job, [], GeneratorClient.from_options(job)), plan, {}, "auto"
    )


@pytest.fixture(scope="module")
def fitter():
    return build_fold_augmenter(ROWS).build_fitter(0)


def patch_judge(monkeypatch, judge):
    monkeypatch.setattr(
        pipeline, "build_plugin", lambda k, spec: judge if k == "judge" else build_plugin(k, spec)
    )


def test_the_first_stage_balances_the_classes():
    spec = LOCAL_PIPELINE | {"expand": "none", "judge": "none", "rounds": 0}
    rows = smallclass.augment(ROWS, with_=spec).to_records()
    largest = max(Counter(row["label"] for row in ROWS).values())
    # A text such as "no sun" has no word to misspell.
    assert set(Counter(row["label"] for row in rows).values()) <= {largest - 1, largest}
    assert {row["stage"] for row in rows[len(ROWS) :]} == {"generate"}


@pytest.mark.parametrize("name", registry.list_plugins("selector"))
def test_each_selector_picks_distinct_labelled_rows(name, fitter, context):
    fit = fitter.fit(fitter.labelled)
    seeds = build_plugin("selector", name).select(
        fitter.labelled, fit, 3, context(task_model=fitter)
    )
    held_out = fit.held_out["label"]
    wrong = set(held_out.sources[held_out.predicted_labels != held_out.true_labels])
    sources = {seed.source for seed in seeds}
    assert len(sources) == 3
    assert all(seed in fitter.labelled for seed in seeds)
    true_probabilities = held_out.probabilities[range(len(ROWS)), held_out.true_labels]
    vectors = fitter.embed_texts([row.text for row in fitter.labelled])
    residuals = np.eye(3)[held_out.true_labels] - held_out.probabilities
    gradient_products = (vectors @ vectors.T) * (residuals @ residuals.T)
    influence = gradient_products.sum(axis=1) - gradient_products.diagonal()
    assert {
        "wrong": sources <= wrong,
        "similar": not sources & wrong,
        "dissimilar": not sources & wrong,
        "difficulty": sources == set(np.argsort(true_probabilities)[:3]),
        "influence": sources == set(np.argsort(-influence)[:3]),
        "diversity": seeds[1].source == (vectors @ vectors[seeds[0].source]).argmin(),
    }[name]


def test_similar_rows_are_nearer_to_the_misclassified_rows_than_dissimilar_ones(fitter, context):
    fit, task_context = fitter.fit(fitter.labelled), context(task_model=fitter)
    wrong, near, far = (
        fitter.embed_texts(
            [
                r.text
                for r in build_plugin("selector", n).select(fitter.labelled, fit, k, task_context)
            ]
        )
        for n, k in (("wrong", 99), ("similar", 5), ("dissimilar", 5))
    )
    assert (near @ wrong.T).max(axis=1).min() > (far @ wrong.T).max(axis=1).max()


@pytest.mark.parametrize(
    ("spec", "ruling"), [("task", None), ("task:relabel", {"label": "correct"})]
)
def test_the_task_model_drops_or_relabels_a_row_with_the_wrong_label(spec, ruling, fitter, context):
    text = "without light it cannot photosynthesise to make its food"
    rows = [Example(text, {"label": label}, None, "x") for label in ("correct", "incorrect")]
    candidates = [Candidate(row, None, "") for row in rows]
    results = build_plugin("judge", spec).judge(
        candidates, fitter.labelled, context(task_model=fitter)
    )
    assert results == [{"label": "correct"}, ruling]


def test_synthetic_rows_do_not_shift_the_labels_weights(fitter):
    labelled = fitter.labelled
    extra = [Example(f"more {index}", {"label": "partly"}, None, "x") for index in range(100)]
    baseline, augmented = (
        WeightedRows(fitter.question, "label", labelled, training, np.arange(41))
        for training in (labelled, [*labelled, *extra])
    )
    weights = [np.bincount(rows.true_labels, rows.sample_weights) for rows in (baseline, augmented)]
    assert weights[1] / weights[1].sum() == pytest.approx(weights[0] / weights[0].sum())
    assert len(augmented.validation_indices) == len(labelled)


def test_a_row_is_held_out_together_with_every_row_derived_from_it(fitter):
    def compute_true_label_probability(also):
        target = next(row for row in fitter.labelled if "lonely" in row.text)
        copy = Example(target.text + "!", target.labels, 1, "x", also=also * (target.source,))
        held_out = fitter.fit([*fitter.labelled, copy]).held_out["label"]
        return held_out.probabilities[target.source, held_out.true_labels[target.source]]

    assert (
        compute_true_label_probability(also=True)
        < compute_true_label_probability(also=False) - 0.05
    )


def test_rounds_that_do_not_help_are_undone_and_the_report_shows_each_stage(tmp_path, monkeypatch):
    class WrongLabelJudge(Judge):
        def judge(self, candidates, labelled, context):
            swapped = {"correct": "incorrect", "incorrect": "partly", "partly": "correct"}
            return [{"label": swapped[item.row.labels["label"]]} for item in candidates]

    patch_judge(monkeypatch, WrongLabelJudge())
    model = smallclass.train(ROWS, tmp_path / "m", augment=LOCAL_PIPELINE)
    baseline = smallclass.train(ROWS, tmp_path / "n", augment="none", folds=3)
    steps = model.report.augmentation
    assert [step.name[:2] for step in steps] == ["no", "1.", "2,", "4.", "5."]
    assert steps[-1].choices == {"0 rounds kept": 1}
    assert model.classify("no food")[0].criteria == baseline.classify("no food")[0].criteria
    kappa = baseline.report.questions[0].criteria[0].figures.metrics["kappa"].value
    assert steps[0].agreement == pytest.approx(kappa)
    assert sum(step.change.value for step in steps) == pytest.approx(steps[-1].agreement - kappa)
    assert set(steps[1].f1["label"]) == {"correct", "partly", "incorrect"}
    assert "4. adapt" in (tmp_path / "m.report.html").read_text()


def test_rounds_that_help_are_kept(fitter, context, monkeypatch):
    unseen = iter(read_example_rows("dark plant")[40:] * 2)

    def make_oracle_rows(self, seeds, pool, context):
        rows = [next(unseen) for _ in range(20)]
        return [Example(r["text"], {"label": r["label"]}, None, "oracle") for r in rows]

    monkeypatch.setattr(type(build_augmenter("dropout")), "make", make_oracle_rows)
    spec = LOCAL_PIPELINE | {"generate": "none", "judge": "none", "rounds": 2}
    *_, last = build_augmenter(spec).steps(fitter.labelled, context(task_model=fitter))
    assert {row.stage for row in last.rows} == {"", "expand 1", "expand 2"}


def test_a_judge_sees_every_fold_before_the_job_pauses_and_a_rerun_resumes(tmp_path, monkeypatch):
    submitted, ruled = set(), set()

    class People(Judge):
        def judge(self, candidates, labelled, context):
            submitted.update(
                (candidate.row.text, *candidate.row.labels.items()) for candidate in candidates
            )
            if not ruled:
                raise Paused("Review the rows.")
            return [candidate.row.labels for candidate in candidates]

    patch_judge(monkeypatch, People())
    rows, options = (
        ROWS + read_example_rows("puddle", 20),
        {"augment": LOCAL_PIPELINE | {"rounds": 1}},
    )
    with pytest.raises(Paused, match="Review the rows"):
        smallclass.train(rows, tmp_path / "m", **options)
    assert not (tmp_path / "m").exists()
    ruled |= submitted
    smallclass.train(rows, tmp_path / "m", **options)
    assert submitted == ruled


def test_a_folds_prompts_hold_none_of_its_test_rows(tmp_path, mock_endpoint, monkeypatch):
    steps, folds = FoldAugmenter.run_steps, []

    def record_steps(self, index, fitter):
        before, results = len(mock_endpoint.requests), steps(self, index, fitter)
        payloads = [
            json.loads(r["messages"][1]["content"]) for r in mock_endpoint.requests[before:]
        ]
        prompt_texts = {
            text for data in payloads for text in data.get("examples") or [data["student"]]
        }
        folds.append((prompt_texts, {row.text for row in fitter.labelled}))
        return results

    monkeypatch.setattr(FoldAugmenter, "run_steps", record_steps)
    mock_endpoint.script = lambda data: {"refusal": "No."} if "student" in data else {}
    generator = mock_endpoint.spec | {"mask": False}
    model = smallclass.train(ROWS, tmp_path / "m", augment="pipeline", generator=generator)
    assert [
        bool(prompt_texts) and prompt_texts <= labelled for prompt_texts, labelled in folds
    ] == [True] * 4
    assert model.report.questions[0].criteria[0].figures.count == len(ROWS)
    assert count_report_notes(model.report)["refused"]
    assert "127.0.0.1" not in model.artifact.manifest.model_dump_json()


def test_auto_leaves_none_only_for_a_clear_gain(fitter, context):
    task_context = context(task_model=fitter)
    *_, strict = build_augmenter("auto:typos,margin=10").steps(fitter.labelled, task_context)
    *_, lenient = build_augmenter("auto:typos,margin=-10").steps(fitter.labelled, task_context)
    assert (strict.choice, strict.rows) == ("none", fitter.labelled)
    assert (lenient.choice, len(lenient.rows) > len(strict.rows)) == ("typos", True)


def test_auto_reports_each_recipe_on_held_out_rows(tmp_path):
    model = smallclass.train(ROWS, tmp_path / "m", augment="auto", folds=3)
    none, *recipes, auto = model.report.augmentation
    assert (none.name, auto.name, sum(auto.choices.values())) == ("none", "auto", 1)
    assert all(step.against == "none" and step.rows > none.rows for step in recipes)


def test_the_command_names_each_rows_source_method_and_stage(tmp_path):
    rows = [row | {"student": f"s{index}"} for index, row in enumerate(ROWS[:6])]
    write_table(read_table(rows), tmp_path / "in.csv")
    run_cli(
        "augment", tmp_path / "in.csv", "--with", "typos", "join", "--out", tmp_path / "out.csv"
    )
    written = read_table(tmp_path / "out.csv").to_records()
    assert all(
        original.items() <= row.items() for original, row in zip(rows, written, strict=False)
    )
    sources = {row["source_row"]: row for row in written[:6]}
    assert {row["method"] for row in written[6:]} == {"typos", "join"}
    for row in written[6:]:
        assert (row["stage"], row["picked"], row["student"]) == ("generate", "synthetic", "")
        assert row["label"] == sources[row["source_row"]]["label"]
        assert row["method"] != "join" or sources[row["also_from"]]["text"] in row["text"]
    for file, message in (("in.csv", "is an input"), ("out.csv", "already has synthetic")):
        result = run_cli(
            "augment", tmp_path / file, "--with=typos", "--out", tmp_path / "in.csv", code=2
        )
        assert message in result.stderr


def test_training_on_an_augmented_file_leaks_nothing(tmp_path):
    # The labels are arbitrary, so only a variant in the wrong fold could give one away.
    rows = [row | {"label": "ab"[index * 7 % 11 % 2]} for index, row in enumerate(ROWS)]
    shuffled = smallclass.augment(rows, with_="typos:copies=3").to_records()[::-1]
    report = smallclass.train(shuffled, tmp_path / "m", augment="none", folds=4).report
    assert report.questions[0].criteria[0].figures.count == len(rows)
    assert report.exact_agreement.value < 0.7
    assert count_report_notes(report)["synthetic"] == len(shuffled) - len(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"with_": "pipeline:select=best"}, "no selector 'best'.*'wrong'"),
        ({"with_": "pipeline:generate=none,expand=none"}, "cannot both be none"),
        ({"with_": "llm:ten_shot"}, "five_shot"),
        ({"with_": "typos", "describe": "great=Good"}, "no label for --describe named 'great'"),
        ({"with_": "typos", "generator": "gpt"}, "no generator 'gpt'"),
    ],
)
def test_a_wrong_option_is_explained(options, message):
    with pytest.raises(SmallclassError, match=message):
        smallclass.augment(ROWS, **options)


def test_the_default_judge_keeps_rows_that_the_task_model_is_uncertain_about(context):
    arbitrary = [row | {"label": "xy"[index * 7 % 11 % 2]} for index, row in enumerate(ROWS)]
    fitter = build_fold_augmenter(arbitrary).build_fitter(0)
    candidates = [Candidate(Example("it starves", {"label": c}, None, "x"), None, "") for c in "xy"]
    lenient, strict = (
        build_plugin("judge", spec).judge(candidates, fitter.labelled, context(task_model=fitter))
        for spec in ("task", "task:strict")
    )
    assert (lenient.count(None), strict.count(None)) == (0, 1)


def test_label_association_separates_true_labels_from_shuffled_ones(fitter):
    unseen, model = read_example_rows("dark plant")[40:], fitter.fit(fitter.labelled)
    labels = [row["label"] for row in unseen]
    true, shuffled = (
        compute_label_association(
            model,
            [Example(r["text"], {"label": c}, None) for r, c in zip(unseen, column, strict=True)],
        )
        for column in (labels, np.random.default_rng(0).permutation(labels))
    )
    assert true > 2.5 > shuffled


def test_the_pipelines_job_file_trains_a_model(tmp_path, mock_endpoint, monkeypatch):
    monkeypatch.chdir(ROOT)
    model = smallclass.run(
        "training/llm_pipeline.yaml", out=tmp_path / "m", generator=mock_endpoint.spec
    )
    assert model.report.augmentation[-1].name == "5. iterate"
    assert "Links the lack of light" in mock_endpoint.requests[0]["messages"][0]["content"]
    assert len(mock_endpoint.requests) <= model.artifact.manifest.job["max_calls"]
