"""Credit is released only where the marked answers support what an answer says."""

import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, read_example_rows

import smallclass
from benchmarks.edits import generate_edits, load_suite
from smallclass.classification.columns import Columns
from smallclass.classification.data.dataset import read_dataset
from smallclass.classification.modeling.input_checks import InputChecker, fit_input_checker
from smallclass.evaluation.splits import build_cross_validation_splits
from smallclass.tables import read_table

FRAMES = ["{}", "it is {}", "I got {}", "answer: {}", "so {}", "{} I think"]
FRAMES += [f"{frame}." for frame in FRAMES]


def fit_rows(rows, language="en", **options):
    (question,) = read_dataset(read_table(rows), Columns(**options), {}).questions
    splits = build_cross_validation_splits(np.arange(len(rows)) % 3)
    return fit_input_checker(question, splits, [language], [])


def build_checker(claims_by_label, language="en", **options):
    rows = [
        {"text": frame.format(claim), "label": label}
        for label, claims in claims_by_label.items()
        for claim in claims
        for frame in FRAMES
    ]
    return fit_rows(rows, language, **options).checker


def check_text(checker, text, label="1"):
    return checker.check([text], [{"label": label}])[0]


@pytest.fixture(scope="module")
def puddle():
    return fit_rows(read_example_rows("puddle")).checker


@pytest.mark.parametrize(
    ("right", "edited", "expected_words"),
    [
        ("the mitochondria", "not the mitochondria", "not the mitochondria"),
        ("the mitochondria", "the mitochondria is wrong", "wrong"),
        ("the mitochondria", "the mitochondria or the nucleus", "nucleus"),
        ("the mitochondria", "the mitochondria, which are made of gold", "gold"),
        ("46 chromosomes", "64 chromosomes", "64"),
        ("3.2 kg", "3.2 g", "g"),
        ("y = -7", "y = 7", "7"),
        ("n >= 10", "n > 10", ">"),
        ("2x^3", "2x", "x"),
        ("HF", "Hf", "Hf"),
        ("40 mW", "40 MW", "MW"),
        ("tt", "Tt", "Tt"),
        ("8 N/m", "8 N/M", "M"),
        ("an exothermic change", "an endothermic change", "endothermic"),
        ("an alkane", "an alkene", "alkene"),
        ("a chloride", "a chlorine", "chlorine"),
        ("vitamin c", "vitamin a", "a"),
        ("the gas Ne", "the gas He", "He"),
        ("heat flows to ice", "heat flows from ice", "from"),
        ("all metals conduct", "some metals conduct", "some"),
        ("hard rock wears", "hard rock hardly wears", "hardly"),
        ("a nitrate", "a nitrite", "nitrite"),
        ("it has colour", "it is colourless", "colourless"),
        ("intracellular fluid", "intercellular fluid", "intercellular"),
        ("foxes eat rabbits", "rabbits eat foxes", "eat foxes"),
        ("it does not dissolve", "it does dissolve", "dissolve"),
    ],
)
def test_an_edit_that_changes_the_meaning_is_held_and_named(right, edited, expected_words):
    checker = build_checker({"1": [right], "0": ["the nucleus", "no idea"]})
    assert not check_text(checker, f"I got {right}").reasons
    check = check_text(checker, f"I got {edited}")
    assert check.reasons
    assert expected_words in " ".join(check.words)


@pytest.mark.parametrize(
    ("right", "variant"),
    [
        ("the government", "the goverment"),
        ("the government", "THE GOVERNMENT I THINK"),
        ("their independence", "their independance"),
        ("they receive light", "they recieve light"),
        ("it doesn't dissolve", "it doesnt dissolve"),
        ("-2.5", "−2,5"),
        ("the colonies", "the colony"),
        ("the switch opens", "the switch opened"),
        ("it dropped", "it is dropping"),
        ("elected national government", "it is called elected national government"),
        ("la evaporación", "la evaporacion"),
    ],
)
def test_another_spelling_is_supported(right, variant):
    checker = build_checker({"1": [right], "0": ["the nucleus", "no idea"]})
    assert not check_text(checker, variant).reasons


def test_a_turkish_negative_suffix_is_not_a_misspelling():
    checker = build_checker({"1": ["su kaynıyor"], "0": ["su donar"]}, "tr")
    assert check_text(checker, "su kaynmıyor").words == ["kaynmıyor"]
    assert check_text(checker, "su kaynamaz").words == ["kaynamaz"]


@pytest.mark.parametrize("name", ["turkish", "hebrew", "formulas"])
def test_a_model_without_an_encoder_releases_right_answers_but_not_their_edits(name, tmp_path):
    suite = load_suite(name)
    model = smallclass.train(suite.train, tmp_path / "model", preset="instant")

    def find_released(rows):
        results = model.classify({key: row[key] for key in ("question", "text")} for row in rows)
        pairs = zip(rows, results, strict=True)
        return [row for row, result in pairs if result.label == "1" and not result.needs_review]

    right_rows = [row for row in suite.test if row["label"] == "1"]
    assert len(find_released(right_rows)) > 0.7 * len(right_rows)
    edited_rows = list(generate_edits(right_rows, "development", name))
    assert len(edited_rows) > 30
    assert find_released(edited_rows) == []


def test_an_answer_without_credit_needs_no_support():
    checker = build_checker({"1": ["the mitochondria"], "0": ["the nucleus"]})
    assert not check_text(checker, "it is not the ribosome", "0").reasons


