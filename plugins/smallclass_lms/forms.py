"""Google Forms and Microsoft Forms. Both follow a question's column with two that repeat its
title, for the mark and the feedback. That shape is the same in every language."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from smallclass.classification.data.labels import parse_number
from smallclass.tables import Table
from smallclass.tables.export import Export, Item
from smallclass.tables.table import normalize_header
from smallclass_lms.default_zeros import blank_default_zeros
from smallclass_lms.marks import NUMBER, map_cells

_OUT_OF = re.compile(rf"(?:--|(-?{NUMBER})) ?/ ?({NUMBER})")
_PREFIXED = re.compile(r"(.+?)(?: [-–—] | ?[:：] ?)(.+)")
_MICROSOFT_PERSONAL_INDICES = (3, 4)

HeaderSplitter = Callable[[str], tuple[str, str]]
"""Splits a header into a question's title and a word such as "score"."""


def parse_google_export(sheet: Table) -> Export | None:
    items = list(_find_items(sheet, _split_bracketed, "score"))
    maxima = [
        {
            parse_number(match[2])
            for row in sheet.rows
            if (match := _OUT_OF.fullmatch(row[index].strip()))
        }
        for item in items
        if (index := item.mark) is not None
    ]
    if not (any(maxima) or (items and "timestamp" in sheet and "total score" in sheet)):
        return None
    items = [
        replace(item, scored=maximum != {0}) for item, maximum in zip(items, maxima, strict=True)
    ]
    attempts = map_cells(sheet, [item.mark for item in items], _extract_points)
    return Export("a Google Forms quiz", sheet, attempts, items)


def parse_microsoft_export(sheet: Table) -> Export | None:
    items = list(_find_items(sheet, _split_prefixed, "points"))
    # The first header is translated in some languages, but its cells are always serial numbers.
    has_ids = bool(sheet.rows) and all(row[0].strip().isdecimal() for row in sheet.rows)
    if not items or not ("id" in sheet or "total points" in sheet or has_ids):
        return None
    attempts, remarks = blank_default_zeros(sheet, items)
    is_translated = "email" not in sheet and items[0].answer > max(_MICROSOFT_PERSONAL_INDICES)
    people = _MICROSOFT_PERSONAL_INDICES if is_translated else ()
    return Export("a Microsoft Forms quiz", sheet, attempts, items, people, remarks)


def _extract_points(cell: str) -> str:
    match = _OUT_OF.fullmatch(cell.strip())
    return (match[1] or "") if match else cell


def _split_bracketed(header: str) -> tuple[str, str]:
    title, _, word = header.rpartition("[")
    return (title.strip(), word[:-1]) if word.endswith("]") else ("", "")


def _split_prefixed(header: str) -> tuple[str, str]:
    match = _PREFIXED.fullmatch(header)
    return (match[2], match[1]) if match else ("", "")


def _find_items(sheet: Table, split: HeaderSplitter, mark_word: str) -> Iterator[Item]:
    headers = [normalize_header(header) for header in sheet.columns]
    parts = [split(header) for header in headers]
    indices = {header: index for index, header in enumerate(headers)}
    is_english = any(word == mark_word for _, word in parts)
    for index, (title, word) in enumerate(parts):
        # Microsoft numbers a title that is already taken, but not always its two companions.
        follows_answer = index and re.fullmatch(rf"{re.escape(title)}\d*", headers[index - 1])
        if is_english:
            answer = (
                (index - 1 if follows_answer else indices.get(title)) if word == mark_word else None
            )
        else:
            has_feedback = index + 1 < len(parts) and parts[index + 1][0] == title
            answer = index - 1 if follows_answer and has_feedback else None
        if title and answer is not None:
            yield Item(sheet.columns[answer], answer, index, wording=sheet.columns[answer])
