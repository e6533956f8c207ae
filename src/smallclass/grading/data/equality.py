"""Which answers are equal, and so share one mark."""

import re
import unicodedata

_LETTERS = re.compile(r"[^\W\d_]+")
_FINAL_STOP = re.compile(r"(?<=\w) ?\.$")
_GENOTYPE = re.compile(r"(?:(.)\1)+", re.IGNORECASE)
_DIRECTION_MARKS = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_MAX_SYMBOL_LENGTH = 2
_MAX_ACRONYM_LENGTH = 3


def compute_answer_key(text: str, exact: bool = False) -> str:
    """A key that is equal for answers that must get the same mark.

    Spacing never matters. Unless `exact`, neither do a final full stop and the case of ordinary
    words. Case is kept where it can be the answer: CO and Co, mW and MW, AaBb and aabb.
    """
    key = " ".join(_DIRECTION_MARKS.sub("", unicodedata.normalize("NFC", text)).split())
    if exact:
        return key
    key = _FINAL_STOP.sub("", key)
    words = _LETTERS.findall(key)
    if key.isupper() and len(words) > 2 and max(map(len, words)) > _MAX_ACRONYM_LENGTH + 1:
        return key.lower()
    return _LETTERS.sub(_fold_word, key)


def _fold_word(match: re.Match[str]) -> str:
    word = match[0]
    if len(word) <= _MAX_SYMBOL_LENGTH or _GENOTYPE.fullmatch(word):
        return word
    is_ordinary = word.istitle() or (word.isupper() and len(word) > _MAX_ACRONYM_LENGTH)
    return word.lower() if is_ordinary else word
