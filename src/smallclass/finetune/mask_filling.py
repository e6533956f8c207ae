"""Predict the words for a gap with a masked language model."""

from collections.abc import Sequence

import torch

from smallclass.finetune.pretrained import load_shared_model

_BATCH_SIZE = 16
_TOP_K = 100


@torch.inference_mode()
def fill_gaps(name: str, gaps: Sequence[tuple[str, str]], count: int) -> list[list[str]]:
    """Each gap is (text before, text after). Only whole alphabetic words are returned."""
    model, tokenizer = load_shared_model("AutoModelForMaskedLM", name)
    mask, predictions = tokenizer.mask_token, []
    texts = [mask.join(side.replace(mask, " ") for side in gap) for gap in gaps]
    for index in range(0, len(texts), _BATCH_SIZE):
        batch = tokenizer(texts[index : index + _BATCH_SIZE], padding=True, return_tensors="pt")
        logits = model(**batch).logits[batch.input_ids == tokenizer.mask_token_id]
        for token_ids in logits.topk(_TOP_K).indices.tolist():
            # After another token, one that starts a word decodes with a space before it.
            pairs = tokenizer.batch_decode(
                [[tokenizer.mask_token_id, token_id] for token_id in token_ids]
            )
            pieces = (pair.removeprefix(mask) for pair in pairs)
            predictions.append([p[1:] for p in pieces if p[:1] == " " and p[1:].isalpha()][:count])
    return predictions
