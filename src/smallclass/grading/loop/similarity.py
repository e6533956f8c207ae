"""Order and group cards by their wording. N-grams need no encoder, so this never waits for one."""

from collections.abc import Sequence
from itertools import batched

import numpy as np
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer

from smallclass.arrays import Floats
from smallclass.classification.review.sampling import select_informative_rows
from smallclass.grading.data.cards import Card

_BLOCK_SIZE = 400
"""Cards are clustered in blocks of this size, which keeps time and memory linear."""
_MAX_COMPARED_LENGTH = 600
_MAX_GROUP_SIZE = 12
_MAX_GROUP_DISTANCE = 0.55


def compute_similarity(cards: Sequence[Card]) -> Floats:
    """(cards, cards): the cosine of their character n-grams."""
    texts = [card.text[:_MAX_COMPARED_LENGTH].strip() or "_" for card in cards]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), binary=True, use_idf=False)
    vectors = vectorizer.fit_transform(texts)
    similarity: Floats = (vectors @ vectors.T).toarray()
    return similarity


def select_first_cards(cards: Sequence[Card], count: int, rng: np.random.Generator) -> list[Card]:
    """Before there is a model: the most frequent answers, and others that cover the rest."""
    shuffled = [cards[index] for index in rng.permutation(len(cards)).tolist()]
    pool = sorted(shuffled, key=lambda card: -card.count)[:_BLOCK_SIZE]
    frequent = [index for index, card in enumerate(pool[: count // 3]) if card.count > 1]
    others = select_informative_rows(compute_similarity(pool), frequent, count - len(frequent))
    return [pool[index] for index in (*frequent, *others)]


def group_cards(cards: Sequence[Card]) -> list[list[Card]]:
    """Groups of similar cards, with similar groups adjacent. Each starts with its most frequent."""
    return [
        sorted(group, key=lambda card: (-card.count, len(card.text)))
        for block in batched(cards, _BLOCK_SIZE, strict=False)
        for group in _cluster_block(block)
    ]


def _cluster_block(cards: Sequence[Card]) -> list[list[Card]]:
    if len(cards) == 1:
        return [list(cards)]
    distances = squareform(np.maximum(1 - compute_similarity(cards), 0), checks=False)
    pending: list[ClusterNode] = [to_tree(linkage(distances, "average"))]
    groups = []
    while pending:
        node = pending.pop()
        if node.count <= _MAX_GROUP_SIZE and node.dist <= _MAX_GROUP_DISTANCE:
            groups.append([cards[index] for index in node.pre_order()])
        else:
            pending += sorted([node.left, node.right], key=lambda child: child.count)
    return groups
