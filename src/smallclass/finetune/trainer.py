"""The one training loop, for whole or LoRA fine-tuning on a CPU or CUDA."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import torch
import transformers

from smallclass.batching import batch_by_size
from smallclass.errors import SmallclassError
from smallclass.finetune.network import Network, Sample
from smallclass.finetune.options import TrainerOptions
from smallclass.progress import Progress, ignore_progress

_HEAD_LEARNING_RATE = 3e-3
_TOKENS_PER_MICROBATCH = {"cpu": 2048, "cuda": 32768}
_INITIAL_COMPETENCE = 0.25
_CURRICULUM_FRACTION = 0.5
"""The fraction of the steps after which the curriculum includes all samples."""


def finetune(
    network: Network,
    samples: Sequence[Sample],
    options: TrainerOptions,
    seed: int,
    progress: Progress = ignore_progress,
    stage: str = "Fine-tuning",
) -> None:
    """Train in place. LoRA adapters end up merged, so the result is an ordinary encoder."""
    device = resolve_device(options.device)
    steps = options.count_steps(len(samples))
    cuda_devices = [torch.cuda.current_device()] if device == "cuda" else []
    with torch.random.fork_rng(devices=cuda_devices):
        torch.manual_seed(seed)
        if options.lora:
            _add_adapters(network, options.lora_rank)
        network.to(device).train()
        trainable_weights = [
            weight for weight in network.encoder.parameters() if weight.requires_grad
        ]
        learning_rate = options.learning_rate or (1e-3 if options.lora else 1e-4)
        # As a group, since the list is empty for a frozen encoder.
        optimizer = torch.optim.AdamW([{"params": trainable_weights}], learning_rate, fused=True)
        optimizer.add_param_group({"params": network.heads.parameters(), "lr": _HEAD_LEARNING_RATE})
        schedule = transformers.get_linear_schedule_with_warmup(
            optimizer, int(options.warmup * steps), steps
        )
        rng = np.random.default_rng(seed)
        batches = chain(
            generate_curriculum_batches(
                samples, options.batch_size, int(_CURRICULUM_FRACTION * steps), rng
            ),
            _sample_batches(samples, options.batch_size, rng),
        )
        for step, batch in enumerate(islice(batches, steps), 1):
            target_count = sum(len(sample.targets) for sample in batch)
            # Gradient accumulation bounds the memory.
            for microbatch in batch_by_size(batch, _count_tokens, _TOKENS_PER_MICROBATCH[device]):
                with torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16(device)):
                    pooled = network(microbatch)
                (_compute_loss(network, pooled, microbatch) / target_count).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            progress(stage, step, steps)
    if options.lora:
        network.encoder = network.encoder.merge_and_unload()
    network.eval()


def resolve_device(requested: str) -> str:
    if requested == "cuda" and not torch.cuda.is_available():
        raise SmallclassError(
            "--device cuda was requested, but torch sees no GPU. Install a CUDA build of torch "
            "and check the driver with nvidia-smi, or pass --device cpu."
        )
    return "cuda" if requested != "cpu" and torch.cuda.is_available() else "cpu"


def _has_bfloat16(device: str) -> bool:
    """Whether `device` has native bfloat16. Emulation is slower than float32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _add_adapters(network: Network, rank: int) -> None:
    """LoRA (Hu et al. 2021) on every linear layer."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        from peft import LoraConfig, get_peft_model

    config = LoraConfig(
        r=rank,
        lora_alpha=rank,
        target_modules="all-linear",
        trainable_token_indices=network.new_tokens or None,
    )
    network.encoder = get_peft_model(network.encoder, config)


def generate_curriculum_batches(
    samples: Sequence[Sample], batch_size: int, steps: int, rng: np.random.Generator
) -> Iterator[list[Sample]]:
    """Batches from a growing fraction of the easiest samples (Platanios et al. 2019).

    Yields nothing if all samples have the same `difficulty`.
    """
    if len({sample.difficulty for sample in samples}) < 2:
        return
    ranked = sorted(samples, key=lambda sample: sample.difficulty)
    for competence in np.sqrt(np.linspace(_INITIAL_COMPETENCE**2, 1, steps)):
        eligible_count = min(len(ranked), max(batch_size, round(competence * len(ranked))))
        yield [
            ranked[index]
            for index in rng.choice(eligible_count, min(batch_size, eligible_count), replace=False)
        ]


def _sample_batches(
    samples: Sequence[Sample], batch_size: int, rng: np.random.Generator
) -> Iterator[list[Sample]]:
    while samples:
        for batch in np.array_split(rng.permutation(len(samples)), -(-len(samples) // batch_size)):
            yield [samples[index] for index in batch.tolist()]


def _count_tokens(sample: Sample) -> int:
    return sum(map(len, sample.windows))


def _compute_loss(network: Network, pooled: torch.Tensor, batch: Sequence[Sample]) -> torch.Tensor:
    by_head: dict[int, dict[int, float]] = defaultdict(dict)
    for row, sample in enumerate(batch):
        for head, target in sample.targets.items():
            by_head[head][row] = target
    losses = []
    for head, targets in by_head.items():
        scores = network.compute_scores(pooled[list(targets)], head)
        expected = torch.tensor(list(targets.values()), device=pooled.device)
        if scores.shape[1] == 1:
            losses.append((scores[:, 0] - expected) ** 2)
        else:
            losses.append(torch.nn.functional.cross_entropy(scores, expected, reduction="none"))
    return torch.cat(losses).sum()
