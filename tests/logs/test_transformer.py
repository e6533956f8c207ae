from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import smallclass
from smallclass import logs
from smallclass.examples import SIMULATED_EVENTS, SIMULATED_SCORES
from smallclass.finetune import trainer
from smallclass.finetune.network import Network, Sample
from smallclass.finetune.options import TrainerOptions
from smallclass.hub import get_weights
from smallclass.logs.config import SequenceAugmentationOptions
from smallclass.logs.data.attempt import Attempt
from smallclass.logs.data.vocabulary import Vocabulary
from smallclass.logs.transformer.tokens import (
    SequenceTokenizer,
    Token,
    augment_tokens,
    format_tokens,
)

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1"
TOKENIZER = SequenceTokenizer(
    Vocabulary(actions=["view", "answer"], problems=["p", "q"], modal_parts={})
)


def build_tokens(length):
    """Gaps of 18 seconds, which is bin 4."""
    events = [
        (18.0 * index, "pq"[index // 3 % 2], ["view", "answer"][index % 2])
        for index in range(length)
    ]
    return TOKENIZER.tokenize(Attempt.from_events("a", events))


def test_tokens_stand_for_problems_actions_and_gaps():
    events = [(0, "p", "view"), (3, "p", "dance"), (403, "q", "answer")]
    assert format_tokens(TOKENIZER.tokenize(Attempt.from_events("a", events))) == (
        "[problem1][action1][gap1][action0][gap9][problem2][action2]"
    )


@given(st.integers(0, 60), st.floats(0, 0.4), st.floats(0, 1), st.integers(0, 20), st.integers(0))
def test_a_copy_keeps_the_problems_and_stays_within_its_bounds(
    length, action, time, max_changes, seed
):
    tokens = build_tokens(length)
    options = SequenceAugmentationOptions(
        action_prob=action, time_prob=time, max_changes=max_changes
    )
    copy = augment_tokens(tokens, 3, options, np.random.default_rng(seed))
    assert tokens == build_tokens(length)
    assert [t for t in copy if t.kind == "problem"] == [t for t in tokens if t.kind == "problem"]
    assert set(map(str, copy)) <= TOKENIZER.describe_tokens().keys()
    kinds = [token.kind for token in copy if token.kind != "problem"]
    assert kinds == ["action", "gap"] * (len(kinds) // 2) + ["action"] * (len(kinds) % 2)
    assert abs(len(copy) - len(tokens)) <= 2 * max_changes
    assert sum(token.kind == "gap" and token.number != 4 for token in copy) <= max_changes


def test_changes_come_at_their_stated_rates():
    count, rng = 40_000, np.random.default_rng(0)
    tokens = [Token("action", 10**6), Token("gap", 4)] * count
    options = SequenceAugmentationOptions(action_prob=0.04, time_prob=0, max_changes=count)
    counts = Counter(augment_tokens(tokens, 5, options, rng))
    inserted = sum(counts[Token("action", index)] for index in range(5))
    assert inserted / count == pytest.approx(0.02, rel=0.15)
    repeated = sum(counts[Token("gap", index)] for index in range(3)) - 0.3 * inserted
    assert repeated / count == pytest.approx(0.04, rel=0.15)
    skipped = count + repeated - counts[tokens[0]]
    assert skipped / count == pytest.approx(0.04, rel=0.15)
    moved = Counter(
        augment_tokens(
            tokens, 5, SequenceAugmentationOptions(action_prob=0, max_changes=count), rng
        )
    )
    # A normal draw rounds to zero 38% of the time.
    assert 1 - moved[tokens[1]] / count == pytest.approx(0.03 * 0.617, rel=0.15)


def test_a_curriculum_starts_with_the_easiest_and_ends_with_all():
    samples = [Sample([], difficulty=index) for index in range(100)]
    batches = list(
        trainer.generate_curriculum_batches(samples[::-1], 10, 40, np.random.default_rng(0))
    )
    max_difficulties = [max(sample.difficulty for sample in batch) for batch in batches]
    assert max_difficulties[0] < 25
    assert max(max_difficulties[-5:]) > 90


def test_lora_trains_the_new_tokens_and_no_other_embedding():
    network = Network(*get_weights(SMALL_ENCODER), outputs=[1], seed=0)
    network.replace_words({"[action0]": "answer", "[gap0]": "one second"})
    before = network.encoder.get_input_embeddings().weight.detach().clone()
    windows = network.build_windows().cut("[action0][gap0]").windows
    assert windows == [[101, *network.new_tokens, 102]]
    assert len(before) < 200
    samples = [Sample(windows, {0: 1.0})]
    trainer.finetune(network, samples, TrainerOptions(lora=True, steps=4), 0)
    changed = (network.encoder.get_input_embeddings().weight != before).any(dim=1)
    assert torch.nonzero(changed).flatten().tolist() == network.new_tokens


def test_the_transformer_learns_an_order_and_runs_from_its_export(tmp_path):
    """Those who read before they answer pass. Both kinds have the same counts and times."""
    events, scores = [], []
    for index in range(36):
        actions = [
            "start",
            *["read", "answer"][:: 1 if index % 2 else -1],
            *["wait"] * (index % 3),
            "end",
        ]
        events += [{"attempt": index, "action": a, "time": 3 * t} for t, a in enumerate(actions)]
        scores.append({"attempt": index, "score": 10 + 20 * (index % 2)})
    options = {
        "encoder": SMALL_ENCODER,
        "folds": 2,
        "steps": 50,
        "learning_rate": 1e-3,
        "lora": False,
        "batch_size": 8,
    }
    report = logs.train(events, scores, tmp_path / "m", method="transformer", **options).report
    assert report.whole.metrics["r2"].value > 0.8
    assert "Exported" in report.remarks[-1]
    long = [{"attempt": "long", "action": "dance", "time": index} for index in range(1000)]
    *normal, outlier = logs.load(tmp_path / "m").predict(events + long)
    expected = [row["score"] for row in scores]
    assert [prediction.score_predicted for prediction in normal] == pytest.approx(expected, abs=5)
    assert outlier.score_low == 10 <= outlier.score_predicted <= outlier.score_high == 30


def test_the_ablation_scores_five_different_variants_on_one_split(tmp_path):
    sizes = {"train_size": 24, "test_size": 10, "seeds": 1, "steps": 4, "batch_size": 4, "folds": 2}
    comparison = smallclass.run(
        ROOT / "training/quiz_logs.yaml",
        events=SIMULATED_EVENTS,
        scores=SIMULATED_SCORES,
        encoder=SMALL_ENCODER,
        comparison=tmp_path / "c.html",
        **sizes,
    )
    assert comparison.metrics == ["r2", "mae"]
    assert len({trial.scores["r2"] for trial in comparison.trials}) == 5
    assert len({trial.scores["baseline.r2"] for trial in comparison.trials}) == 1
