"""The words that contribute most to a label. A head is linear, so its score is a sum over words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from smallclass.arrays import Floats
from smallclass.classification.modeling.features import FeatureExtractor, TextEncodings
from smallclass.classification.modeling.head import Head
from smallclass.classification.schema import WordAttribution
from smallclass.text.words import WORD

_MAX_WORD_COUNT = 5


def attribute_words(
    text: str,
    encodings: TextEncodings,
    extractors: Sequence[FeatureExtractor[Any]],
    head: Head,
    label_index: int,
) -> list[WordAttribution]:
    if head.kind == "scale":
        # The words that raised the score, or for the lowest label, those that lowered it.
        direction: Floats = np.array([1.0 if label_index else -1.0])
    else:
        direction = head.logit_weights[:-1, label_index] - head.logit_weights[:-1].mean(axis=1)
    weights = {block: matrix @ direction for block, matrix in head.weights.items()}
    spans = [match.span() for match in WORD.finditer(text)]
    contributions = np.zeros(len(spans))
    for extractor in extractors:
        if extractor.block_weights.keys() <= weights.keys():
            # Normalisation rarely changes the number of words; they are aligned by index.
            by_word = extractor.attribute(text, encodings[extractor.name], weights)[: len(spans)]
            contributions[: len(by_word)] += by_word
    positive = contributions.clip(min=0)
    return [
        WordAttribution(
            word=text[slice(*spans[index])],
            start=spans[index][0],
            end=spans[index][1],
            weight=proportion,
        )
        for index in np.argsort(-positive, kind="stable")[:_MAX_WORD_COUNT]
        if positive[index] and (proportion := round(float(positive[index] / positive.sum()), 4))
    ]
