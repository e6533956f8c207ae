"""The invariants of a variant: its source's numbers, units, negations and protected phrases."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from smallclass.augmentation.base import Context
from smallclass.augmentation.negation import find_negations, list_candidate_languages
from smallclass.text.words import WORD, normalize_text

Span = tuple[int, int]

_NUMBER = r"(?:(?<!\w)[-−])?\d+(?:[.,:/]\d+)*"
_NUMBER_WORDS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|forty"
    "|fifty|hundred|thousand|million|half|twice|minus"
)
_LONG_UNITS = (
    r"(?:kilo|centi|milli|micro|mega)?(?:gram|meter|metre|liter|litre|volt|amp|ampere|ohm|watt"
    r"|joule|newton|byte|bit)s?|(?:second|minute|hour|degree|mile|pound)s|percent|celsius"
    r"|fahrenheit|kelvin|inch(?:es)?|[ckm]m|[km]g|ml"
)
_UNIT = re.compile(
    rf"\b(?:{_LONG_UNITS})\b|[%°€$£]|(?<=\d)\s?°?(?:[kmgµ]?(?:[gmlvwjnshck]|hz|pa|ω)|min|mol)\b",
    re.I,
)
_QUANTITY = re.compile(rf"(?:{_NUMBER}|\b(?:{_NUMBER_WORDS})\b)", re.I)
_QUANTITY_WITH_NEXT_WORD = re.compile(rf"{_QUANTITY.pattern}\s?°?\w*(?:/\w+)?", re.I)
_LOWERCASE_FORMULA = re.compile(r"(?:h|k|na|li|ca|mg|ba|al|ag|cu|zn|fe)(?:oh|cl|br|cn)|cooh")
_SPECIAL_TOKEN = re.compile(
    r"<\|[^<>]{0,40}\|>|</?(?:s|pad|unk|mask|extra_id_\d+)>|\[(?:MASK|CLS|SEP|UNK|PAD|/?INST)\]"
    r"|[\x00-\x08\ud800-\udfff\ufffd]"
)


@lru_cache(maxsize=64)
def compile_phrases(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Compile a pattern that matches any of `phrases` as whole words, the longest first."""
    escaped = (r"\s+".join(map(re.escape, phrase.split())) for phrase in phrases)
    alternatives = "|".join(sorted(filter(None, escaped), key=len, reverse=True)) or "(?!)"
    return re.compile(rf"(?<!\w)(?:{alternatives})(?!\w)", re.I)


def match_case(original: str, replacement: str) -> str:
    """Capitalise `replacement` if `original` is capitalised, as at the start of a sentence."""
    is_capitalised = original[:1].isupper() and not any(map(str.isupper, original[1:]))
    return replacement[:1].upper() + replacement[1:] if is_capitalised else replacement


def filter_editable_spans(text: str, spans: Iterable[Span], context: Context) -> list[Span]:
    """Return the `spans` that overlap no invariant."""
    is_protected = bytearray(len(text))
    protected = compile_phrases(tuple(context.protected))
    matches = (
        m.span() for p in (_QUANTITY_WITH_NEXT_WORD, _UNIT, protected) for m in p.finditer(text)
    )
    for start, end in (
        *matches,
        *find_negations(text, list_candidate_languages(text, context.language)),
    ):
        is_protected[start:end] = b"\1" * (end - start)
    return [(start, end) for start, end in spans if not any(is_protected[start:end])]


def find_editable_words(text: str, context: Context) -> list[Span]:
    """Return the spans of alphabetic words. A single letter is often a name, as in "bulb A"."""
    spans = (
        match.span()
        for match in WORD.finditer(text)
        if not _is_symbol(match[0])
        and (len(match[0]) > 1 or not match[0].isascii())
        and not {text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]}
        & set("'’-@/")
    )
    return filter_editable_spans(text, spans, context)


def _is_symbol(word: str) -> bool:
    """Whether `word` may be a formula, a unit or an acronym: `H2O`, `NaOH`, `pH`, `DNA`, `Fe`."""
    return (
        any(map(str.isdigit, word))
        or any(map(str.isupper, word[1:]))
        or (len(word) == 2 and word.istitle())
        or bool(_LOWERCASE_FORMULA.fullmatch(word.lower()))
    )


def apply_edits(text: str, edits: Sequence[tuple[int, int, str]]) -> str:
    """Apply (start, end, replacement) `edits`, leaving all other characters unchanged."""
    parts, offset = [], 0
    for start, end, replacement in sorted(edits):
        parts += [text[offset:start], replacement]
        offset = max(offset, end)
    return "".join([*parts, text[offset:]])


def has_leaked_tokens(variant: str, sources: Iterable[str]) -> bool:
    """Whether `variant` has a special token or an invalid character that `sources` lack."""
    return bool(
        set(_SPECIAL_TOKEN.findall(variant))
        - {t for s in sources for t in _SPECIAL_TOKEN.findall(s)}
    )


def preserves_invariants(source: str, variant: str, context: Context) -> bool:
    languages = list_candidate_languages(source, context.language)

    def extract_invariants(text: str) -> tuple[object, ...]:
        patterns = (_QUANTITY, _UNIT, compile_phrases(tuple(context.protected)))
        counts = Counter(
            normalize_text(match) for pattern in patterns for match in pattern.findall(text)
        )
        return counts, len(find_negations(text, languages))

    return extract_invariants(source) == extract_invariants(variant) and not has_leaked_tokens(
        variant, [source]
    )
