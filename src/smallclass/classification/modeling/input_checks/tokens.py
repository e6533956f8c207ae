"""Split answers into hashed tokens that keep numbers, signs, operators and meaningful capitals."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Self

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.augmentation.negation import is_negation
from smallclass.classification.modeling.ngrams import spell_symbols
from smallclass.text.words import WORD, normalize_for_encoder, normalize_text

# A token's code is its 32-bit key, shifted left by _FLAG_BITS, with these flags.
NEGATION = 1
LITERAL = 2
"""A number, an operator or a word such as `CO`, which has no alternative spelling."""
LONG = 4
CLAUSE_END = 8
DENIAL = 16
"""A word that withdraws or hedges a claim without being a grammatical negation."""
NEUTRAL = 32
"""An English function word that cannot reverse a claim by itself, as `from` and `some` can."""
_FLAG_BITS = 6

_MAX_SHORT_LENGTH = 3
_MAX_ACRONYM_LENGTH = 4
_MAX_SCOPE_LENGTH = 3
_MAX_CACHED_LENGTH = 40
_TOKEN = re.compile(
    r"(?P<literal>(?:(?<![\w)])-)?(?:\d+|(?<!\w)\.\d+)(?:[.,]\d+)*"
    r"|(?:[<>=+*/^%|~±×÷°$£€¬\u2190-\u22ff]|!(?==)|&&)+"
    r"|(?<![^\W\d]{2})(?<!-)-(?!-))"
    rf"|(?P<word>(?:{WORD.pattern})(?:'(?:{WORD.pattern}))*)"
    r"|(?P<punctuation>[.,;:!?()。、])"
)
# These only matter where unknown words are otherwise tolerated.
_DENIAL = re.compile(
    r"(?:prevent|fail|lack)(?:s|ed|ing)?|(?:stop|block)(?:s|p?ed|p?ing)|unable|impossible|wrong|false|untrue"
    r"|incorrect|opposite|or|either|maybe|perhaps"
    r"|yanliş\w*|engel\w*|veya|yahut|או|טעות|שגוי\w*|מונע\w*"
)
_NEUTRAL = re.compile(
    r"they|them|their|theirs|this|that|these|those|there|which|what|when|then|thus|also|will"
    r"|would|have|does|been|being|were|because|since|therefore|means|meaning|think|believe"
    r"|basically|an|the|it|its|he|she|we|you|his|her|our|who|is|are|was|be|has|had|do|did|can|of"
    r"|for|by|as|at|and|so|with|about|through|such|very|really|should|must|where|here|while"
    r"|having|called|known"
)
_CANONICAL_CHARACTERS = str.maketrans("’`⁄", "''/")

_INFLECTION = re.compile(r"(?<=\w{4})(?:ie[sd]|y|(?:(?<=([bdgmnpt]))\1)?(?:ed|ings?)|e?(?<!s)s|e)$")
"""English endings that leave the meaning alone. A derivational one may not: hard, hardly."""
_ACCENT = re.compile("[\u0300-\u036f]")
_MIN_CORRECTED_LENGTH = 5
_MIN_SUBSTITUTED_LENGTH = 8
_EXACT_PREFIX_LENGTH = 3
"""Prefixes such as ab-/ad- and mic-/mac- reverse a meaning with one letter."""
_EXACT_SUFFIX_LENGTH = 3
"""So do suffixes, if a letter is substituted: chloride, chlorine."""


_Splitter = Callable[[str], tuple[list[int], list[str]]]


def hash_token(token: str) -> int:
    """A non-zero key. Zero is the boundary between answers."""
    return zlib.crc32(token.encode(errors="replace")) or 1


def is_denial(word: str) -> bool:
    return bool(_DENIAL.fullmatch(normalize_text(word)))


def _has_significant_case(word: str) -> bool:
    """True for `CO`, `mW` and `Bb`; false for `Congress` and `CONGRESS`."""
    if word.isupper() and word.isalpha():
        return 1 < len(word) <= _MAX_ACRONYM_LENGTH
    return word[1:] != word[1:].lower() or word == word[0].upper() + word[0].lower() != word.lower()


def _encode_word(word: str, languages: tuple[str, ...]) -> int:
    spelling = normalize_text(word).replace("'", "")
    flags = LONG if len(spelling) > _MAX_SHORT_LENGTH else 0
    if len(word) <= _MAX_CACHED_LENGTH and is_negation(word, languages):
        flags |= NEGATION
        # English has many interchangeable forms: "not", "can't", "cannot", "doesnt".
        if spelling.isascii() and is_negation(word, ["en"]):
            spelling = "not"
    elif is_denial(spelling):
        flags |= DENIAL
    if _has_significant_case(word):
        spelling, flags = word, flags | LITERAL
    elif any(map(str.isdigit, word)):
        flags |= LITERAL
    # He, As and Be are also chemical symbols.
    elif _NEUTRAL.fullmatch(spelling) and (word.islower() or len(word) > 2):
        flags |= NEUTRAL
    return hash_token(spelling) << _FLAG_BITS | flags


def _split_chunk(chunk: str, languages: tuple[str, ...]) -> tuple[list[int], list[str]]:
    """The code and the spelling of each token in a string without whitespace."""
    codes: list[int] = []
    spellings = []
    canonical = unicodedata.normalize("NFKC", spell_symbols(chunk)).translate(_CANONICAL_CHARACTERS)
    for match in _TOKEN.finditer(canonical):
        if match["punctuation"]:
            if codes:
                codes[-1] |= CLAUSE_END
            continue
        spellings.append(match[0])
        if match["word"]:
            codes.append(_encode_word(match[0], languages))
        else:
            codes.append(hash_token(match[0].replace(",", ".")) << _FLAG_BITS | LITERAL)
    if any(code & LITERAL for code in codes):
        # Variables and units, as in 3x or m/s, are part of the expression, and keep their case.
        for index, spelling in enumerate(spellings):
            if len(spelling) == 1 and spelling.isupper():
                codes[index] = hash_token(spelling) << _FLAG_BITS | codes[index] & CLAUSE_END
            if not codes[index] & LONG:
                codes[index] |= LITERAL
    return codes, spellings


@lru_cache(maxsize=8)
def _get_splitters(languages: tuple[str, ...]) -> tuple[_Splitter, _Splitter]:
    """`_split_chunk` for these languages, without and with a cache."""
    split = partial(_split_chunk, languages=languages)
    return split, lru_cache(maxsize=1 << 14)(split)


@dataclass(frozen=True)
class TokenBatch:
    """The tokens of several answers, concatenated. A boundary token follows each answer."""

    codes: Integers
    spellings: list[str]
    lengths: Integers
    """(answers,): the token count of each answer, including its boundary."""

    @classmethod
    def from_texts(cls, texts: Sequence[str], languages: Sequence[str]) -> Self:
        codes: list[int] = []
        spellings: list[str] = []
        ends = [0]
        split, split_cached = _get_splitters(tuple(languages))
        for text in texts:
            chunks = normalize_for_encoder(text).split()
            is_cacheable = max(map(len, chunks), default=0) <= _MAX_CACHED_LENGTH
            for chunk_codes, chunk_spellings in map(
                split_cached if is_cacheable else split, chunks
            ):
                codes += chunk_codes
                spellings += chunk_spellings
            codes.append(CLAUSE_END)
            spellings.append("")
            ends.append(len(codes))
        return cls(np.array(codes, dtype=np.int64), spellings, np.diff(ends))

    def select(self, rows: Integers) -> Self:
        """The answers at `rows`, in that order."""
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (np.cumsum(lengths) - lengths)
        indices = np.repeat(shifts, lengths) + np.arange(lengths.sum())
        spellings = [self.spellings[index] for index in indices.tolist()]
        return type(self)(self.codes[indices], spellings, lengths)

    @cached_property
    def starts(self) -> Integers:
        starts: Integers = np.cumsum(self.lengths) - self.lengths
        return starts

    @cached_property
    def rows(self) -> Integers:
        """(tokens,): the index of each token's answer."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def keys(self) -> Integers:
        return self.codes >> _FLAG_BITS

    def split_keys(self) -> list[list[int]]:
        """Each answer's keys, without its boundary."""
        keys = self.keys.tolist()
        spans = zip(self.starts.tolist(), self.lengths.tolist(), strict=True)
        return [keys[start : start + length - 1] for start, length in spans]

    def has_flag(self, flag: int) -> Flags:
        return np.not_equal(self.codes & flag, 0)

    @cached_property
    def negation_indices(self) -> Integers:
        """(tokens,): the index of the negation that governs each token, or -1.

        A negation governs the next long word or literal of its clause (after Das and Chen 2001).
        """
        governors = np.full(len(self.codes), -1)
        for negation_index in np.flatnonzero(self.codes & NEGATION).tolist():
            window = self.codes[negation_index : negation_index + _MAX_SCOPE_LENGTH + 1].tolist()
            offset = 0
            while not window[offset] & CLAUSE_END and offset < _MAX_SCOPE_LENGTH:
                if not window[offset + 1] >> _FLAG_BITS:
                    break
                offset += 1
                if window[offset] & (LONG | LITERAL):
                    break
            if offset:
                governors[negation_index + offset] = negation_index
        return governors

    def sum_by_answer(self, values: Flags | Floats) -> Floats:
        """(answers,) sums of (tokens,) values. No sum depends on the other answers."""
        return np.bincount(self.rows, values, minlength=len(self.lengths))


