import numpy as np
import pytest

from smallclass.ranking.agents.instances import BLANK_INDEX, sample_instances

TRUE_WORDS = np.repeat([0, 1], [12, 20])


def draw_instances(kind, perturbed):
    instances = sample_instances(kind, TRUE_WORDS, 600, 3, perturbed, np.random.default_rng(0))
    assert all(len(set(row)) == len(row) for row in instances.sentence_indices.tolist())
    return TRUE_WORDS[instances.sentence_indices], instances.word_indices, instances.labels


@pytest.mark.parametrize("perturbed", [False, True])
def test_emla_entails_only_the_same_word_in_contexts_of_the_same_word(perturbed):
    contexts, shown, labels = draw_instances("emla", perturbed)
    is_same_context, is_same_word = contexts[:, 0] == contexts[:, 1], shown[:, 0] == shown[:, 1]
    assert (labels == (is_same_context & is_same_word)).all()
    assert labels.mean() == pytest.approx(0.5, abs=0.06)
    assert len(set(zip(is_same_context, is_same_word, strict=True))) == 4
    assert (contexts[:, 0] != shown[:, 0]).sum() == (200 if perturbed else 0)


def test_cmla_flips_its_label_when_the_examples_are_swapped():
    contexts, shown, labels = draw_instances("cmla", True)
    swap_counts = (contexts != shown)[:, :-1].sum(axis=1)
    assert np.bincount(swap_counts).tolist() == [400, 0, 0, 0, 0, 0, 200]
    assert (shown[:, -1] == BLANK_INDEX).all()
    assert (labels == contexts[:, -1] ^ (swap_counts > 0)).all()
