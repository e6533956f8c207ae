"""Train EMLA or CMLA, and check that the result behaves like a learner."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.errors import SmallclassError, require_extra
from smallclass.evaluation.splits import create_rng
from smallclass.finetune.options import TrainerOptions
from smallclass.hub import get_weights
from smallclass.progress import Progress
from smallclass.ranking.agents.base import Agent, encode_slots, get_signs
from smallclass.ranking.agents.finetuned import RELATION_HEAD, TASK
from smallclass.ranking.agents.instances import sample_instances
from smallclass.ranking.agents.masked_lm import HEAD_FILE, MaskedModel, get_masked_model
from smallclass.ranking.agents.relation import RelationAgent
from smallclass.ranking.config import AgentJob
from smallclass.ranking.data.splits import PairSplit, split_pairs
from smallclass.ranking.linguistics.pair import Usage
from smallclass.ranking.selection import compute_accuracy, compute_balanced_weights, sample_sets
from smallclass.store import check_destination, save_model

MIN_RANDOM_SCORE = 0.7
MAX_SWAPPED_SCORE = 0.3
"""An agent passes the behaviour check on a pair if both of its mean scores are within these."""
_HEAD_BATCH_SIZE = 64
_EXPORT_CHECK_TEXTS = 100


@dataclass(frozen=True)
class Behaviour:
    """Accuracy on held-out questions, for each of the same random sets of examples."""

    random_scores: Floats
    swapped_scores: Floats

    @property
    def passes(self) -> bool:
        learns = self.random_scores.mean() >= MIN_RANDOM_SCORE
        return bool(learns and self.swapped_scores.mean() <= MAX_SWAPPED_SCORE)


def train_and_save(job: AgentJob, progress: Progress) -> str:
    if job.out is None:
        raise SmallclassError("Name the directory for the trained agent with `out`.")
    check_destination(job.out, TASK)
    splits = split_pairs(job)
    with tempfile.TemporaryDirectory() as temporary_directory:
        agents = train_agents(job, splits, Path(temporary_directory), progress)
        behaviours = {
            str(split.pair): measure_behaviour(agent, split, job)
            for agent, split in zip(agents, splits, strict=True)
        }
        save_model(
            job.out,
            task=TASK,
            job=job.to_manifest(),
            content={"agent": job.agent, "pairs": list(behaviours), "head": RELATION_HEAD},
            tensors=agents[0].tensors,
            encoders=[agents[0].masked_model.directory],
        )
    lines = [f"Saved the {job.agent.upper()} agent in {job.out}. On held-out questions:"]
    lines += [
        f"  {pair}: {behaviour.random_scores.mean():.2f} from random examples, "
        f"{behaviour.swapped_scores.mean():.2f} from swapped ones"
        for pair, behaviour in behaviours.items()
    ]
    if failed := [pair for pair, behaviour in behaviours.items() if not behaviour.passes]:
        lines.append(
            f"The agent FAILED the behaviour check for {', '.join(failed)}: a learner scores at "
            f"least {MIN_RANDOM_SCORE} from random examples and at most {MAX_SWAPPED_SCORE} from "
            "swapped ones. Do not rank those pairs with it. Keep `perturbed` on, and raise "
            "`instances` or give more sentences."
        )
    else:
        lines.append("The agent passed the behaviour check for every pair.")
    return "\n".join(lines)


def train_agents(
    job: AgentJob, splits: Sequence[PairSplit], directory: Path, progress: Progress
) -> list[RelationAgent]:
    """Train one model, and return its agent for each pair. `directory` receives a new encoder."""
    if job.agent == "default":
        raise SmallclassError("The default agent needs no training. Set `agent` to emla or cmla.")
    with require_extra("torch", "Training an agent"):
        from smallclass.finetune import relation
        from smallclass.finetune.trainer import finetune

    masked_model = get_masked_model(job.encoder)
    usages = [usage for split in splits for usage in split.train]
    pair_indices = np.repeat(np.arange(len(splits)), [len(split.train) for split in splits])
    pair_features = []
    for split in splits:
        slots = [usage.slot for usage in split.train]
        pair_features.append(np.column_stack(encode_slots(masked_model, slots)))
        progress("Encoding sentences", len(pair_features), len(splits))
    windows, mask_indices = zip(*(masked_model.tokenize(u.slot) for u in usages), strict=True)

    rng, samples = create_rng(job.seed, "instances"), []
    instances_per_pair = -(-job.instances // len(splits))
    for pair_index, split in enumerate(splits):
        true_words = np.array([usage.word_index for usage in split.train])
        instances = sample_instances(
            job.agent, true_words, instances_per_pair, job.count, job.perturbed, rng
        )
        offset = np.searchsorted(pair_indices, pair_index)
        samples += [
            relation.RelationSample(
                [windows[index] for index in indices] if job.finetunes_encoder else (),
                {0: label},
                sentence_indices=indices,
                word_indices=word_indices,
            )
            for indices, word_indices, label in zip(
                (instances.sentence_indices + offset).tolist(),
                instances.word_indices.tolist(),
                instances.labels.tolist(),
                strict=True,
            )
        ]

    network = relation.FrozenRelationNetwork(np.vstack(pair_features), pair_indices, job.seed)
    head_options = TrainerOptions(epochs=1, batch_size=_HEAD_BATCH_SIZE, device="cpu")
    finetune(network, samples, head_options, job.seed, progress, "Training the head")
    if job.finetunes_encoder:
        directions = np.stack([masked_model.compute_direction(usage.slot) for usage in usages])
        sentences = relation.MaskedSentences(windows, mask_indices, directions, masked_model.head)
        pretrained = get_weights(job.encoder)
        network = relation.FinetunedRelationNetwork(network, pretrained, sentences, job.seed)
        finetune(network, samples, job, job.seed, progress)
        encoder_directory = directory / "encoder"
        texts = [usage.sentence for usage in usages[:_EXPORT_CHECK_TEXTS]]
        network.export_encoder(encoder_directory, texts)
        shutil.copyfile(masked_model.directory / HEAD_FILE, encoder_directory / HEAD_FILE)
        masked_model = MaskedModel(encoder_directory)
    tensors = network.get_tensors()
    return [RelationAgent(job.agent, masked_model, tensors, index) for index in range(len(splits))]


def measure_behaviour(agent: Agent, split: PairSplit, job: AgentJob) -> Behaviour:
    """The sets depend only on the job's seed and the pair, so agents can be compared."""
    examples = split.get_examples(job.candidates)
    word_indices = np.array([usage.word_index for usage in examples])
    sets = sample_sets(word_indices, job.count, job.sets, create_rng(job.seed, "sets", split.pair))
    swapped = [usage.swap_word() for usage in examples]
    return Behaviour(*(score_sets(agent, shown, sets, split.test) for shown in (examples, swapped)))


def score_sets(
    agent: Agent, examples: Sequence[Usage], sets: Integers, questions: Sequence[Usage]
) -> Floats:
    """The balanced accuracy on `questions` for each row of `sets`."""
    margins = agent.answer(examples, sets, [question.slot for question in questions])
    return compute_accuracy(margins * get_signs(questions), compute_balanced_weights(questions))
