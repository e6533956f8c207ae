import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from smallclass.classification.modeling.ngrams import (
    assign_buckets,
    find_private_ngrams,
    hash_ngrams,
    remove_ngrams,
)


@given(st.lists(st.text(max_size=12), min_size=1, max_size=6))
def test_a_batch_is_hashed_like_its_texts_one_at_a_time(texts):
    expected = [assign_buckets(hash_ngrams([text]))[0].tolist() for text in texts]
    assert [row.tolist() for row in assign_buckets(hash_ngrams(texts))] == expected


def test_a_text_has_one_hash_per_ngram():
    assert [len(row) for row in hash_ngrams(["", "a", "ab", "abcde"])] == [0, 1, 3, 14]


def test_typeset_symbols_hash_like_their_ascii_spelling():
    typeset, typed = hash_ngrams(["3x² ≤ −5", "3x^2 <= -5"])
    assert np.array_equal(typeset, typed)


def test_only_ngrams_of_a_single_answer_are_private():
    answers = hash_ngrams(["melts", "melts", "boils boils", "freezes"])
    private = find_private_ngrams(answers, hash_ngrams(["freezes"]))
    assert [len(row) for row in remove_ngrams(answers, private)] == [14, 14, 0, 22]
