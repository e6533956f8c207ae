import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from smallclass import SmallclassError
from smallclass.ranking.agents.masked_lm import get_masked_model
from smallclass.ranking.data.candidate_source import get_bundled_source
from smallclass.ranking.linguistics.pair import Slot
from smallclass.ranking.options import DEFAULT_ENCODER, RankOptions


def test_the_graph_and_head_agree_with_transformers(masked_model):
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_ENCODER)
    reference = AutoModelForMaskedLM.from_pretrained(DEFAULT_ENCODER)
    quiz = get_bundled_source().get_candidates(("big", "large"), RankOptions(), masked_model).quiz
    actual, expected = [], []
    for slot in (question.slot for question in quiz):
        inputs = tokenizer(f"{slot.before}[MASK]{slot.after}", return_tensors="pt")
        index = inputs.input_ids[0].tolist().index(tokenizer.mask_token_id)
        with torch.no_grad():
            reference_output = reference(**inputs, output_hidden_states=True)
        logits, output = reference_output.logits[0, index], masked_model.predict(slot)
        assert np.corrcoef(output.vector, reference_output.hidden_states[-1][0, index])[0, 1] > 0.95
        first, second = logits[tokenizer.convert_tokens_to_ids([c.lower() for c in slot.choices])]
        actual.append(
            [output.logit_difference, masked_model.compute_log_odds(slot), output.ranks[0]]
        )
        expected.append([float(first - second)] * 2 + [int((logits > first).sum())])
    for column, expected_column in zip(np.transpose(actual), np.transpose(expected), strict=True):
        assert np.corrcoef(column, expected_column)[0, 1] > 0.95
    assert np.abs(np.subtract(actual, expected)[:, 1]).mean() < 0.5


def test_a_sentence_longer_than_the_window_is_cropped_around_its_slot(masked_model):
    padding = "猫" * 550
    before = f"{padding} I have only a little money, so I bought a very "
    slot = Slot(before, f" amount of sugar. {padding}", ("small", "tall"))
    token_ids, mask_index = masked_model.tokenize(slot)
    assert (len(token_ids), mask_index) == (256, 128)
    assert masked_model.predict(slot).logit_difference > 2


@pytest.mark.parametrize(
    ("slot", "sign"),
    [
        (Slot("We should learn from our ", ".", ("mistakes", "miscalculations")), 1),
        (Slot("The computer showed a ", " message.", ("mistake", "error")), -1),
    ],
)
def test_log_odds_cover_several_tokens_and_the_article(masked_model, slot, sign):
    assert sign * masked_model.compute_log_odds(slot) > 4


def test_an_encoder_without_a_prediction_head_is_refused():
    with pytest.raises(SmallclassError, match="cannot fill in blanks"):
        get_masked_model("sentence-transformers/all-MiniLM-L6-v2")
