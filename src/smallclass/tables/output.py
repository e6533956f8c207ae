"""The rule for every output file: it replaces only smallclass's own unedited output.

A CSV file has no room for a signature, and a signature would survive editing. Each output
therefore has a hidden digest file beside it, which holds the SHA-256 of what was written.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from smallclass.errors import SmallclassError

_SIGNATURE_SEARCH_BYTES = 300


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` once it is complete.

    A replaced file keeps its permissions and owner, and a symlink keeps pointing to it.
    """
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}")
    try:
        if target.exists():
            temporary_path.touch(mode=0o600)
        yield temporary_path
        with suppress(FileNotFoundError):
            _copy_permissions(target, temporary_path)
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def check_output(
    path: str | os.PathLike[str],
    inputs: Iterable[object] = (),
    overwrite: bool = False,
    *,
    signature: bytes = b"",
    advice: str = "Name another file, or pass --overwrite to replace it.",
) -> Path:
    """Reject a `path` that is an input, or holds anything but unedited smallclass output.

    Items of `inputs` that are not paths are ignored. A file that has no digest file counts as
    smallclass output if it starts with `signature`.
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        raise SmallclassError(f"{path} is a directory or a device. Name a file to write.")
    if overwrite or not path.exists():
        return path
    digest_path = _get_digest_path(path)
    if _is_input(path, inputs):
        cause = "is an input of this command"
    elif not os.access(path, os.W_OK):
        cause = "is read-only"
    elif not path.stat().st_size:
        return path
    elif digest_path.is_file():
        if digest_path.read_bytes() == _compute_digest(path):
            return path
        cause = "has been changed since smallclass wrote it"
    elif signature and _has_signature(path, signature):
        return path
    else:
        cause = "exists and is not known to be smallclass output"
    raise SmallclassError(f"{path} {cause}, so it will not be overwritten. {advice}")


@contextmanager
def write_output(
    path: str | os.PathLike[str],
    inputs: Iterable[object] = (),
    overwrite: bool = False,
    *,
    signature: bytes = b"",
) -> Iterator[Path]:
    """Like `write_atomically`, under the rule of `check_output`."""
    path, inputs = Path(path), list(inputs)
    try:
        with write_atomically(path) as temporary_path:
            yield temporary_path
            with temporary_path.open("r+b") as file:
                # Some file systems report a full disk only when the data is flushed.
                os.fsync(file.fileno())
            digest = _compute_digest(temporary_path)
            # A person may have saved the file while the command ran.
            check_output(path, inputs, overwrite, signature=signature)
            replaces_input = _is_input(path, inputs)
    except OSError as error:
        raise SmallclassError(
            f"Cannot write {path}: {error.strerror or error}. Any existing file is unchanged."
        ) from None
    # Without a digest file the output is merely protected from the next run. An output that
    # replaced its input needs that, since it is now the only copy of the user's data.
    with suppress(OSError):
        (digest_path := _get_digest_path(path)).unlink(missing_ok=True)
        if not replaces_input:
            digest_path.write_bytes(digest)


def _copy_permissions(source: Path, destination: Path) -> None:
    status = source.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(destination, -1, status.st_gid)
            os.chown(destination, status.st_uid, -1)
    shutil.copymode(source, destination)


def _is_input(path: Path, inputs: Iterable[object]) -> bool:
    return path.exists() and any(
        os.path.exists(source) and path.samefile(source)
        for source in inputs
        if isinstance(source, str | os.PathLike)
    )


def _get_digest_path(path: Path) -> Path:
    target = path.resolve()
    return target.with_name(f".{target.name}.sha256")


def _compute_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


def _has_signature(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return signature in file.read(_SIGNATURE_SEARCH_BYTES)
