"""Find the columns that identify students, list their names, and pseudonymise a table."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from smallclass.tables.table import Table, normalize_header
from smallclass.text.words import WORD, normalize_text

_PERSON = (
    r"student|pupil|learner|candidate|participant|respondent|user|schüler(in)?|élève|étudiante?"
    r"|alumn[oa]|estudiante|alun[oa]|studente|leerling|öğrenci|תלמידה?|الطالب"
)
_NAME = (
    r"((first|last|full|middle|given|family|preferred|display|user|sur|fore|nick|vor|nach) ?)?name"
    r"|(pré)?nom( de famille| complet)?|nombre( completo)?|apellidos?(\(s\))?|(sobre|cog)?nome"
    r"|(voor|achter)?naam|adi? ?soyadi?|(soy)?adi?|isim|שם( מלא| פרטי| משפחה)?|(ال)?اسم"
)
_CONTACT = (
    r"(adresse )?e-?mail([ -]add?resse?)?|courriel|correo( electrónico)?|e-?posta|ip ?address"
    rf"|({_PERSON}|sis) ?(id|number|no)|id number|phone( number)?|login"
)
_OWNER = rf"(.{{0,30}} )?your |({_PERSON})(['’]?s)? ?|(first|last) (and|&) "
_QUALIFIER = (
    rf"(( and| &| et| und| y| ?[,/]) ?({_NAME}|class)| (of( the)?|de l'|del|des) ?({_PERSON})"
    r"| התלמידה?| الطالب)?( \(.{0,40}\))? ?\d?[?:.*]*"
)
_NAME_HEADER = re.compile(rf"(({_OWNER})?({_NAME})|{_PERSON}){_QUALIFIER}")
_CONTACT_HEADER = re.compile(rf"({_OWNER})?({_CONTACT}){_QUALIFIER}")
_EMAIL_ADDRESS = re.compile(r"[^@\s]{1,64}@[^@\s]{1,255}")
_CLAUSE = re.compile(r"[^.!?:;()\n]+")
_PSEUDONYM = re.compile(r"#\d+|anonymous")
_MAX_NAME_LENGTH = 100
_MAX_NAME_WORD_COUNT = 5


def is_personal(header: str) -> bool:
    """Whether a header asks who somebody is. "Name the gas" does not."""
    return _is_name_header(header) or bool(_CONTACT_HEADER.fullmatch(_normalize_words(header)))


def find_personal_columns(table: Table, excluded: Sequence[str] = ()) -> list[int]:
    """The indices of the columns of names, ids and addresses, except those named in `excluded`."""
    excluded_keys = set(map(normalize_header, excluded))
    return [
        index
        for index, header in enumerate(table.columns)
        if normalize_header(header) not in excluded_keys
        if is_personal(header) or has_email_addresses(table, index)
    ]


def list_personal_names(table: Table, excluded: Sequence[str] = ()) -> list[str]:
    """Every student's name, id and address as written, including those removed from an export.

    A name that is split over columns is also listed whole. `excluded` names columns to skip.
    """
    names = _collect_names(table, find_personal_columns(table, excluded))
    return sorted({*table.personal_names, *names})


def pseudonymize_table(
    table: Table, known: Collection[int], preserved: Sequence[str] = ()
) -> Table:
    """Replace identities with `#1`, `#2` and so on, and blank the signatures in other cells.

    `known` holds the indices of further personal columns. Columns named in `preserved` stay.
    """
    preserved_keys = set(map(normalize_header, preserved))
    known = {i for i in known if normalize_header(table.columns[i]) not in preserved_keys}
    columns = sorted({*known, *find_personal_columns(table, preserved)})
    personal_headers = {index for index in columns if is_personal(table.columns[index])}
    pseudonyms: dict[str, int] = {}
    rows = []
    for row in table.rows:
        identities = _get_identities(row, columns, personal_headers)
        addresses = [cell for cell in identities if "@" in cell]
        names = " ".join(cell for cell in identities if "@" not in cell)
        words = {word for word in WORD.findall(_strip_accents(names)) if word.isalpha()}
        cells = [_erase_signatures(cell, words, addresses) for cell in row]
        for index in columns:
            if key := normalize_header(row[index]):
                cells[index] = f"#{pseudonyms.setdefault(key, len(pseudonyms) + 1)}"
        rows.append(cells)
    return replace(table, rows=rows, personal_names=tuple(sorted(_collect_names(table, columns))))


def _normalize_words(header: str) -> str:
    return normalize_header(header.replace("_", " "))


def _is_name_header(header: str) -> bool:
    return bool(_NAME_HEADER.fullmatch(_normalize_words(header)))


def has_email_addresses(table: Table, index: int) -> bool:
    cells = [cell for row in table.rows[:100] if (cell := row[index].strip())]
    return sum(bool(_EMAIL_ADDRESS.fullmatch(cell)) for cell in cells) > len(cells) / 2


def _collect_names(table: Table, columns: Sequence[int]) -> set[str]:
    personal_headers = {index for index in columns if is_personal(table.columns[index])}
    name_columns = [index for index in columns if _is_name_header(table.columns[index])]
    names = set()
    for row in table.rows:
        names.update(_get_identities(row, columns, personal_headers))
        if len(parts := _get_identities(row, name_columns, personal_headers)) in (2, 3):
            names.add(" ".join(dict.fromkeys(parts)))
    return names


def _get_identities(
    row: Sequence[str], columns: Sequence[int], personal_headers: set[int]
) -> list[str]:
    """The cells that identify the row's student. Outside `certain`, they must look like a name."""
    return [
        cell
        for index in columns
        if 0 < len(cell := row[index].strip()) < _MAX_NAME_LENGTH
        if not _PSEUDONYM.fullmatch(cell) and (index in personal_headers or _is_name_like(cell))
    ]


def _is_name_like(cell: str) -> bool:
    words = cell.split()
    is_capitalized = not words[0][0].islower() and not words[-1][0].islower()
    return len(words) <= _MAX_NAME_WORD_COUNT and (is_capitalized or "@" in cell)


def _strip_accents(text: str) -> str:
    if (text := normalize_text(text)).isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def _erase_signatures(cell: str, name_words: set[str], addresses: Sequence[str]) -> str:
    """Overwrite `addresses`, and each run of two or more `name_words`, with spaces.

    A single word stays, since Rose, Mark and Brown are also ordinary words.
    """
    for address in addresses if "@" in cell else ():
        cell = re.sub(rf"(?i)(?<!\w){re.escape(address)}(?!\w)", " " * len(address), cell)
    if " " not in cell or sum(map(_strip_accents(cell).__contains__, name_words)) < 2:
        return cell
    for clause in _CLAUSE.finditer(cell):
        tokens = [(_strip_accents(m[0]), *m.span()) for m in WORD.finditer(cell, *clause.span())]
        for is_name, group in groupby(tokens, key=lambda token: token[0] in name_words):
            words, starts, ends = zip(*group, strict=True)
            if is_name and len(set(words)) > 1:
                cell = cell[: starts[0]] + " " * (ends[-1] - starts[0]) + cell[ends[-1] :]
    return cell
