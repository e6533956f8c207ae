"""Make a chat model reply in JSON, by writing the braces and keys and decoding only the values.

Outlines does the same with a grammar. It is not used because it adds a compiled dependency for flat
objects of strings, and picks an enum token by token, where this scores each whole label.
"""

import json
import re
import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import torch

from smallclass.errors import SmallclassError
from smallclass.finetune.network import Network, Sample
from smallclass.finetune.options import TrainerOptions
from smallclass.finetune.pretrained import load_model
from smallclass.finetune.trainer import finetune, resolve_device

Messages = list[dict[str, str]]

_STRING = re.compile(r'(?:[^"\\]|\\.)*(?=")', re.S)
_RNG_LOCK = threading.Lock()
"""Sampling uses torch's global RNG."""


class JsonGenerator:
    def __init__(self, name: str, device: str) -> None:
        self.model, self.tokenizer = load_model("AutoModelForCausalLM", name)
        if not self.tokenizer.chat_template:
            raise SmallclassError(f"{name!r} has no chat template. Choose an instruct model.")
        self.model.to(resolve_device(device))
        self.tokenizer.padding_side = "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        self._closing_token_ids = [
            index for index, piece in enumerate(pieces) if _STRING.match(piece)
        ]

    def render_chat(self, messages: Messages) -> str:
        chat = self.tokenizer.apply_chat_template
        return str(chat(messages, tokenize=False, add_generation_prompt=True))

    def tokenize_text(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False).input_ids)

    def generate_objects(
        self,
        chats: Sequence[Messages],
        fields: Mapping[str, Sequence[str]],
        max_tokens: int,
        temperature: float,
        seed: int,
    ) -> list[str | None]:
        """Return a JSON object per chat, or None where the reply exceeds `max_tokens`."""
        prompts = [self.render_chat(messages) for messages in chats]
        limit = self.model.config.max_position_embeddings - max_tokens
        replies = {
            index: "{"
            for index, text in enumerate(prompts)
            if len(self.tokenize_text(text)) < limit
        }
        cuda = [self.model.device] if self.model.device.type == "cuda" else []
        with _RNG_LOCK, torch.random.fork_rng(devices=cuda), torch.inference_mode():
            torch.manual_seed(seed)
            for name, allowed in fields.items():
                starts = {
                    index: f'{reply}{json.dumps(name)}: "' for index, reply in replies.items()
                }
                texts = [prompts[index] + start for index, start in starts.items()]
                values = (
                    [self._choose_value(text, allowed) for text in texts]
                    if allowed
                    else self._generate_strings(texts, max_tokens, temperature)
                )
                replies = {
                    index: f'{start}{value}", '
                    for (index, start), value in zip(starts.items(), values, strict=True)
                    if value is not None
                }
        return [
            replies[index][:-2] + "}" if index in replies else None for index in range(len(chats))
        ]

    def compute_token_losses(
        self, prompt_ids: Sequence[int], target_ids: Sequence[int]
    ) -> torch.Tensor:
        """(len(target_ids),): the negative log-likelihood of each target token."""
        ids = torch.tensor([[*prompt_ids, *target_ids]], device=self.model.device)
        logits = self.model(input_ids=ids[:, :-1], logits_to_keep=len(target_ids)).logits[0].float()
        return torch.nn.functional.cross_entropy(
            logits, ids[0, len(prompt_ids) :], reduction="none"
        )

    def _choose_value(self, text: str, allowed: Sequence[str]) -> str:
        prompt_ids = self.tokenize_text(text)
        escaped = [json.dumps(v, ensure_ascii=False)[1:-1] for v in allowed]
        return min(
            escaped,
            key=lambda v: float(
                self.compute_token_losses(prompt_ids, self.tokenize_text(v + '"')).sum()
            ),
        )

    def _generate_strings(
        self, texts: list[str], max_tokens: int, temperature: float
    ) -> list[str | None]:
        if not texts:
            return []
        batch = self.tokenizer(texts, add_special_tokens=False, padding=True, return_tensors="pt")
        sampling = {"temperature": temperature, "top_k": 40} if temperature else {}
        output_ids = self.model.generate(
            **batch.to(self.model.device),
            **sampling,
            do_sample=bool(temperature),
            max_new_tokens=max_tokens,
            eos_token_id=[*self._closing_token_ids, self.tokenizer.eos_token_id],
            pad_token_id=self.tokenizer.pad_token_id,
        )
        outputs = self.tokenizer.batch_decode(output_ids[:, batch.input_ids.shape[1] :])
        return [(match := _STRING.match(text)) and match[0] for text in outputs]


load_json_generator = lru_cache(maxsize=1)(JsonGenerator)


class CausalLmAdapter(Network):
    """Adapts a causal language model to the shared trainer, which minimises a squared output."""

    def __init__(self, generator: JsonGenerator) -> None:
        torch.nn.Module.__init__(self)
        self.generator, self.encoder, self.new_tokens = generator, generator.model, []
        self.heads = torch.nn.ModuleList()

    def forward(self, samples: Sequence[Sample]) -> torch.Tensor:
        losses = [self.generator.compute_token_losses(*sample.windows).mean() for sample in samples]
        return (torch.stack(losses)[:, None] + 1e-6).sqrt()

    def compute_scores(self, pooled: torch.Tensor, head: int) -> torch.Tensor:
        return pooled


def finetune_generator(
    name: str, training_pairs: Sequence[tuple[Messages, Any]], options: TrainerOptions, seed: int
) -> JsonGenerator:
    generator = JsonGenerator(name, options.device)
    samples = [
        Sample(
            [
                generator.tokenize_text(generator.render_chat(chat)),
                generator.tokenize_text(reply)[:256],
            ],
            {0: 0.0},
        )
        for chat, fields in training_pairs
        for reply in [json.dumps(dict(fields), ensure_ascii=False)]
    ]
    adapter = CausalLmAdapter(generator)
    with _RNG_LOCK:
        finetune(adapter, samples, options, seed)
    generator.model = adapter.encoder
    return generator
