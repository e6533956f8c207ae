import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from smallclass.evaluation import metrics
from smallclass.evaluation.agreement import AgreementAnalysis


def parse_labels(digits):
    return np.array([-1 if digit == "-" else int(digit) for digit in digits])


FIRST = parse_labels("0123301221030112223310021")
MODEL = parse_labels("0122311321130212123320031")
SECOND = parse_labels("01-33112-20301-222231-121")
NAMES = ["kappa", "qwk", "exact_agreement", "adjacent_agreement", "smd", "correlation"]


def build_summary(second=SECOND, predicted_labels=MODEL):
    comparison = AgreementAnalysis(
        list("0123"), [0, 1, 2, 3], FIRST, predicted_labels, np.arange(len(FIRST))
    )
    return comparison.summarise(second, ["a"] * 12 + ["b"] * 13)


def test_figures_equal_those_of_rsmtool():
    """The expected values are what RSMTool 12.0.0 gives for these marks."""
    actual = build_summary()
    assert [actual.metrics[name].value for name in NAMES] == pytest.approx(
        [0.570815, 0.854015, 0.68, 1, 0.147710, 0.864794], abs=1e-4
    )
    assert [actual.second_marker.human[name].value for name in NAMES] == pytest.approx(
        [0.744681, 0.910256, 0.809524, 1, 0.090415, 0.922908], abs=1e-4
    )
    assert actual.second_marker.degradation["qwk"].value == pytest.approx(-0.056241, abs=1e-4)
    assert actual.second_marker.prmse.value == pytest.approx(0.697955, abs=1e-4)
    assert actual.subgroups[0].dsm.value == pytest.approx(0.008660, abs=1e-4)


def test_people_who_disagree_are_flagged():
    assert build_summary().flags == []
    assert "QWK between the two people is below 0.70." in build_summary(np.roll(FIRST, 2)).flags


def test_a_metric_that_is_undefined_says_why():
    actual = build_summary(predicted_labels=MODEL * 0).metrics["correlation"]
    assert (actual.value, actual.undefined_reason) == (
        None,
        "one side gave the same label throughout",
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_label_metrics_equal_those_of_scikit_learn(pairs):
    true_labels, predicted_labels = np.array(pairs).T
    actual = metrics.compute_label_metrics(
        metrics.compute_confusion_matrix(true_labels, predicted_labels, 4)
    )
    assert actual["macro_f1"] == pytest.approx(
        reference.f1_score(true_labels, predicted_labels, average="macro")
    )
    assert actual["balanced_accuracy"] == pytest.approx(
        reference.balanced_accuracy_score(true_labels, predicted_labels)
    )
