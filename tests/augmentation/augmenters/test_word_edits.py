import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smallclass
from smallclass.augmentation.base import Context, Criterion, Example, build_augmenter
from smallclass.augmentation.conformance import check_augmenter
from smallclass.augmentation.invariants import preserves_invariants
from smallclass.classification.data.diagnostics import MEANINGS
from smallclass.errors import SmallclassError

TERMS = [["water", "H2O liquid"], ["heat", "warmth"], ["CO", "carbon monoxide"], ["not", "hardly"]]
GLOSSARY = {"name": "glossary", "terms": TERMS, "rate": 1}
INVARIANTS = [
    "12.5 ml",
    "-3 °C",
    "not",
    "doesn't",
    "never",
    "five grams",
    "closed path",
    "40%",
    "9 V",
]
EDITABLE = ["water", "heat", "note", "bulb", "Überdruck", "evaporates", "👍", "e\u0301te\u0301"]
SEPARATORS = [" ", "  ", "\r\n", "\t", ", ", "\u00a0", " (", ") "]


def build_variants(spec, text, **context):
    rows = [Example(text, {"label": "1"}, 0)]
    variants = build_augmenter(spec).augment(rows, Context(np.random.default_rng(0), **context))
    assert variants[0] == rows[0]
    return [row.text for row in variants[1:]]


@pytest.mark.parametrize("spec", ["typos", "dropout", "join", "fragments", "restate", GLOSSARY])
def test_each_local_augmenter_keeps_the_contract(spec):
    check_augmenter(build_augmenter(spec))


@pytest.mark.parametrize("spec", ["typos:1,copies=3", "dropout:0.9,copies=3", GLOSSARY])
@given(
    st.lists(
        st.tuples(st.sampled_from(INVARIANTS + EDITABLE), st.sampled_from(SEPARATORS)), min_size=1
    )
)
def test_numbers_units_negations_and_protected_phrases_survive(spec, parts):
    text = "".join(word + separator for word, separator in parts)
    for variant in build_variants(spec, text, protected=["closed path"]):
        for invariant in INVARIANTS:
            pattern = rf"(?<!\w){re.escape(invariant)}(?!\w)"
            assert len(re.findall(pattern, variant)) == len(re.findall(pattern, text))


def test_text_outside_an_edit_stays_byte_for_byte():
    text = "  A\tbulb\r\n\u00a0(5 V) , e\u0301 👍 "
    variants = build_variants("typos:copies=5", text, protected=["e\u0301"])
    assert len(variants) > 1
    assert all(
        re.fullmatch(re.escape(text).replace("bulb", "b[a-z]{2,4}"), item) for item in variants
    )


def test_a_text_with_nothing_to_edit_gives_no_variant():
    assert build_variants("typos:copies=50", "not 42") == build_variants("dropout", "not 42") == []


def test_a_rows_variant_is_the_same_regardless_of_the_other_rows(examples, context):
    typos = build_augmenter("typos")
    assert typos.augment(examples, context())[-1] == typos.augment(examples[-1:], context())[-1]


def test_an_acronym_matches_only_in_capitals(tmp_path):
    (tmp_path / "g.csv").write_text("term,same\nCO,carbon monoxide\nheat,warmth\n")
    variants = build_variants(
        f"glossary:{tmp_path}/g.csv,rate=1", "Heat makes CO, co and Carbon monoxide"
    )
    assert variants == ["Warmth makes carbon monoxide, co and CO"]


def test_a_glossary_without_pairs_is_refused(tmp_path):
    (tmp_path / "g.csv").write_text("term\nheat\n")
    with pytest.raises(SmallclassError, match="no row with two terms"):
        build_augmenter(f"glossary:{tmp_path}/g.csv")


def test_joined_labels_are_combined_per_criterion(context):
    marks = ["yn", "ny", "nn", "yy"]
    rows = [Example(m, dict(zip("ab", m, strict=True)), index) for index, m in enumerate(marks)]
    criteria = dict.fromkeys("ab", Criterion(("n", "y"), no_credit="n"))
    variants = build_augmenter("join:copies=30").augment(rows, context(criteria=criteria))[4:]
    joined = {frozenset(row.text.split()): "".join(row.labels.values()) for row in variants}
    expected = {"yn ny": "yy", "yn nn": "yn", "ny nn": "ny", "yy nn": "yy"}
    assert joined == {frozenset(parts.split()): labels for parts, labels in expected.items()}
    assert all(
        {marks[index] for index in (r.source, *r.also)} == set(r.text.split()) for r in variants
    )


def test_fragments_are_parts_of_their_source_that_earn_nothing(examples, context):
    *variants, question = build_augmenter("fragments").augment(examples, context())[len(examples) :]
    assert len(variants) == len(examples)
    assert all(2 * len(r.text.split()) <= len(examples[r.source].text.split()) for r in variants)
    assert all(row.text in examples[row.source].text for row in variants)
    assert {row.labels["label"] for row in [*variants, question]} == {"incorrect"}


@pytest.mark.parametrize(
    ("variant", "is_preserved"),
    [
        ("At 20 °C it doesn't melt", True),
        ("It does melt at 20 °C", False),
        ("It does not melt at 30 °C", False),
        ("It does not melt at 20", False),
        ("It does not melt at 20 °C</s>", False),
    ],
)
def test_a_paraphrase_must_preserve_the_invariants(variant, is_preserved, context):
    assert preserves_invariants("It does not melt at 20 °C", variant, context()) == is_preserved


@pytest.mark.parametrize(
    ("spec", "labels", "kind"),
    [
        ("typos", "01", "not_editable"),
        ("fragments", "01", "too_short"),
        ("fragments", "xy", "no_zero_label"),
        ("join", "xy", "no_zero_label"),
        ("restate", "01", "no_question_text"),
        ("self", "01", "no_new_rows"),
    ],
)
def test_an_augmenter_that_makes_no_rows_reports_the_reason(spec, labels, kind):
    rows = [{"text": "up up", "label": labels[0]}, {"text": "17", "label": labels[1]}]
    table = smallclass.augment(rows, with_=spec)
    assert len(table) == len(rows)
    assert MEANINGS[kind] in str(table)
