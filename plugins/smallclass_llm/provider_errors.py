"""Extract a provider's error message, without the student text or the key that it may quote."""

import re
from collections.abc import Iterator, Mapping

from smallclass.augmentation.generator import Prompt

_MESSAGE_KEYS = ("error", "message", "detail", "loc", "msg")
"""Not `input`, where validation errors echo the request."""
_MAX_MESSAGE_LENGTH = 400
_MAX_SCANNED_LENGTH = 4000
_NGRAM_SIZE = 3
_WORD = re.compile(r"\w+")


class EndpointError(Exception):
    """No further call can succeed. The message continues "The generator's endpoint"."""


def describe_provider_error(body: object, prompt: Prompt, api_key: str) -> str:
    message = " ".join(_iterate_strings(body, _MESSAGE_KEYS))[:_MAX_SCANNED_LENGTH]
    message = message.replace(api_key, "(key)") if api_key else message
    message = re.sub(r"\\+u([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), message)
    message = re.sub(r"\\+[nrt]", " ", message)
    words = list(_WORD.finditer(message))
    characters = [character if character.isprintable() else " " for character in message]
    quotable = {ngram for text in _iterate_strings(prompt.data) for ngram in _list_ngrams(text)}
    for size in range(1, _NGRAM_SIZE + 1):
        for index in range(len(words) - size + 1):
            if tuple(word[0] for word in words[index : index + size]) in quotable:
                start, end = words[index].start(), words[index + size - 1].end()
                characters[start:end] = "…" * (end - start)
    return " ".join(re.sub("…[… ]*…", "…", "".join(characters)).split())[:_MAX_MESSAGE_LENGTH]


def _list_ngrams(text: str) -> list[tuple[str, ...]]:
    """Word n-grams. A text that is shorter than one is returned whole."""
    words = _WORD.findall(text)
    starts = range(max(1, len(words) - _NGRAM_SIZE + 1))
    return [tuple(words[start : start + _NGRAM_SIZE]) for start in starts]


def _iterate_strings(value: object, keys: tuple[str, ...] | None = None) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key in keys or value:
            yield from _iterate_strings(value.get(key), keys)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _iterate_strings(item, keys)
