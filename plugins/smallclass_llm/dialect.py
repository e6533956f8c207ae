"""Build a chat-completions request that the provider accepts.

Providers agree on `model` and `messages` and little else. A request starts with the parameters
that most accept, and one that the provider rejects by name is replaced or removed. `seed` is never
sent: Gemini and Mistral reject it, and the response cache already makes reruns repeatable.
"""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from smallclass.augmentation.generator import Prompt

_UNSUPPORTED = re.compile(
    r"unsupported|not (?:yet )?(?:support|permitted|allowed|available|enabled)|unknown|unrecogni"
    r"|unavailable|deprecated|invalid|extra|must be|should be",
    re.I,
)


@dataclass(frozen=True)
class Dialect:
    sends_schema: bool = True
    sends_temperature: bool = True
    token_parameter: str = "max_tokens"
    reasoning_tokens: int = 0
    """Added to each prompt's `max_tokens`, since hidden reasoning counts against the limit."""

    def build_request(self, prompt: Prompt) -> dict[str, Any]:
        # Anthropic's endpoint ignores `response_format`, so the keys are also named in words.
        keys = ", ".join(json.dumps(name, ensure_ascii=False) for name in prompt.fields)
        instructions = f"{prompt.instructions}\nReply with only a JSON object. Its keys: {keys}."
        request: dict[str, Any] = {
            "messages": replace(prompt, instructions=instructions).build_messages(),
            self.token_parameter: prompt.max_tokens + self.reasoning_tokens,
        }
        if self.sends_temperature:
            request["temperature"] = prompt.temperature
        if self.sends_schema:
            # llama.cpp enforces `json_schema`, but not `json_object`.
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": _build_schema(prompt)},
            }
        return request

    def adapt_to_rejection(self, message: str, reasoning_tokens: int) -> Dialect:
        """Return the dialect without the parameters that the error `message` rejects."""
        dialect = self
        if not _UNSUPPORTED.search(message):
            return dialect
        if "max_completion_tokens" in message:
            dialect = replace(
                dialect, token_parameter="max_completion_tokens", reasoning_tokens=reasoning_tokens
            )
        if "temperature" in message:
            dialect = replace(dialect, sends_temperature=False)
        if re.search("response_?format|json_?schema|response_?schema", message, re.I):
            dialect = replace(dialect, sends_schema=False)
        return dialect


def _build_schema(prompt: Prompt) -> dict[str, Any]:
    properties = {
        name: {"type": "string", **({"enum": list(allowed_values)} if allowed_values else {})}
        for name, allowed_values in prompt.fields.items()
    }
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
