"""Find negations, including those that Hebrew prefixes and Turkish suffixes are part of."""

import re
from collections.abc import Sequence
from functools import lru_cache

from smallclass.text.language import detect_language
from smallclass.text.words import WORD, normalize_text

# Each pattern matches a whole word after `normalize_text`, which folds dotless i to i.
_PATTERNS = {
    "en": r"not?|never|none|nor|neither|nothing|nobody|nowhere|without|cannot|non|\w+n't"
    r"|(?:do|does|did|is|are|was|were|ca|wo|has|have|had|could|would|should)nt",
    "de": r"nicht|nichts|kein\w{0,2}|nie|niemals|niemand|ohne|weder|nein",
    "es": r"no|ni|nunca|jamás|nada|nadie|ning[uú]n[oa]?|sin|tampoco",
    "fr": r"ne|n'\w*|pas|non|jamais|rien|aucune?|sans|ni",
    "it": r"non?|mai|niente|nulla|nessun[oa]?|senza",
    "pt": r"não|nunca|nada|nem|nenhuma?|sem",
    "nl": r"niets?|geen|nooit|zonder|nee",
    "cs": r"ne\w*|nikd\w+|nic|žádn\w+|bez|ani",
    "tr": r"(?:de[ğg]il|yok|hi[çc])\w*|hayir|asla"
    # The negative -mA- before a tense, mood or participle. Before other suffixes, as in
    # erimesi, -mA forms a verbal noun.
    r"|\w{2,}m[ae](?:z|d[aei]|mi[şs]|s[ae]|sin(?:l[ae]r)?$|m[ae]|m$|ks[i]z"
    r"|y(?:[ae]c[ae]|[ae]n|[ae]bil|[ae]r[ae]k|[ae]lim|i[nzpş]))\w*"
    r"|\w{2,}m[iuü]yor\w*|\w{2,}s[iuü]z\w*",
    # The conjunction ve- and the particles she-, kshe-, mishe- and ha- are written as prefixes.
    "he": r"ו?(?:(?:ל?כ|מ)?ש|ה)?(?:לא|אין|אינ(?:[והםןיך]|נ[והיםן]|כ[םן])|אי|[מב]?בלי|ללא|בלא|בלתי"
    r"|אל|אף|[מל]עולם|[במל]?שום|כלום|ב?חוסר|חסר(?:[היתו]|ים|ות)?|ב?הי?עדר)",
}
_WORD_WITH_APOSTROPHES = re.compile(rf"(?:{WORD.pattern})(?:['’`](?:{WORD.pattern}))*")
_TURKISH_LETTER = re.compile("[ğışĞİŞ]")


@lru_cache(maxsize=65536)
def _matches_language(word: str, language: str) -> bool:
    normalized = re.sub("[’`]", "'", normalize_text(word))
    return bool(re.fullmatch(_PATTERNS.get(language, _PATTERNS["en"]), normalized))


def is_negation(word: str, languages: Sequence[str]) -> bool:
    """Whether `word`, as written, negates in one of `languages`.

    An unlisted language is treated as English. Hebrew always applies, having its own script.
    """
    return any(_matches_language(word, language) for language in (*(languages or ["en"]), "he"))


def find_negations(text: str, languages: Sequence[str]) -> list[tuple[int, int]]:
    """Return the span of each word of `text` that negates."""
    words = _WORD_WITH_APOSTROPHES.finditer(text)
    return [word.span() for word in words if is_negation(word[0], languages)]


@lru_cache(maxsize=4096)
def list_candidate_languages(text: str, question_language: str) -> tuple[str, ...]:
    """The languages that `text` may be in. A question's few short answers can be misdetected."""
    turkish = "tr" if _TURKISH_LETTER.search(text) else None
    return tuple(dict.fromkeys(filter(None, [question_language, detect_language(text), turkish])))