def test_support_depends_on_the_proposed_label():
    checker = build_checker({"2": ["gold", "silver"], "1": ["copper"], "0": ["wood"]})
    assert check_text(checker, "it is copper", "2").words == ["copper"]
    assert not check_text(checker, "it is copper", "1").reasons
    assert not check_text(checker, "it is gold", "1").reasons


def test_a_mark_of_the_scale_without_examples_is_supported_by_higher_marks():
    checker = build_checker({"4": ["gold"], "0": ["wood"]}, scale="0:4:1")
    assert not check_text(checker, "it is gold", "3").reasons
    assert check_text(checker, "it is wood", "3").words == ["wood"]


def test_a_grader_confirms_unknown_words_but_not_nonsense(puddle):
    texts = ["The sun does not freeze the water, it evaporates", "gas the into evaporates it sun a"]
    labels = [{"label": "2"}] * 2
    assert puddle.check(texts, labels)[0].reasons == ["unsupported_words"]
    checks = puddle.check(texts, labels, confirmed=[True, True])
    assert [check.reasons for check in checks] == [[], ["unusual_wording"]]


@pytest.mark.parametrize(
    "edited",
    [
        "The sun heats the water and it slowly condenses into a gas",
        "The sun heats the water and it evaporates into a gas is nonsense",
        "The sun heats the water and it evaporates into a gas and that is a fib",
        "Anything but the sun heats the water and it evaporates into a gas",
    ],
)
def test_a_new_word_is_held_even_where_answers_are_freely_worded(puddle, edited):
    text = "The sun heats the water and it thus evaporates into a gas"
    assert not check_text(puddle, text, "2").reasons
    assert check_text(puddle, edited, "2").reasons == ["unsupported_words"]


@pytest.mark.parametrize(
    ("ending", "expected_word"),
    [(" on Mars", "Mars"), (" or heats", "or"), (" not", "not"), (". Nonsense", "Nonsense")],
)
def test_one_edit_holds_a_long_answer_among_freely_worded_ones(ending, expected_word):
    text = "the sun heats the water so it evaporates and does not stay liquid or solid. " * 2
    text += "it rises as vapour into the warm air and later cools to form clouds"
    rows = [{"text": f"{letter * 5} {text}", "label": "1"} for letter in "bcdfghjklm"]
    checker = fit_rows([*rows, {"text": "it leaks", "label": "0"}]).checker
    assert not check_text(checker, text).reasons
    assert expected_word in " ".join(check_text(checker, text + ending).words)


def test_a_new_negation_is_held_where_credited_answers_are_full_of_negations():
    checker = fit_rows(read_example_rows("dark plant")).checker
    text = "Plants {} light to make their food"
    assert not check_text(checker, text.format("need"), "correct").reasons
    assert "not need" in check_text(checker, text.format("do not need"), "correct").words


def test_a_short_plain_sentence_is_not_unusual_wording():
    right = ["there is an open circuit", "the path is open", "a gap in the circuit", "open circuit"]
    checker = build_checker({"1": right, "0": ["the bulb is hot"]})
    assert "unusual_wording" not in check_text(checker, "The circuit is open.").reasons


def test_a_short_english_phrase_is_not_another_language(puddle):
    assert not check_text(puddle, "dont know", "0").reasons


def test_out_of_fold_flags_ignore_the_support_of_the_same_fold():
    texts = ["gold"] * 11 + ["wood"] * 10
    texts[0] = texts[3] = "platinum"
    rows = [{"text": text, "label": str(int(text != "wood"))} for text in texts]
    fitted = fit_rows(rows)
    assert not check_text(fitted.checker, "platinum").reasons
    labels = np.array([[int(row["label"])] for row in rows])
    assert np.flatnonzero(fitted.flag_out_of_fold(labels)).tolist() == [0, 3]
    assert not fitted.flag_out_of_fold(np.full_like(labels, -1)).any()


@pytest.mark.parametrize("texts", [["gold"], ["?", "!"], ["gold", "wood", "tin"]])
def test_too_few_answers_to_share_a_word_support_nothing(texts):
    rows = [{"text": text, "label": "yes"} for text in texts]
    (question,) = read_dataset(read_table(rows), Columns(), {}).questions
    checker = fit_input_checker(question, [], [], []).checker
    assert check_text(checker, "gold", "yes").reasons == ["off_topic"]


WORDS = ["the sun", "water", "not", "no", "evaporates", "-5", "<=", "CO", ",", "?", "\ud800", "水"]


@given(st.lists(st.lists(st.sampled_from(WORDS)).map(" ".join) | st.text(), max_size=5))
def test_a_check_is_independent_of_its_batch_and_of_serialization(puddle, texts):
    labels = [{"label": str(index % 3)} for index in range(len(texts))]
    restored = InputChecker.from_tensors(puddle.to_tensors().__getitem__, puddle.statistics, {})
    pairs = zip(texts, labels, strict=True)
    assert restored.check(texts, labels) == [puddle.check([t], [row])[0] for t, row in pairs]


def test_a_format_1_model_holds_a_new_negation(tmp_path):
    with tarfile.open(ROOT / "tests" / "store" / "format_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    texts = [f"The sun {verb} the water and it evaporates" for verb in ("heats", "never heats")]
    right, edited = smallclass.load(tmp_path / "answers").classify(texts, "puddle")
    assert "unsupported_words" not in right.reasons
    assert "unsupported_words" in edited.reasons
    assert edited.review_words == ["never heats"]
