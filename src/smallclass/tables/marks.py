"""Parse marks as teachers write them. Labels, exports and quiz scores all use this parser."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from smallclass.text.words import normalize_text

_MAX_LENGTH = 60
_NUMBER = r"[-+]?(?:\d{1,15}(?:[.,]\d{1,17}|\.)?|[.,]\d{1,17})(?:e[-+][01]?\d)?"
_UNIT = (
    r"(?:%|p|pts?|pkt|points?|marks?|punkte?|punt(?:os?|en|i)?|pontos?|puan|poäng|נקודות|נקודה)\.?"
)
_MARK = re.compile(
    rf"'?(?:% ?)?(?P<number>{_NUMBER})(?: ?(?:/|out of) ?(?P<denominator>{_NUMBER}))?(?: ?{_UNIT})?"
)
_MIXED_NUMBER = re.compile(
    r"(?<![\d.,/])(?:(\d{1,9}) ?)?([¼-¾⅐-⅞])|(?<![\d.,/])(\d{1,9}) (\d/\d)\b"
)
_SYMBOLS = str.maketrans("−–٫٪％．，／⁄", "--.%%.,//")
_UNMARKED = re.compile(
    r"|-- ?/ ?[\d.,]+|not yet graded|(requires|needs) grading|#n/a|#(div/0|value|ref|name|num)[!?]"
)
_PLACEHOLDERS = frozenset(["-", "--", "–", "—", ".", "?", "na", "n/a", "nan", "null"])
_EXCUSED = re.compile(
    r"(ex|exc|excused|exempt(ed)?|ab|abs|absente?|ausente|abwesend|entschuldigt|afwezig|muaf|פטור"
    r"|missing|inc|incomplete|dns|ns|not submitted|no submission)\.?"
)
_MONTH = r"(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d( 00:00:00)?|\d\d?([/.-])\d\d?\2\d{{4}}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?(-|\. ?){_MONTH}|{_MONTH}-\d\d?"
)
_LETTER_GRADE = re.compile(r"([a-f]) ?([-−+*]?)")
_GRADE_MODIFIERS = {"": 0, "+": 1, "*": 1, "-": -1, "−": -1}
"""In thirds of a letter."""


class ParsedMark(NamedTuple):
    number: Decimal
    denominator: Decimal | None = None

    @property
    def is_proper_fraction(self) -> bool:
        """Whether it can be a quotient, like `1/2`. `0/2`, `2/2` and `1.00 / 2` cannot."""
        is_integer = self.number.as_tuple().exponent == 0
        return self.denominator is not None and is_integer and 0 < self.number < self.denominator

    @property
    def quotient(self) -> Decimal:
        return self.number / (self.denominator or 1)


@lru_cache(maxsize=4096)
def parse_mark(cell: str) -> ParsedMark | None:
    """Parse `1,5`, `1½`, `50%`, `2 pts` or `1.50 / 2`, in any script's digits."""
    if len(text := normalize_text(cell)) > _MAX_LENGTH:
        return None
    text = _MIXED_NUMBER.sub(_format_mixed_number, text.translate(_SYMBOLS))
    if not (match := _MARK.fullmatch(text)):
        return None
    # Decimal accepts every Unicode decimal digit.
    mark = ParsedMark(*(Decimal(part.replace(",", ".")) for part in match.groups() if part))
    return None if mark.denominator == 0 else mark


def _format_mixed_number(match: re.Match[str]) -> str:
    if match[2]:
        return f"{int(match[1] or 0) + unicodedata.numeric(match[2]):.6f}"
    numerator, denominator = map(int, match[4].split("/"))
    return f"{int(match[3]) + numerator / denominator:.6f}" if numerator < denominator else match[0]


def parse_mark_column(cells: Iterable[str]) -> dict[str, Decimal]:
    """The value of each cell that is a number. The whole column decides what `1/2` means.

    It is one point out of two beside `0/2` or `2/2`, or where every mark has that denominator.
    It is a half beside plain numbers, or beside other denominators.
    """
    marks = {cell: mark for cell in cells if (mark := parse_mark(cell))}
    denominators = {mark.denominator for mark in marks.values()}
    if len(denominators) == 1:
        maxima = denominators
    elif None in denominators:
        maxima = {mark.denominator for mark in marks.values() if not mark.is_proper_fraction}
    else:
        maxima = set()
    return {
        cell: mark.number if mark.denominator in maxima else mark.quotient
        for cell, mark in marks.items()
    }


def parse_mark_values(cells: Collection[str]) -> dict[str, Decimal]:
    """Like `parse_mark_column`, and also for a column of letter grades."""
    return parse_mark_column(cells) or _parse_letter_grades(cells)


def _parse_letter_grades(cells: Iterable[str]) -> dict[str, Decimal]:
    """Grade points, from 0 for F, if the cells are two or more letter grades and nothing else."""
    matches = {
        cell: _LETTER_GRADE.fullmatch(normalize_text(cell))
        for cell in cells
        if not (is_unmarked(cell) or is_placeholder(cell) or is_excused(cell))
    }
    grades = {cell: match.groups() for cell, match in matches.items() if match}
    if len(grades) < len(matches) or len(set(grades.values())) < 2:
        return {}
    letters = "fedcba" if any(letter == "e" for letter, _ in grades.values()) else "fdcba"
    return {
        cell: letters.index(letter) + Decimal(_GRADE_MODIFIERS[modifier]) / 3
        for cell, (letter, modifier) in grades.items()
    }


def is_unmarked(cell: str) -> bool:
    """Whether the cell is blank, a spreadsheet error, or an LMS's phrase for "no mark yet"."""
    return bool(_UNMARKED.fullmatch(normalize_text(cell)))


def is_placeholder(cell: str) -> bool:
    """Whether the cell, such as `-`, means "no mark" on a scale. Among words it may be a label."""
    return normalize_text(cell) in _PLACEHOLDERS


def is_excused(cell: str) -> bool:
    """Whether the cell is a gradebook code for an excused or absent student, such as `EX`."""
    return bool(_EXCUSED.fullmatch(normalize_text(cell)))


def is_date(cell: str) -> bool:
    """Whether the cell is a date, which is what a spreadsheet makes of a mark such as `1/2`."""
    return bool(_DATE.fullmatch(normalize_text(cell)))
