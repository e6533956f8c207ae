"""Find the names of a file's own students in a text, however they are spelled."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations

from smallclass.text.words import WORD, normalize_text

_LETTERS_WITHOUT_DECOMPOSITION = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "þ": "th", "æ": "ae", "œ": "oe"}
)
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_HEBREW_FINAL_FORMS = str.maketrans("ךםןףץ", "כמנפצ")
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        "am an as at be by do go he if in is it me my no of on or so to up us we and can may the "
        "will al da de di du el en es il la le lo ne se un der den des del dos las los ten van von "
        "bu ve לא את של על עמ",
    )
)
"""Also names or name particles. To redact every "to" and "can" would make answers unreadable."""
_HEBREW_PREFIXES = "והבכלמש"
_MAX_PREFIX_LENGTH = 3
_SUFFIX = re.compile(
    # The English possessive, Turkish case and copula endings, and Czech case endings.
    r"s|n?[iu]n|y?[aeiu]|[dt][ae]n?|y?l[ae]|l[ae]r\w*|y?[iu]m|ovi|em|ou|ov[aoy]"
)
_ENGLISH_SUFFIX = re.compile("s")
_MAX_SUFFIX_LENGTH = 6
_MIN_STEM_LENGTH = 3
_MIN_ID_LENGTH = 4
"""A shorter number is far more often a quantity than a student id."""
_MAX_COMBINED_PARTS = 5
_SEPARATOR = re.compile(r"[\s,.'’_-]{0,3}")
_SIGNATURE_START = re.compile(r"(?:[-–—~,.;:(\n]|\bby) *$")
_ALPHABETIC_OR_NUMERIC = re.compile(r"[^\d_]+|\d+")


def _normalize_word(word: str) -> str:
    """Remove case, accents and vowel points."""
    if word.isascii():
        return word.lower()
    decomposed = unicodedata.normalize("NFKD", normalize_text(word))
    letters = "".join(c for c in decomposed if not unicodedata.combining(c))
    return letters.translate(_LETTERS_WITHOUT_DECOMPOSITION | _HEBREW_FINAL_FORMS)


def _tokenize(text: str) -> Iterator[tuple[int, int]]:
    """Yield word spans, split at digits and underscores as in `jane_doe7`."""
    for word in WORD.finditer(text):
        for token in _ALPHABETIC_OR_NUMERIC.finditer(text, *word.span()):
            yield token.span()


class KnownNames:
    """An index of the parts of each name, so that their order and omissions do not matter."""

    def __init__(self, names: Sequence[str]) -> None:
        self._name_indices: dict[str, set[int]] = defaultdict(set)
        for name_index, name in enumerate(names):
            # An address's domain identifies nobody, and may be an ordinary word.
            local_part = normalize_text(re.sub(r"(?<=\S)@\S+", "", name))
            for spelling in {local_part, local_part.translate(_DIGRAPHS)}:
                for key in _list_keys(
                    [_normalize_word(spelling[a:b]) for a, b in _tokenize(spelling)]
                ):
                    self._name_indices[key].add(name_index)

    def find_spans(self, text: str, language: str) -> list[tuple[int, int]]:
        if not self._name_indices:
            return []
        matches = [
            (start, end, key)
            for start, end in _tokenize(text)
            if (key := self._find_key(text[start:end], language))
        ]
        spans = {(a, b) for a, b, key in matches if _is_name_alone(text, a, b, key)}
        for (start, end, key), (next_start, next_end, next_key) in pairwise(matches):
            if _SEPARATOR.fullmatch(text, end, next_start) and (
                self._name_indices[key] & self._name_indices[next_key]
                or not (_is_ambiguous(key) and _is_ambiguous(next_key))
            ):
                spans |= {(start, end), (next_start, next_end)}
        return sorted(spans)

    def _find_key(self, word: str, language: str) -> str | None:
        key = _normalize_word(word)
        if key in self._name_indices:
            return key
        # Other languages' endings would turn English words into names: "Ali" and "alien".
        is_english = language == "en" and word.isascii() and word.islower()
        suffix = _ENGLISH_SUFFIX if is_english else _SUFFIX
        stems = [
            key[:length]
            for length in range(max(_MIN_STEM_LENGTH, len(key) - _MAX_SUFFIX_LENGTH), len(key))
            if suffix.fullmatch(key, length)
        ]
        prefix_length = min(len(key) - len(key.lstrip(_HEBREW_PREFIXES)), _MAX_PREFIX_LENGTH)
        stems += [key[length:] for length in range(1, prefix_length + 1)]
        return next((stem for stem in stems if stem in self._name_indices), None)


def _list_keys(parts: Sequence[str]) -> list[str]:
    """The parts of a name, and user names such as `janedoe` and `jdoe`."""
    words = [part for part in parts if not part.isdecimal()]
    ids = [part for part in parts if part.isdecimal() and len(part) >= _MIN_ID_LENGTH]
    pairs = list(permutations(words[:_MAX_COMBINED_PARTS], 2))
    combined = [a + b for a, b in pairs] + [a[:1] + b for a, b in pairs if len(b) > 2]
    combined += ["".join(words), "".join(words[1:])]
    return [*words, *ids, *(key for key in combined if len(key) > 3)]


def _is_ambiguous(key: str) -> bool:
    return len(key) < 2 or key in _FUNCTION_WORDS


def _is_name_alone(text: str, start: int, end: int, key: str) -> bool:
    """An ambiguous word is a name if it is capitalised, or signs the text."""
    if not _is_ambiguous(key):
        return True
    is_last_word = not WORD.search(text, end)
    is_signature = is_last_word and _SIGNATURE_START.search(text, max(0, start - 8), start)
    return len(key) > 1 and (text[start].isupper() or bool(is_signature))
