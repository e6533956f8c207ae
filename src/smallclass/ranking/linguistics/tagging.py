"""Tag one word of a sentence from its neighbours, by rules.

No tagger library fits the base install: spaCy's English pipelines are not on PyPI, so they cannot
be a dependency, NLTK's tagger is a pickle or a separate download, and Stanza and Flair require
torch. The dictionary leaves only two or three tags for the word, and these rules can abstain.
"""

import re
from collections.abc import Sequence

from smallclass.ranking.linguistics.lexicon import get_lemmas


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ARTICLES = _parse_words("a an the my your his its our their whose every no another 's")
_DETERMINERS = _ARTICLES | _parse_words(
    "her this these those some any each many several both all such"
)
_PREPOSITIONS = _parse_words(
    "of in on at by for with without from into onto about after before during over under between "
    "through against among despite as than like via per within upon towards toward across"
)
_MODALS = _parse_words(
    "can could may might must shall should will would do does did 'll please cannot "
    "ca wo sha"  # the first tokens of "can't", "won't" and "shan't"
)
_SUBJECTS = _parse_words("i you he she it we they who which nobody everyone someone")
_OBJECTS = _parse_words(
    "me you him her it us them himself herself itself themselves something anything"
)
_BE = _parse_words("am is are was were be been being 're 'm")
_HAVE = _parse_words("have has had having 've")
_LINKING = _BE | _parse_words(
    "become becomes became seem seems seemed look looks looked feel feels felt remain remains "
    "remained get gets got grow grows grew stay stays stayed sound sounds sounded considered"
)
_ADVERBS = _parse_words(
    "not n't also never often always still then just even already sometimes now again ever first "
    "later soon thus very too so quite rather more most less much"
)
_CONJUNCTIONS = _parse_words("and or but nor")
_DO = _parse_words("do does did doing done")
_PARTICLES = _parse_words("up out off down away over")
_BEFORE_INVERSION = {"", *_parse_words("nor neither as than what why how where when")}
_BEFORE_TO_NOUN = _parse_words(
    "due owing prone subject lead leads led leading thanks according related"
)
FUNCTION_WORDS = (
    (_DETERMINERS | _PREPOSITIONS | _MODALS | _SUBJECTS | _OBJECTS | _BE | _HAVE | _ADVERBS)
    | _CONJUNCTIONS
    | _parse_words(
        "to that if when while because why how where what there until since whether although"
    )
)
"""Closed-class words, as opposed to content words."""

_TOKEN = re.compile(r"n't|'\w+|\w+?(?=n't)|\w+(?:-\w+)*|[^\w\s\"“”]")
_CONTEXT_CHARACTERS = 60
_NOMINAL_TAGS = ("NN", "NNS", "JJ", "JJR", "JJS", "RB", "RBR", "RBS")


def tag_word(tags: set[str], before: str, after: str) -> str:
    """One of the Penn Treebank `tags`, or "" if it is unclear or none of them (a *delayed* train).

    Selection favours distinctive contexts, and a wrong part of speech is the most distinctive.
    An ambiguous usage therefore gets no tag.
    """
    left, right = _get_context(before, after)
    tag_prefixes = {tag[:2] for tag in tags}
    if tag_prefixes == {"VB"}:
        return "" if _is_participle(tags, left, right) else _choose_verb_tag(tags, left)
    if "VB" in tag_prefixes:
        if (is_verb := _is_verb("VBZ" in tags, left, right)) is None:
            return ""
        if is_verb:
            return _choose_verb_tag(tags, left)
        tag_prefixes.remove("VB")
    prefix = (
        _choose_nominal_prefix(tag_prefixes, left, right)
        if len(tag_prefixes) > 1
        else "".join(tag_prefixes)
    )
    return next((tag for tag in _NOMINAL_TAGS if tag in tags and tag[:2] == prefix), "")


def is_auxiliary(spelling: str, before: str, after: str) -> bool:
    """Whether `spelling` is a form of do, have or be that supports or replaces another verb."""
    left, right = _get_context(before, after)
    previous, following = _skip_adverbs(left)[0], _skip_adverbs(right)[0]
    is_inverted = previous in _BEFORE_INVERSION
    if spelling in _BE:
        return _is_inflected_verb(following)
    if spelling in _HAVE:
        is_modal = following in ("to", "been")
        return is_modal or is_inverted or right[0] == "not" or _is_inflected_verb(following)
    if spelling not in _DO:
        return False
    if right[0] == "so":
        return True
    if spelling in ("doing", "done") or previous in _MODALS or previous == "to":
        return False
    if right[0] == "not" or following in _SUBJECTS - {"it"}:
        return True
    if is_inverted and (previous or "?" in after):
        return True
    # A finite main verb has an object or a complement. "Research" could be one, or a verb.
    has_object = following in _DETERMINERS | _OBJECTS or following in ("nothing", "well")
    return not has_object and (not _is_content(following) or _can_be(following, "VERB"))


def has_particle(after: str) -> bool:
    """Whether a verb that `after` follows is a phrasal verb, as in "make it up"."""
    _, right = _get_context("", after)
    return right[right[0] in _OBJECTS] in _PARTICLES


