"""The only path to a generator: it redacts, caches, caps and validates every call."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Self, get_args

from smallclass.augmentation.config import MAX_CALLS, GeneratorOptions
from smallclass.augmentation.generation.cache import ResponseCache as ResponseCache
from smallclass.augmentation.generation.pii_redaction import PiiRedactor
from smallclass.augmentation.generation.replies import parse_reply
from smallclass.augmentation.generator import ErrorKind, Generator, Prompt, Reply
from smallclass.augmentation.specs import build_plugin
from smallclass.errors import SmallclassError, TooLargeError
from smallclass.progress import Progress, ignore_progress
from smallclass.store import get_cache_directory
from smallclass.store.manifest import compute_digest

GenerationResult = dict[str, str] | ErrorKind
"""The reply's fields, or the reason that there are none."""
_ERROR_KINDS: dict[str, ErrorKind] = {kind: kind for kind in get_args(ErrorKind)}


@dataclass
class GeneratorClient:
    """Thread-safe. A service creates one per request, and can share `generator` and `cache`."""

    generator: Generator | None = None
    max_calls: int = MAX_CALLS
    cache: ResponseCache = field(default_factory=ResponseCache)
    private: Sequence[str] = ()
    """Names and ids to redact from every prompt."""
    progress: Progress = ignore_progress
    calls: int = 0
    """Completed calls. Cache hits count neither here nor in the token counts."""
    input_tokens: int = 0
    output_tokens: int = 0
    estimate: int = 0
    faults: set[tuple[str, int | None, str]] = field(default_factory=set)
    """(question, source row index, fault) for each row that produced no variant."""
    _pending_calls: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def from_options(cls, options: GeneratorOptions, progress: Progress = ignore_progress) -> Self:
        """Create a job's client, whose replies are cached on disk."""
        cache = ResponseCache(get_cache_directory() / "generated")
        generator = build_plugin("generator", options.generator)
        return cls(generator, options.max_calls, cache, progress=progress)

    def expect(self, calls: int) -> None:
        """Report the estimate `calls` before any is made, or raise if it exceeds `max_calls`."""
        self.estimate = calls
        if calls > self.max_calls:
            raise TooLargeError(
                f"This could take {calls:,} calls to the generator, and the cap is "
                f"{self.max_calls:,}. Ask for fewer rows, or raise max_calls (--max-calls)."
            )
        if calls:
            self._report_progress()

    def require_generator(self) -> Generator:
        if self.generator is None:
            raise SmallclassError("This step needs a generator, and none is configured.")
        return self.generator

    def generate(
        self,
        prompts: Sequence[Prompt],
        language: str,
        generator: Generator | None = None,
        private: Sequence[str] = (),
    ) -> list[GenerationResult]:
        """Return one result per prompt, in order. `private` adds to `self.private`."""
        generator = generator or self.require_generator()
        identity, names = generator.identity(), (*self.private, *private)
        redactors = [PiiRedactor(names, language, p.instructions, generator.masks) for p in prompts]
        keys, replies, uncached = [], {}, {}
        for prompt, redactor in zip(prompts, redactors, strict=True):
            redacted = replace(prompt, data=redactor.redact_all(prompt.data))
            keys.append(key := compute_digest([identity, asdict(redacted)]))
            if (text := self.cache.get(key)) is None:
                uncached[key] = redacted
            else:
                replies[key] = Reply(fault=_ERROR_KINDS.get(text), text=text)
        replies |= self._complete(generator, uncached)
        return [
            reply.fault or parse_reply(reply.text, prompt, redactor.restore) or "malformed"
            for key, prompt, redactor in zip(keys, prompts, redactors, strict=True)
            for reply in [replies.get(key, Reply(fault="failed"))]
        ]

    def _complete(self, generator: Generator, prompts: Mapping[str, Prompt]) -> dict[str, Reply]:
        if not prompts:
            return {}
        with self._lock:
            if self.calls + self._pending_calls + len(prompts) > self.max_calls:
                raise TooLargeError(
                    f"The cap of {self.max_calls:,} calls to the generator is reached. Raise "
                    "--max-calls and run again: the replies so far are kept."
                )
            self._pending_calls += len(prompts)
        keys, replies = list(prompts), {}
        try:
            for index, reply in generator.complete(list(prompts.values())):
                with self._lock:
                    replies[keys[index]] = reply
                    self._pending_calls -= 1
                    self.calls += 1
                    self.input_tokens += reply.input_tokens
                    self.output_tokens += reply.output_tokens
                # A failed call is not cached, so that the next run repeats it.
                if reply.fault != "failed":
                    self.cache.put(keys[index], reply.fault or reply.text)
                self._report_progress()
        finally:
            with self._lock:
                self._pending_calls -= len(prompts) - len(replies)
        return replies

    def _report_progress(self) -> None:
        total = self.estimate or self.max_calls
        self.progress(f"Generating, with at most {total:,} calls", self.calls, total)
