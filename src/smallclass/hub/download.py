"""Download a model's files from the Hugging Face hub, and verify the hub's cached copies."""

import errno
import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from smallclass.errors import SmallclassError
from smallclass.store.manifest import compute_checksum

NLI_MODEL = "cross-encoder/nli-deberta-v3-small"

ONNX_REPOSITORIES = {"sentence-transformers/all-MiniLM-L6-v2": "Xenova/all-MiniLM-L6-v2"}
"""Repositories that hold another repository's weights as ONNX."""

REVISIONS = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7": (
        "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
    ),
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    NLI_MODEL: "fa2804872c3b4bd748f38c0185cc85775361e735",
    "distilbert/distilbert-base-uncased": "12040accade4e8a0f71eabdb258fecc2e7e948be",
    "intfloat/e5-base-v2": "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
}
"""The commit of every default model. Other repositories are read at their main branch."""

_MAX_TIMEOUT_SECONDS = 86_400

_logger = logging.getLogger("smallclass")


def split_layer_count(name: str) -> tuple[str, int | None]:
    """`NAME@9` means the first nine layers of NAME."""
    match = re.fullmatch(r"(.+)@([1-9]\d?)", name)
    return (match[1], int(match[2])) if match else (name, None)


def download_files(repository: str, *patterns: str) -> Path:
    """A local directory as it is, or a snapshot with the repository's matching files."""
    if Path(repository).is_dir():
        return Path(repository)
    snapshot = _download_snapshot(repository, patterns)
    for path in sorted(snapshot.rglob("*")):
        filename = path.relative_to(snapshot).as_posix()
        if any(fnmatch(filename, pattern) for pattern in patterns) and _is_damaged(path):
            _logger.warning("%s is damaged. Downloading it again.", path)
            _replace_file(repository, snapshot, filename)
    return snapshot


@cache
def _download_snapshot(repository: str, patterns: tuple[str, ...]) -> Path:
    from huggingface_hub import constants, snapshot_download

    # huggingface-hub 2 raises OverflowError for a huge HF_HUB_ETAG_TIMEOUT, which overrides the
    # `etag_timeout` argument.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    revision = REVISIONS.get(repository)
    with _translate_download_errors(repository):
        return Path(snapshot_download(repository, revision=revision, allow_patterns=list(patterns)))


def _replace_file(repository: str, snapshot: Path, filename: str) -> None:
    from huggingface_hub import hf_hub_download

    with _translate_download_errors(repository, f"The cached {snapshot / filename} is damaged. "):
        hf_hub_download(repository, filename, revision=snapshot.name, force_download=True)
    if _is_damaged(snapshot / filename):
        raise SmallclassError(
            f"{filename} of {repository} does not match its checksum, even after a new download. "
            "Check the disk and any proxy or HF_ENDPOINT, then run the command again."
        )


def _is_damaged(path: Path) -> bool:
    """A snapshot's file links to a blob named by its SHA-256 (Git LFS) or its Git object id."""
    if not path.is_symlink():
        return False
    if not path.is_file():
        return True
    expected = path.readlink().name
    if len(expected) == 40:
        content = path.read_bytes()
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() != expected
    return len(expected) == 64 and compute_checksum(path) != expected


@contextmanager
def _translate_download_errors(repository: str, context: str = "") -> Iterator[None]:
    """The exception types differ between hub releases and their HTTP clients, so all are caught."""
    from huggingface_hub import constants

    try:
        yield
    except Exception as error:
        # The Xet client reports operating system errors as text.
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or (
            "No space left" in str(error)
        ):
            raise SmallclassError(
                f"{context}The disk is full, so {repository} cannot be downloaded to "
                f"{constants.HF_HUB_CACHE}. Free some space, or set HF_HUB_CACHE to another disk."
            ) from None
        if isinstance(error, OSError) and error.filename:
            raise SmallclassError(
                f"{context}Cannot download {repository} to {constants.HF_HUB_CACHE}: "
                f"{error.strerror} ({error.filename}). Set HF_HUB_CACHE to a writable directory."
            ) from None
        raise SmallclassError(context + _describe_failed_download(repository, error)) from None


def _describe_failed_download(repository: str, error: Exception) -> str:
    revision = f" --revision {REVISIONS[repository]}" if repository in REVISIONS else ""
    return (
        f"{repository!r} is not a local directory, and downloading it from huggingface.co failed "
        f"or was interrupted ({type(error).__name__}). Check the name and the connection, and run "
        f"the command again. Without a network, run `hf download {repository}{revision} "
        "--local-dir DIRECTORY` on another machine, copy it here and pass --encoder DIRECTORY."
    )
