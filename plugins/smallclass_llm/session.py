"""Chat completions from one endpoint, with its detected dialect and its failure count."""

import re
import threading
from dataclasses import dataclass, replace
from typing import Any

import httpx
import openai

from smallclass.augmentation.generation.replies import parse_reply
from smallclass.augmentation.generator import Prompt, Reply
from smallclass_llm.dialect import Dialect
from smallclass_llm.provider_errors import EndpointError, describe_provider_error

_CONTEXT_OVERFLOW = re.compile(
    r"context (?:length|size|window)|prompt is too long|too large for model|input token count", re.I
)
_TOKENS_PER_TIMEOUT = 1500
"""A longer reply gets a proportionally longer timeout, since each retry is paid for."""
_MAX_FAILURES_BEFORE_SUCCESS = 8
_MAX_FAILURES_AFTER_SUCCESS = 24
"""Consecutive unusable replies. A weak model produces some, and that should not stop a job."""
_DESCRIPTIONS = {
    "cut_off": "cut off at the token limit; for a reasoning model, raise reasoning_tokens",
    "malformed": "not the JSON object that was requested",
}


@dataclass(frozen=True)
class Outcome:
    reply: Reply
    """For a failed call, `text` describes the failure."""
    is_rejected: bool = False
    """Whether the provider answered HTTP 4xx for a reason other than this prompt's length."""


class Session:
    """Thread-safe."""

    def __init__(
        self, url: str, api_key: str, retries: int, timeout: float, dialect: Dialect
    ) -> None:
        # Azure's portal shows the full path, with `api-version` in the query.
        parsed_url = httpx.URL(url)
        base_url = str(parsed_url.copy_with(query=None)).removesuffix("/chat/completions")
        is_azure = "api-version" in parsed_url.params
        self._client = openai.OpenAI(
            base_url=base_url,
            # The library requires a key, and a self-hosted server may have none.
            api_key=api_key or "none",
            default_query=dict(parsed_url.params),
            default_headers={"api-key": api_key} if is_azure and api_key else None,
            max_retries=retries,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        self._api_key, self._timeout, self._dialect = api_key, timeout, dialect
        self._lock, self._failure_count = threading.Lock(), 0
        self.has_succeeded = False

    def request_reply(self, model: str, prompt: Prompt, reasoning_tokens: int) -> Outcome:
        """Send `prompt`, and send it again whenever the response changes the dialect."""
        input_tokens = output_tokens = 0
        while True:
            dialect = self._dialect
            outcome = self._send(model, prompt, dialect)
            reply = outcome.reply
            input_tokens += reply.input_tokens
            output_tokens += reply.output_tokens
            if _adapt_dialect(dialect, outcome, prompt, reasoning_tokens) == dialect:
                reply = replace(reply, input_tokens=input_tokens, output_tokens=output_tokens)
                return replace(outcome, reply=reply)
            with self._lock:
                self._dialect = _adapt_dialect(self._dialect, outcome, prompt, reasoning_tokens)

    def record_reply(self, reply: Reply, prompt: Prompt) -> None:
        """A circuit breaker: raise EndpointError after too many consecutive unusable replies."""
        fault = reply.fault or (None if parse_reply(reply.text, prompt, str) else "malformed")
        with self._lock:
            if fault in (None, "refused"):
                self.has_succeeded, self._failure_count = True, 0
                return
            self._failure_count += 1
            is_lenient = self.has_succeeded and fault != "failed"
            limit = _MAX_FAILURES_AFTER_SUCCESS if is_lenient else _MAX_FAILURES_BEFORE_SUCCESS
            if self._failure_count >= limit:
                # A service keeps its session, and tries again with the next request.
                self._failure_count = 0
                cause = _DESCRIPTIONS.get(fault or "", reply.text)
                raise EndpointError(f"failed {limit} calls in a row ({cause})")

    def _send(self, model: str, prompt: Prompt, dialect: Dialect) -> Outcome:
        timeout = self._timeout * max(1, prompt.max_tokens / _TOKENS_PER_TIMEOUT)
        request: dict[str, Any] = dialect.build_request(prompt) | {"timeout": timeout}
        try:
            completion = self._client.chat.completions.create(model=model, **request)
            return Outcome(_read_completion(completion))
        except openai.APIStatusError as error:
            if error.code == "content_filter":
                return Outcome(Reply(fault="refused"))
            message = describe_provider_error(error.body, prompt, self._api_key)
            description = f"HTTP {error.status_code}" + f": {message}" * bool(message)
            if error.status_code in (401, 403):
                raise PermissionError(description) from None
            if error.status_code == 404:
                raise EndpointError(
                    f"has no such address, or no model {model!r} ({description})"
                ) from None
            is_rejected = error.status_code < 500 and not _CONTEXT_OVERFLOW.search(message)
            return Outcome(Reply(description, "failed"), is_rejected)
        except openai.APITimeoutError:
            return Outcome(Reply("timed out", "failed"))
        except openai.APIConnectionError:
            raise EndpointError("cannot be reached") from None
        except openai.APIError, AttributeError, IndexError, TypeError, ValueError:
            return Outcome(Reply("not a chat completion", "failed"))


def _adapt_dialect(
    dialect: Dialect, outcome: Outcome, prompt: Prompt, reasoning_tokens: int
) -> Dialect:
    """Each change is one-way, which bounds the loop in `request_reply`."""
    if outcome.is_rejected:
        return dialect.adapt_to_rejection(outcome.reply.text, reasoning_tokens)
    text = outcome.reply.text
    # With less than a character per token visible, the rest was spent on hidden reasoning.
    if outcome.reply.fault == "cut_off" and (len(text) < prompt.max_tokens or "<think>" in text):
        return replace(dialect, reasoning_tokens=reasoning_tokens)
    return dialect


def _read_completion(completion: Any) -> Reply:
    choice, usage = completion.choices[0], completion.usage
    content = choice.message.content or ""
    if isinstance(content, list):
        # Mistral's reasoning models return `thinking` and `text` chunks.
        content = "".join(chunk.get("text", "") for chunk in content)
    input_tokens = int(usage.prompt_tokens or 0) if usage else 0
    # Gemini counts reasoning only in the total.
    output_tokens = usage and max(
        usage.completion_tokens or 0, (usage.total_tokens or 0) - input_tokens
    )
    reply = Reply(content.strip(), None, input_tokens, int(output_tokens or 0))
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return replace(reply, fault="refused")
    if choice.finish_reason in ("length", "model_length"):
        return replace(reply, fault="cut_off")
    return reply if reply.text else replace(reply, fault="malformed")
