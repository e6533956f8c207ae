"""English words and their inflections, from LemmInflect's dictionary."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import lemminflect

from smallclass.errors import SmallclassError
from smallclass.text.words import normalize_text

PARTS_OF_SPEECH = {"NN": "noun", "VB": "verb", "JJ": "adjective", "RB": "adverb"}
"""By the first two letters of a Penn Treebank tag."""

_WORD_PATTERN = re.compile(r"[^\W\d_]+([-' ][^\W\d_]+){0,3}")
_MAX_CHARACTERS = 50
_PERIPHRASTIC = {"JJR": "more", "JJS": "most", "RBR": "more", "RBS": "most"}
_TAKES_ER = re.compile(r"[^aeiou]*[aeiouy]+[^aeiou]*e?|.*(y|le|er|ow)")
_VOWEL_SOUND = re.compile(
    r"(?!eu|ewe|onc?e\b|u[bcfklrstv][aeiou]|uni(?!m|nt|nf|nh|d)|unan)[aeiou]|h(onou?r|onest|our|eir)"
)


@dataclass(frozen=True)
class Word:
    typed: str
    base: str
    forms: dict[str, tuple[str, ...]]
    """Spellings by tag, the most common first. Empty for an unlisted word."""

    @classmethod
    def from_text(cls, typed: str) -> Self:
        base = normalize_text(typed).replace("’", "'")
        if len(base) > _MAX_CHARACTERS or not _WORD_PATTERN.fullmatch(base):
            raise SmallclassError(
                f"{typed[:_MAX_CHARACTERS]!r} is not a word. Give a word such as 'delay', "
                "or a phrase of up to four, such as 'put off'."
            )
        head, space, rest = base.partition(" ")
        forms = {
            tag: tuple(form + space + rest for form in spellings)
            for tag, spellings in lemminflect.getAllInflections(head).items()
            if tag[:2] == "VB" or (not rest and tag[:2] in PARTS_OF_SPEECH)
        }
        if "VBD" in forms:
            forms.setdefault("VBN", forms["VBD"])
        # The dictionary lists the singular of a mass noun as its plural too.
        if plurals := tuple(form for form in forms.pop("NNS", ()) if form != base):
            forms["NNS"] = plurals
        return cls(typed.strip(), base, forms)

    @property
    def spellings(self) -> set[str]:
        return {self.base}.union(*self.forms.values())

    @property
    def parts_of_speech(self) -> set[str]:
        return {PARTS_OF_SPEECH[tag[:2]] for tag in self.forms}

    def get_tags(self, spelling: str) -> set[str]:
        return {tag for tag, spellings in self.forms.items() if spelling in spellings}

    def inflect(self, tag: str) -> str:
        # The dictionary offers "rapider", where people say "more rapid".
        if tag in _PERIPHRASTIC and (tag not in self.forms or not _TAKES_ER.fullmatch(self.base)):
            return f"{_PERIPHRASTIC[tag]} {self.base}"
        return self.forms.get(tag, (self.base,))[0]


@lru_cache(maxsize=65536)
def get_lemmas(spelling: str) -> dict[str, tuple[str, ...]]:
    """The lemmas of a lower-case `spelling`, by universal tag: NOUN, VERB, ADJ or ADV."""
    lemmas: dict[str, tuple[str, ...]] = lemminflect.getAllLemmas(spelling)
    return lemmas


def get_article(word: str) -> str:
    return "an" if _VOWEL_SOUND.match(word.lower()) else "a"


def get_forms(spelling: str) -> set[str]:
    """A lower-case `spelling` and its lemmas."""
    return {spelling}.union(*get_lemmas(spelling).values())


def read_word_list(path: Path) -> list[str]:
    """Read entries separated by commas or line breaks. A line that starts with # is a comment."""
    lines = (line for line in path.read_text("utf-8").splitlines() if not line.startswith("#"))
    return [entry.strip() for line in lines for entry in line.split(",")]
