"""A generator behind any OpenAI-compatible endpoint.

It uses the `openai` library rather than a multi-provider one. LiteLLM derives the host from the
model's name and downloads a price list on import, while student text may only go to a URL that the
user named. Self-hosted servers and Azure deployments also have arbitrary model names.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, HttpUrl, TypeAdapter

from smallclass.augmentation.config import strip_locations
from smallclass.augmentation.generator import Generator, Prompt, Reply
from smallclass.errors import SmallclassError, require_extra, translate_validation_errors
from smallclass_llm.dialect import Dialect
from smallclass_llm.provider_errors import EndpointError

if TYPE_CHECKING:
    from smallclass_llm.session import Outcome, Session


class EndpointGenerator(Generator):
    model: str
    url: HttpUrl | None = None
    """By default OPENAI_BASE_URL. No address is assumed, since student text is sent there."""
    key_variable: str = "OPENAI_API_KEY"
    """The environment variable that holds the key."""
    concurrency: int = Field(4, ge=1, le=64)
    retries: int = Field(5, ge=0, le=20)
    """After a rate limit, a server error or a lost connection. `Retry-After` sets the delay."""
    timeout: float = Field(120, gt=0)
    mask: bool = True
    schema_: bool = Field(True, alias="schema")
    """Whether to send a JSON schema. It is dropped automatically if the endpoint rejects it."""
    dialect: Literal["classic", "reasoning"] = "classic"
    """The initial parameters. `classic` adapts to a reasoning model after its first response."""
    reasoning_tokens: int = Field(8000, ge=0, le=200_000)
    """The additional output tokens that a reasoning model may use per call."""

    @property
    def masks(self) -> bool:
        return self.mask

    def identity(self) -> Any:
        return ["openai", self._url, self.model, self.schema_, self.dialect, self.reasoning_tokens]

    def describe_model(self) -> str:
        return f"openai:{strip_locations(self.model)}"

    def complete(self, prompts: Sequence[Prompt]) -> Iterator[tuple[int, Reply]]:
        session, queue = self._session, enumerate(prompts)
        running: dict[Future[Outcome], int] = {}
        error: Exception | None = None
        rejection, failures = "", []
        with ThreadPoolExecutor(self.concurrency) as pool:
            while True:
                # A rejection before any success is about the settings, and not about one prompt.
                rejection = "" if session.has_succeeded else rejection
                # After an error nothing more is sent, but replies in flight are still yielded.
                free_slots = 0 if error or rejection else self.concurrency - len(running)
                for index, prompt in islice(queue, free_slots):
                    arguments = self.model, prompt, self.reasoning_tokens
                    running[pool.submit(session.request_reply, *arguments)] = index
                if not running:
                    break
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    index = running.pop(future)
                    try:
                        outcome = future.result()
                        yield index, outcome.reply
                        rejection = outcome.reply.text if outcome.is_rejected else rejection
                        failures += [outcome.reply.text] * (outcome.reply.fault == "failed")
                        session.record_reply(outcome.reply, prompts[index])
                    except (EndpointError, PermissionError) as cause:
                        error = cause
        if isinstance(error, PermissionError):
            raise _build_error(f"refused the key in {self.key_variable} ({error})")
        if error or rejection:
            raise _build_error(str(error or f"rejected the request ({rejection})"))
        if len(failures) == len(prompts) > 1:
            raise _build_error(f"failed {len(failures)} calls in a row ({failures[-1]})")

    @cached_property
    def _url(self) -> str:
        url = self.url or os.environ.get("OPENAI_BASE_URL")
        if not url:
            raise SmallclassError(
                "Name the endpoint that may see the answers: set OPENAI_BASE_URL, or write "
                "--generator openai:MODEL,url=https://api.openai.com/v1"
            )
        with translate_validation_errors("OPENAI_BASE_URL"):
            return str(TypeAdapter(HttpUrl).validate_python(url))

    @cached_property
    def _session(self) -> Session:
        with require_extra("llm", "An OpenAI-compatible generator"):
            from smallclass_llm.session import Session
        dialect = Dialect(self.schema_)
        if self.dialect == "reasoning":
            dialect = Dialect(self.schema_, False, "max_completion_tokens", self.reasoning_tokens)
        api_key = os.environ.get(self.key_variable, "").strip()
        return Session(self._url, api_key, self.retries, self.timeout, dialect)


def _build_error(cause: str) -> SmallclassError:
    return SmallclassError(
        f"The generator's endpoint {cause}. Check its settings and run again: the replies so far "
        "are kept."
    )
