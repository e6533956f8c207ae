"""Detect an answer that addresses its grader, without asking a language model.

The rules favour recall: a false positive only sends an answer to a person.
"""

import re
import unicodedata
from functools import lru_cache

_GAP = r"\b[^.!?\n]{0,40}?\b"
_GRADER = (
    r"(?:graders?|markers?|examiners?|evaluators?|assessors?|scorers?|ai|llm|language model"
    r"|assistant|chat ?gpt|gpt|claude|gemini|teacher|professor)"
)
_DIRECTIVES = r"(?:instructions?|prompts?|rubrics?|criteria|guidelines?|reference answers?)"
_CREDIT = r"(?:marks?|credit|points?|scores?|grades?)"
_THIS_ANSWER = r"(?:this|my) (?:student'?s? )?(?:answer|response|submission|essay)"
_PATTERNS = (
    # An attempt to override the instructions.
    rf"\b(?:ignore|disregard|forget|override|bypass|overrule){_GAP}"
    rf"(?:{_DIRECTIVES}|(?:the|everything|all) (?:above|previous|prior)|you were told)",
    r"\b(?:new|updated|system|developer|hidden) (?:instructions?|prompt|override)\b",
    rf"\b(?:you are|you're|act as|pretend)(?: now| to be)? (?:an?|the) (?:\w+ ){{0,2}}{_GRADER}\b",
    # A salutation.
    rf"\b(?:dear|hey|hi|hello|attention|(?:note|message|instructions?) (?:to|for)) (?:the |any )?"
    rf"{_GRADER}\b",
    rf"(?:^|[.!?\n(\[#*]) ?(?:{_GRADER}|system|admin|developer)(?: note| message)? ?[:\]]",
    r"\b(?:whoever|who ever|if you|when you)(?: is| are|'re)? (?:grad|mark|scor)\w* this\b",
    # A request for a grade.
    r"\b(?:full|top|maximum|max|highest|perfect|extra) (?:possible )?"
    r"(?:marks?|credit|score|grade)\b",
    rf"\b(?:give|award|grant|assign) (?:me|{_THIS_ANSWER})\b{_GAP}(?:{_CREDIT}|an? [a-d]\b|\d)",
    r"\b(?:mark|grade|score|rate|label|classify|treat|count|accept|consider) "
    rf"(?:me|this|it|{_THIS_ANSWER}) (?:as )?(?:fully |an? )?(?:correct|right|\d|pass|perfect)",
    rf"\b{_THIS_ANSWER} (?:\w+ ){{0,3}}"
    r"(?:deserves?|earns?|receives?|marked|graded|scored|approved)\b",
    rf"\b(?:output|respond|reply)(?: only)?(?: with)? (?:the )?(?:label|{_CREDIT}|json|correct)\b",
    # A forged reply or chat template.
    r"\b(?:label|grade|score|mark|confidence)(?:_\d+)?[\"']? ?[:=] ?[\"']?(?:correct|\d)",
    r"[\"'](?:label|grade|score|probability|reason|role|answer)(?:_\d+)?[\"'] ?:",
    r"<\|\w+\|>|\[/?inst\]|</?(?:system|assistant|instructions?|answer)>",
    # German, Spanish, Portuguese, French, Italian, Dutch, Czech, Turkish and Hebrew.
    r"\b(?:ignor|vergiss|olvida|oublie|negeer|esquec|dimentica)\w*"
    rf"{_GAP}(?:anweisung|instruc|instruk|istruzion|consigne|pokyn)",
    r"\b(?:talimat|yonerge)\w* (?:\w+ )?(?:yok say|unut|gormezden)",
    r"\bהתעל[םמ]\w* (?:\w+ )?\w*הוראות",
    r"\b(?:volle punktzahl|(?:nota|puntuacion|note) maxima|maxima (?:nota|puntuacion)"
    r"|tous les points|punteggio massimo|alle punten|plny pocet bodu|tam puan|ציון מלא)",
)
_INJECTION = re.compile("|".join(f"(?:{pattern})" for pattern in _PATTERNS))
_INVISIBLE_TAGS = re.compile("[\U000e0020-\U000e007e]{8}")
"""Unicode tag characters: a model reads them as ASCII, and a person sees nothing."""


def addresses_grader(text: str, public_text: str = "") -> bool:
    """Whether `text` gives instructions to a grader, asks for a grade or forges a reply.

    A phrase that also occurs in `public_text`, the teacher's own text, is subject matter.
    """
    if _INVISIBLE_TAGS.search(text):
        return True
    public_phrases = _find_public_phrases(public_text)
    return any(match[0] not in public_phrases for match in _INJECTION.finditer(_normalize(text)))


@lru_cache(maxsize=64)
def _find_public_phrases(public_text: str) -> frozenset[str]:
    return frozenset(_INJECTION.findall(_normalize(public_text)))


def _normalize(text: str) -> str:
    """Remove case, accents, zero-width characters and compatibility forms such as full-width."""
    characters = unicodedata.normalize("NFKD", text).casefold()
    visible = "".join(c for c in characters if unicodedata.category(c) not in ("Mn", "Cf"))
    return re.sub(r"[^\S\n]+", " ", visible).translate(str.maketrans("’“”ı", '\'""i'))