def hash_misspellings(word: str, is_query: bool) -> tuple[int, ...]:
    """Keys that a query and a stored word share if they differ by accents, inflection or one edit.

    In a short word, a substituted letter is more often another word (alkane, alkene) than a slip.
    """
    return _hash_variants(word, is_query) if len(word) <= _MAX_CACHED_LENGTH else ()


@lru_cache(maxsize=1 << 13)
def _hash_variants(word: str, is_query: bool) -> tuple[int, ...]:
    word = normalize_text(word).replace("'", "")
    if len(word) <= _MAX_SHORT_LENGTH:
        return ()
    forms = [
        "~" + _ACCENT.sub("", unicodedata.normalize("NFD", word)),
        "#" + _INFLECTION.sub("", word),
    ]
    if len(word) < _MIN_CORRECTED_LENGTH:
        return tuple(map(hash_token, forms))
    indices = range(_EXACT_PREFIX_LENGTH, len(word))
    is_long = len(word) >= _MIN_SUBSTITUTED_LENGTH
    substituted_indices = indices[:-_EXACT_SUFFIX_LENGTH] if is_long else ()
    whole, shortened = ("-", "+") if is_query else ("+", "-")
    variants = chain(
        [*forms, whole + word],
        (shortened + word[:i] + word[i + 1 :] for i in indices),
        (f"{word[:i]}?{word[i + 1 :]}" for i in substituted_indices),
        (
            f"+{word[: i - 1]}{word[i]}{word[i - 1]}{word[i + 1 :]}"
            for i in range(2, len(word))
            if is_query
        ),
    )
    return tuple(map(hash_token, variants))
