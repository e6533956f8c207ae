import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from smallclass.evaluation.splits import (
    assign_folds,
    build_cross_validation_splits,
    create_rng,
    link_groups,
)


def test_rows_that_share_any_key_form_one_group():
    groups = link_groups(["a", "a", "b", "c", "d"], ["", "ann", "ann", "", ""])
    assert groups.tolist() == [0, 0, 0, 1, 2]


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2)), min_size=1, max_size=60))
def test_each_row_is_held_out_once_and_no_group_is_split(rows):
    groups, labels = np.array(rows).T
    splits = build_cross_validation_splits(assign_folds(groups, labels.tolist(), 5, create_rng(0)))
    assert len(splits) == (min(5, len(set(groups))) if len(set(groups)) > 1 else 0)
    assert not splits or sorted(row for s in splits for row in s.test) == list(range(len(rows)))
    assert all(set(groups[s.train]).isdisjoint(groups[s.test]) for s in splits)


def test_a_rare_label_is_spread_over_the_folds():
    folds = assign_folds(np.arange(50), ["rare"] * 5 + ["usual"] * 45, 5, create_rng(1))
    assert sorted(folds[:5]) == [0, 1, 2, 3, 4]
    assert np.bincount(folds).tolist() == [10] * 5
