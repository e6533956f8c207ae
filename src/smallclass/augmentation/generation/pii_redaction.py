"""Replace personal details in a prompt by placeholders, and restore them in the reply.

docs/graders.md lists what this does not detect.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib import import_module

from smallclass.augmentation.generation.known_names import KnownNames
from smallclass.augmentation.generator import PromptValue
from smallclass.errors import require_extra
from smallclass.text.words import WORD, normalize_text, split_words

_PATTERNS = {
    "EMAIL": r"(?<![\w.+'-])[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}",
    "PHONE": r"(?<![\w.,])(?:\+\d|\(\d{2,5}\)|0\d)[\d ()./-]{5,18}\d"
    r"|\b\d{3}[ .-]\d{3}[ .-]\d{3,4}\b|\b\d{3}-\d{4}\b",
    "ID": r"\b\d{3}-\d\d-\d{4}\b|(?<!\d[.,])\b(?:[A-Za-z]{1,4}[-_/]?\d{5,}|\d{6,})\w{0,20}"
    r"(?:[-/]\d{1,8}){0,4}|(?<![\w@])@\w{3,30}",
}
_DETAIL = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))
_PLACEHOLDER = re.compile(r"\[?\b((?:EMAIL|PHONE|ID|NAME)_\d+)\b\]?")
_TITLE = re.compile(
    r"\b(?:mrs?|ms|miss|dr|prof|professor|herrn?|frau|sra?|señora?|mme|paní?)\.? +$", re.I
)
_INTRODUCTION = re.compile(
    r"\b(?:my name is|my name's|name:|ich heiße|me llamo|je m'appelle|jmenuji se) +$", re.I
)
_LOCALES = (
    *("en", "en_US", "en_IN", "de_DE", "es_ES", "es_MX", "fr_FR", "it_IT", "nl_NL", "pt_BR"),
    *("cs_CZ", "pl_PL", "tr_TR", "ru_RU"),
)


@cache
def _load_given_names() -> frozenset[str]:
    with require_extra("llm", "Masking names"):
        providers = [import_module(f"faker.providers.person.{code}").Provider for code in _LOCALES]
    names = (name for provider in providers for name in provider.first_names)
    return frozenset(normalize_text(name) for name in names if len(name) > 2)


_index_names = lru_cache(maxsize=4)(KnownNames)


@lru_cache(maxsize=16)
def _collect_words(text: str) -> frozenset[str]:
    return frozenset(split_words(text))


class PiiRedactor:
    """The placeholders of one prompt.

    Names in `private` are always redacted. Other names are guessed, and a word that occurs in
    `public_text` is not guessed to be one.
    """

    def __init__(
        self, private: Sequence[str], language: str, public_text: str, enabled: bool = True
    ) -> None:
        self._known_names = _index_names(tuple(private) if enabled else ())
        self._public_words = _collect_words(public_text)
        self._language, self._enabled = language, enabled
        self._placeholders: dict[str, str] = {}

    def redact_all(self, data: Mapping[str, PromptValue]) -> dict[str, PromptValue]:
        """Redact the values of `data`, in order. Keys are left as they are."""
        return {key: self._redact_value(value) for key, value in data.items()}

    def _redact_value(self, value: PromptValue) -> PromptValue:
        if isinstance(value, str):
            return self.redact(value)
        return self.redact_all(value) if isinstance(value, Mapping) else [*map(self.redact, value)]

    def redact(self, text: str) -> str:
        if not self._enabled:
            return text
        spans = _find_details(text, self._known_names, self._language, self._public_words)
        parts, offset = [], 0
        for start, end, kind in spans:
            if end > offset:
                start = max(start, offset)
                default = f"{kind}_{len(self._placeholders) + 1}"
                placeholder = self._placeholders.setdefault(text[start:end], default)
                parts += [text[offset:start], f"[{placeholder}]"]
                offset = end
        return "".join([*parts, text[offset:]])

    def restore(self, text: str) -> str | None:
        """Return None if `text` has a placeholder that `redact` did not produce."""
        if not self._enabled:
            return text
        details = {placeholder: detail for detail, placeholder in self._placeholders.items()}
        if not set(_PLACEHOLDER.findall(text)) <= details.keys():
            return None
        return _PLACEHOLDER.sub(lambda match: details[match[1]], text)


# A grader's examples are repeated in every prompt.
@lru_cache(maxsize=512)
def _find_details(
    text: str, known_names: KnownNames, language: str, public_words: frozenset[str]
) -> list[tuple[int, int, str]]:
    """Return (start, end, kind) spans, ordered by start and then longest first."""
    # Text that looks like a placeholder is redacted too, so that it is restored unchanged.
    spans = [(*match.span(), "ID") for match in _PLACEHOLDER.finditer(text)]
    spans += [(*match.span(), match.lastgroup or "") for match in _DETAIL.finditer(text)]
    known_spans = known_names.find_spans(text, language)
    name_spans = _detect_names(text, {start for start, _ in known_spans}, language, public_words)
    spans += [(start, end, "NAME") for start, end in (*known_spans, *name_spans)]
    return sorted(spans, key=lambda span: (span[0], -span[1]))


def _detect_names(
    text: str, known_starts: set[int], language: str, public_words: frozenset[str]
) -> list[tuple[int, int]]:
    """Find names by capitals, titles and introductions, and merge the words of each name."""
    spans: list[tuple[int, int]] = []
    is_introduced = False
    for match in WORD.finditer(text):
        word, (start, end) = match[0], match.span()
        prefix, key = text[max(0, start - 20) : start], normalize_text(word)
        is_public, is_known = key in public_words, start in known_starts
        is_capitalised = word[0].isupper() and not word.isupper()
        is_adjacent = bool(spans) and start - spans[-1][1] == 1 and text[start - 1] in " -'"
        continues_name = is_known or is_capitalised or (is_introduced and not is_public)
        is_introduced = bool(_INTRODUCTION.search(prefix))
        # German capitalises every noun.
        is_proper_noun = is_capitalised and language != "de" and re.search(r"[\w,] +$", prefix)
        is_given_name = word[0].isupper() and key in _load_given_names()
        if is_adjacent and continues_name:
            spans[-1] = (spans[-1][0], end)
        elif (
            is_known
            or is_introduced
            or _TITLE.search(prefix)
            or (not is_public and (is_proper_noun or is_given_name))
        ):
            spans.append((start, end))
    return spans
