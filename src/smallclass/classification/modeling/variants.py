"""Features for differences that n-grams drop or dilute: letter case, signs and operators.

A token has a family and a variant: `CO` and `Co` are variants of the family `co`, `-5` and `5` of
the family `5`, and all comparison operators belong to one family. A family gets features only if
its variants predict the training labels, so that most questions have none.
"""

import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Any, Literal, Self

import numpy as np

from smallclass.arrays import Floats, Tensors
from smallclass.augmentation.example import Example
from smallclass.classification.modeling.features import Blocks, TensorReader, sum_by_word
from smallclass.classification.modeling.ngrams import spell_symbols
from smallclass.encoding import Encoder
from smallclass.text.words import clean_text, normalize_text

_BLOCK = "variants"
_TOKEN = re.compile(
    r"(?P<word>[^\W\d_]+)"
    r"|(?P<number>(?:(?<![\w)])-)?\d+(?:[.,]\d+)?)"
    r"|(?P<comparison>[<>!=]=|=[<>]|[<>=])"
    r"|(?P<logic>&&?|\|\|?)"
    r"|(?P<arithmetic>\*\*|//|\+\+|--|[+*/^%]|(?<![^\W\d_]{2})-)"
)
_MIN_ROW_COUNT = 2
"""A variant in fewer rows gets no feature, so that a model reveals nothing of a single answer."""
_MIN_BAYES_FACTOR = 20
"""It is multiplied by the number of families tested."""
_MIN_IMPURITY_REDUCTION = 0.7
_DIRICHLET_PRIOR = 0.25

type Tokens = Sequence[tuple[str, str]]
"""A text's (family, variant) pairs."""


def _normalize(text: str) -> str:
    return spell_symbols(clean_text(text))


def _find_tokens(text: str) -> Iterator[tuple[str, str, int]]:
    """The family, the variant and the start index of each token."""
    for match in _TOKEN.finditer(text):
        if match.lastgroup == "word":
            yield normalize_text(match[0]), match[0], match.start()
        else:
            variant = match[0]
            family = variant.lstrip("-") if match.lastgroup == "number" else f"<{match.lastgroup}>"
            yield family, variant, match.start()


def _hash_variant(variant: str) -> int:
    return zlib.crc32(variant.encode(errors="surrogatepass"))


@dataclass(frozen=True)
class VariantExtractor:
    """One dense block, with a 1 for each selected variant that the text contains."""

    hashes: tuple[int, ...] = ()
    coverage: float = 1
    """The proportion of training rows that have a selected family. Only training reads it."""
    kind: Literal["variants"] = "variants"
    name = "variants"
    encoder = None

    @property
    def block_weights(self) -> dict[str, float]:
        return {_BLOCK: 2 * self.coverage} if self.hashes else {}

    def encode(self, texts: Sequence[str], encoders: Mapping[str, Encoder]) -> list[Tokens]:
        return [[token[:2] for token in _find_tokens(_normalize(text))] for text in texts]

    def compress(self, encoding: Tokens) -> Tokens:
        return tuple(dict.fromkeys(encoding))

    def fit(
        self, encodings: Sequence[Tokens], examples: Sequence[Example], rng: np.random.Generator
    ) -> Self:
        # For each family and row, the variants that the row has.
        families: dict[str, dict[int, frozenset[str]]] = defaultdict(dict)
        for row, tokens in enumerate(encodings):
            for family, variant in tokens:
                families[family][row] = families[family].get(row, frozenset()) | {variant}
        criteria = {criterion for example in examples for criterion in example.labels}
        candidates = [rows for rows in families.values() if len(_find_common(rows.values())) > 1]
        selected, covered_rows = set[str](), set[int]()
        for rows, criterion in product(candidates, criteria):
            labelled = [
                (variants, examples[row].labels[criterion])
                for row, variants in rows.items()
                if criterion in examples[row].labels
            ]
            if _predicts_labels(labelled, len(candidates)):
                selected.update(_find_common(chain.from_iterable(rows.values())))
                covered_rows.update(rows)
        hashes = tuple(sorted(map(_hash_variant, selected)))
        return replace(self, hashes=hashes, coverage=len(covered_rows) / len(examples))

    def transform(self, encodings: Sequence[Tokens]) -> Blocks:
        row_hashes = ({_hash_variant(variant) for _, variant in row} for row in encodings)
        rows = [[value in hashes for value in self.hashes] for hashes in row_hashes]
        return {_BLOCK: np.array(rows, dtype=np.float32)}

    def attribute(self, text: str, encoding: Tokens, weights: Mapping[str, Floats]) -> Floats:
        """A variant's weight goes to its first occurrence. An operator is in no word."""
        remaining, text = dict(zip(self.hashes, weights[_BLOCK], strict=True)), _normalize(text)
        by_character = np.zeros(len(text))
        for _, variant, start in _find_tokens(text):
            by_character[start + len(variant) - 1] += remaining.pop(_hash_variant(variant), 0)
        return sum_by_word(text, by_character)

    def to_spec(self) -> dict[str, Any]:
        return {"kind": self.kind, "hashes": list(self.hashes)}

    def to_tensors(self) -> Tensors:
        return {}

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any], read: TensorReader) -> Self:
        return cls(tuple(spec["hashes"]))


def _find_common[Item](items: Iterable[Item]) -> list[Item]:
    return [item for item, count in Counter(items).items() if count >= _MIN_ROW_COUNT]


def _predicts_labels(rows: Iterable[tuple[frozenset[str], str]], test_count: int) -> bool:
    """Whether, in (variants, label) `rows`, the dependence is both significant and strong.

    It is significant if a label distribution per variant has a high Bayes factor against a single
    one. It is strong if it removes most of the Gini impurity, which a mere correlation between
    capital letters and good answers does not.
    """
    by_variants: dict[frozenset[str], Counter[str]] = defaultdict(Counter)
    for variants, label in rows:
        by_variants[variants][label] += 1
    groups = [counts for counts in by_variants.values() if counts.total() >= _MIN_ROW_COUNT]
    pooled = sum(groups, Counter[str]())
    if len(groups) < 2 or len(pooled) < 2:
        return False

    def compute_log_evidence(counts: Counter[str]) -> float:
        """The Dirichlet-multinomial marginal likelihood."""
        total_prior = _DIRICHLET_PRIOR * len(pooled)
        terms = (
            math.lgamma(n + _DIRICHLET_PRIOR) - math.lgamma(_DIRICHLET_PRIOR)
            for n in counts.values()
        )
        return sum(terms) + math.lgamma(total_prior) - math.lgamma(counts.total() + total_prior)

    def compute_impurity(counts: Counter[str]) -> float:
        return counts.total() - sum(n * n for n in counts.values()) / counts.total()

    log_bayes_factor = sum(map(compute_log_evidence, groups)) - compute_log_evidence(pooled)
    impurity_reduction = 1 - sum(map(compute_impurity, groups)) / compute_impurity(pooled)
    return (
        log_bayes_factor >= math.log(_MIN_BAYES_FACTOR * test_count)
        and impurity_reduction >= _MIN_IMPURITY_REDUCTION
    )
