"""Translate sentences with a seq2seq model."""

from collections.abc import Sequence

import torch

from smallclass.finetune.pretrained import load_shared_model

_BATCH_SIZE = 32
_MAX_INPUT_TOKENS = 400


@torch.inference_mode()
def translate(name: str, sentences: Sequence[str], source: str, target: str) -> list[str | None]:
    """Languages are named in English. A sentence that is too long or is cut off gives None."""
    model, tokenizer = load_shared_model("AutoModelForSeq2SeqLM", name)
    # T5 needs a task prefix. Other models support a single language pair.
    task = f"translate {source} to {target}: " if model.config.model_type == "t5" else ""
    ids = tokenizer([task + sentence for sentence in sentences]).input_ids
    translations: list[str | None] = [None] * len(sentences)
    valid_indices = [index for index in range(len(ids)) if len(ids[index]) <= _MAX_INPUT_TOKENS]
    for start in range(0, len(valid_indices), _BATCH_SIZE):
        indices = valid_indices[start : start + _BATCH_SIZE]
        batch = tokenizer.pad({"input_ids": [ids[index] for index in indices]}, return_tensors="pt")
        max_tokens = 2 * batch.input_ids.shape[1] + 8
        output_ids = model.generate(
            **batch, do_sample=False, num_beams=1, max_new_tokens=max_tokens
        )
        for index, tokens in zip(indices, output_ids.tolist(), strict=True):
            if tokenizer.eos_token_id in tokens[1:]:
                translations[index] = tokenizer.decode(tokens, skip_special_tokens=True).strip()
    return translations
