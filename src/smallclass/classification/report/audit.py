"""How often reviewers agreed with a random sample of the marks that were released in use."""

from smallclass.classification.data.dataset import Dataset
from smallclass.classification.data.reviewed_rows import PICKED
from smallclass.classification.modeling.calibration import (
    build_tolerance_matrix,
)
from smallclass.evaluation.intervals import Estimate, estimate_proportion
from smallclass.text.words import normalize_text

_REVIEWED = ("audit", "doubtful", "all")
"""Values of `picked` for rows that were labelled after the audited model had marked them."""


def estimate_audit_agreement(dataset: Dataset) -> Estimate:
    """An audited answer that repeats a training row is excluded: the model had seen its label."""
    table, agreed = dataset.table, []
    picked = list(map(normalize_text, table.get_optional_column(None, PICKED, "")))
    suggestions = {
        name: table.get_column(f"{name}_suggested")
        for name in dataset.columns.label
        if f"{name}_suggested" in table
    }
    for question in dataset.questions if "audit" in picked else ():
        examples = list(zip(question.rows, question.examples, strict=True))
        trained_texts = {
            normalize_text(e.text) for row, e in examples if picked[row] not in _REVIEWED
        }
        audited = [
            (row, example)
            for row, example in examples
            if picked[row] == "audit" and normalize_text(example.text) not in trained_texts
        ]
        for name in suggestions.keys() & question.criteria.keys():
            pairs = [(e.labels.get(name, ""), suggestions[name][row]) for row, e in audited]
            labels = question.criteria[name].extend(suggested for _, suggested in pairs)
            matrix = build_tolerance_matrix(labels, question.tolerance)
            indices = [
                (labels.get_index(true_label), labels.get_index(suggested_label))
                for true_label, suggested_label in pairs
            ]
            agreed += [matrix[pair] for pair in indices if min(pair) >= 0]
    return estimate_proportion(sum(agreed), len(agreed), "no marks were audited")
