"""Normalise a text, and split it into words."""

import re
import unicodedata

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
WORD = re.compile(f"[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\\w{_MARKS}])+")
"""A run of letters and digits, or one character of a script that is written without spaces."""

_DIRECTION_MARKS = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_ZERO_WIDTH = "\u00ad\u200b\u2060\ufeff"
"""Without the joiner and non-joiner, which are part of Persian and Indic spelling."""
_HEBREW_POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
_ARABIC_POINTS = "\u0640\u064b-\u0652\u0670"
_IGNORABLE = re.compile(f"[{_DIRECTION_MARKS}{_ZERO_WIDTH}{_HEBREW_POINTS}{_ARABIC_POINTS}]")
_PRESENTATION_FORMS = re.compile("[\ufb1d-\ufdf9\ufe70-\ufefc]+")
_TURKISH_CAPITAL = re.compile("[İĞŞ]")
_TURKISH_LOWERCASE = str.maketrans("Iİ", "ıi")
_LONG_WORD = re.compile(r"[^\W\d_]{4}")
_MIN_SENTENCE_WORD_COUNT = 3


def clean_text(text: str) -> str:
    """The text in NFC, without direction marks or Hebrew and Arabic vowel points. Case is kept."""
    if text.isascii():
        return text
    text = _PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", _IGNORABLE.sub("", text))


def normalize_text(text: str) -> str:
    """The form in which headers, labels and answers are compared and hashed.

    It is `clean_text` without differences of case or spacing. Dotted and dotless I are both `i`,
    since the lower case of `I` depends on a language that a short text does not reveal.
    """
    folded = clean_text(text).casefold().replace("ı", "i").replace("i\u0307", "i")
    return " ".join(folded.split())


def normalize_text_v1(text: str) -> str:
    """The normalisation with which format-1 models hashed their n-grams and words."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def normalize_for_encoder(text: str) -> str:
    """`clean_text`, in lower case if it is a sentence in capitals. `CO` and `AA BB` keep theirs."""
    text = clean_text(text)
    if not text.isupper():
        return text
    if _TURKISH_CAPITAL.search(text):
        return text.translate(_TURKISH_LOWERCASE).lower()
    is_sentence = len(text.split()) >= _MIN_SENTENCE_WORD_COUNT and _LONG_WORD.search(text)
    return text.lower() if is_sentence else text


def split_words(text: str) -> list[str]:
    return WORD.findall(normalize_text(text))


def split_words_v1(text: str) -> list[str]:
    return WORD.findall(normalize_text_v1(text))


def is_blank(text: str) -> bool:
    """Whether the text has only whitespace and invisible characters."""
    return not any(character.isprintable() and not character.isspace() for character in text)