def _get_context(before: str, after: str) -> tuple[list[str], list[str]]:
    """The tokens on each side, nearest first, padded with empty strings."""
    padding = [""] * 3
    left = [*reversed(tokenize(before[-_CONTEXT_CHARACTERS:])), *padding]
    return left, [*tokenize(after[:_CONTEXT_CHARACTERS]), *padding]


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(text.lower().replace("’", "'"))


def _can_be(token: str, universal_tag: str) -> bool:
    return token not in FUNCTION_WORDS and universal_tag in get_lemmas(token)


def _is_content(token: str) -> bool:
    return token[:1].isalnum() and token not in FUNCTION_WORDS


def _skip_adverbs(left: Sequence[str]) -> Sequence[str]:
    while left[0] in _ADVERBS or (left[0].endswith("ly") and _can_be(left[0], "ADV")):
        left = left[1:]
    return left


def _is_plural(token: str) -> bool:
    return token == "people" or (_can_be(token, "NOUN") and get_lemmas(token)["NOUN"] != (token,))


def _is_inflected_verb(token: str) -> bool:
    is_inflected = _can_be(token, "VERB") and get_lemmas(token)["VERB"] != (token,)
    return is_inflected and not _is_plural(token)


def _is_finite(token: str) -> bool:
    """Whether it is a verb in the past or, being no noun, in the third person."""
    return _is_inflected_verb(token) and not token.endswith("ing")


def _is_participle(tags: set[str], left: Sequence[str], right: Sequence[str]) -> bool:
    """Whether a verb's form serves as an adjective or a noun."""
    previous, earlier, *_ = _skip_adverbs(left)
    if tags & {"VB", "VBZ"}:
        return False
    if "VBG" in tags:
        return previous in _ARTICLES or (_can_be(previous, "ADJ") and earlier in _ARTICLES)
    governed = previous in _PREPOSITIONS or (previous.endswith("s") and _can_be(previous, "VERB"))
    return previous in _ARTICLES or (governed and _can_be(right[0], "NOUN"))


def _is_verb(third_person: bool, left: Sequence[str], right: Sequence[str]) -> bool | None:
    """For a spelling such as "offer" or "offers". None if the neighbours are ambiguous."""
    previous, earlier, *_ = _skip_adverbs(left)
    takes_object = right[0] in _DETERMINERS | _OBJECTS
    has_complement = _is_content(right[0]) and right[0] != "due" and not _is_finite(right[0])
    if previous in _BE and right[0] == "by":
        return None
    if previous in _ARTICLES | _PREPOSITIONS | _BE | _HAVE or right[0] == "of":
        return False
    if previous in _MODALS | _SUBJECTS:
        return True
    if previous == "to":
        return not third_person and earlier not in _BEFORE_TO_NOUN
    if previous in ("this", "that", "each"):
        relative = previous == "that" and _is_content(earlier) and has_complement
        return third_person or relative or earlier in _MODALS or right[0] in _OBJECTS | _ARTICLES
    if previous in _DETERMINERS or right[0] in _BE | _HAVE | _MODALS:
        return False
    if _is_finite(previous):
        return None if takes_object or previous != left[0] else False
    if _can_be(previous, "ADJ"):
        if not (third_person and _can_be(previous, "NOUN") and (takes_object or has_complement)):
            return False
        return _can_be(right[0], "NOUN") or None
    if takes_object or previous != left[0]:
        return True
    if not _is_content(previous):
        return None if has_complement or right[0] == "to" else False
    # The word follows a noun: as its verb if the two agree, or else in a compound.
    if third_person:
        if right[0] in _PREPOSITIONS:
            return None
        return has_complement or right[0] in ("to", "that")
    return _is_plural(previous)


def _choose_verb_tag(tags: set[str], left: Sequence[str]) -> str:
    previous, *earlier = _skip_adverbs(left)
    if previous in _SUBJECTS and (auxiliary := _skip_adverbs(earlier)[0]) in _MODALS | _HAVE:
        previous = auxiliary  # inverted, as in "Have you left?"
    if previous in _BE | _HAVE:
        order = ["VBN", "VBG"]
    else:
        order = ["VB"] if previous in _MODALS or previous in ("to", "") else []
    return next(tag for tag in [*order, "VBD", "VBZ", "VBG", "VB", "VBN", "VBP"] if tag in tags)


def _choose_nominal_prefix(
    tag_prefixes: set[str], left: Sequence[str], right: Sequence[str]
) -> str:
    """Choose among noun, adjective and adverb."""
    previous, following = _skip_adverbs(left)[0], right[0]
    if following in _CONJUNCTIONS or following == ",":
        before_noun = _is_content(right[1]) and not _can_be(previous, "VERB")
    else:
        # "a little later" and "a little worried", but "a little painted house".
        graded = _is_finite(following) or following.endswith("er")
        graded = graded and "NOUN" not in get_lemmas(following)
        degree = following == "bit" or (graded and not _is_content(right[1]))
        before_noun = _is_content(following) and not degree
    if before_noun or previous in _LINKING:
        order = ["JJ", "NN", "RB"]
    elif previous in _DETERMINERS | _PREPOSITIONS and not _is_content(following):
        order = ["NN", "JJ", "RB"]
    else:
        order = ["RB", "NN", "JJ"]
    return next(prefix for prefix in order if prefix in tag_prefixes)
