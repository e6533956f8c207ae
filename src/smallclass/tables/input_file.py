"""An input file's bytes, extracted from a zip archive if necessary, and their decoding."""

import codecs
import io
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Self

from smallclass.errors import SmallclassError, format_names
from smallclass.tables.limits import check_bytes

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass
class InputFile:
    source: str
    suffix: str
    content: bytes
    encoding: str | None = None
    """The user's. It does not apply to a file that has a byte-order mark."""
    remark: str = ""
    """Set by `decode` where it had to assume an encoding."""

    @classmethod
    def from_path(cls, path: Path, encoding: str | None = None) -> Self:
        check_bytes(path, path.stat().st_size)
        return cls(str(path), path.suffix.lower(), path.read_bytes(), encoding)

    def extract_member(self, suffixes: Collection[str]) -> Self:
        """The only file in this zip archive that has one of `suffixes`."""
        try:
            with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
                # macOS adds a hidden metadata file for each member.
                names = [
                    name
                    for name in archive.namelist()
                    if PurePath(name).suffix.lower() in suffixes
                    if not PurePath(name).name.startswith(".")
                ]
                if len(names) != 1:
                    raise SmallclassError(
                        f"{self.source} must hold exactly one table, and holds "
                        f"{format_names(names)}. Extract it and name the file to read."
                    )
                check_bytes(self.source, archive.getinfo(names[0]).file_size)
                content = archive.read(names[0])
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise SmallclassError(f"{self.source} is not a readable zip file ({error}).") from None
        return type(self)(self.source, PurePath(names[0]).suffix.lower(), content, self.encoding)

    def decode(self) -> str:
        encoding = None if self.content.startswith(_BYTE_ORDER_MARKS) else self.encoding
        encoding = encoding or self._detect_encoding()
        try:
            return self.content.decode(encoding)
        except LookupError:
            raise SmallclassError(
                f"--encoding {encoding!r} is not a text encoding. Examples: utf-8, cp1252, cp1255."
            ) from None
        except UnicodeDecodeError as error:
            line_number = self.content.count(b"\n", 0, error.start) + 1
            raise SmallclassError(
                f"{self.source}, line {line_number}: the text is not valid {encoding}. "
                "Name the file's encoding with --encoding, or save it as UTF-8."
            ) from None

    def _detect_encoding(self) -> str:
        import chardet

        # With the obsolete Mac and DOS code pages as candidates, short files are misdetected.
        encoding = chardet.detect(
            self.content,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            max_bytes=len(self.content) + 1,
            prefer_superset=True,
        )["encoding"]
        if encoding is None:
            raise SmallclassError(
                f"{self.source} is not a text file. Save it as CSV UTF-8 or as .xlsx."
            )
        if not self.content.isascii() and not encoding.lower().startswith("utf"):
            self.remark = (
                f"{PurePath(self.source).name} is not Unicode and was read as {encoding}. If "
                "letters look wrong, name its encoding with --encoding."
            )
        return encoding


def read_text(path: Path, encoding: str | None = None) -> str:
    return InputFile.from_path(path, encoding).decode()
