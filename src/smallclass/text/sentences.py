"""Where sentences begin and end."""

import re

import sentencex

from smallclass.text.language import detect_language

_LINE = re.compile(r"[^\n\r\v\f\x85\u2028\u2029]+")


def find_sentence_spans(text: str, language: str | None = None) -> list[tuple[int, int]]:
    """Each sentence's start and end, without the space around it. A line break always ends one."""
    language = language or detect_language(text) or "en"
    spans = []
    for line in _LINE.finditer(text):
        for boundary in sentencex.get_sentence_boundaries(language, line[0]):
            start = line.start() + boundary["start_index"]
            end = line.start() + boundary["end_index"]
            sentence = text[start:end]
            if sentence.strip():
                start += len(sentence) - len(sentence.lstrip())
                spans.append((start, start + len(sentence.strip())))
    return spans
