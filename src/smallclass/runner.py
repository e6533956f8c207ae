"""Run a job file: one job, a shard of it, or a comparison of its variants."""

import os
import time
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import Field

from smallclass import registry
from smallclass.errors import NotFoundError, SmallclassError, translate_validation_errors
from smallclass.evaluation.comparison import Trial, VariantComparison
from smallclass.evaluation.page import check_report_path, get_report_path
from smallclass.job import Job, Options
from smallclass.progress import Progress, ignore_progress
from smallclass.store.manifest import compute_checksum, compute_digest
from smallclass.tables.input_file import read_text


class JobFileOptions(Options):
    """The keys of a job file that are not the task's own."""

    task: str = "classify"
    variants: dict[str, dict[str, Any] | None] = {}
    """Each changes some keys. The first is the one that the others are compared with."""
    seeds: int = Field(10, ge=1, le=1000)
    only: list[str] = []
    """The variants to run, where not all."""
    comparison: Path | None = None


class _TextLoader(yaml.SafeLoader):
    """Resolves no scalar types, so that the labels `no`, `01` and `1.50` stay as written."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [pair for pair in pairs if pair[0].endswith((":null", ":merge"))]
        for first, pairs in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def parse_yaml(text: str, source: object) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise SmallclassError(f"{source} is not valid YAML: {error}") from None


def run(
    job: str | os.PathLike[str],
    *,
    shard: str | None = None,
    merge: bool = False,
    wait: float = 0,
    progress: Progress = ignore_progress,
    **changes: Any,
) -> object:
    """Run a job file, with `changes` to its keys. Its paths are relative to the working directory.

    `shard`, such as "0/4", does one part of a training job. `merge` makes the model of all the
    parts, and waits up to `wait` seconds for them.
    """
    if merge and shard is not None:
        raise SmallclassError("Pass --shard or --merge, not both: the merge is a step of its own.")
    if wait and not merge:
        raise SmallclassError("--wait only applies together with --merge.")
    path = Path(job)
    if not path.is_file():
        raise SmallclassError(f"There is no job file {path}.")
    keys = parse_yaml(read_text(path), path)
    if not isinstance(keys, dict):
        raise SmallclassError(f"{path} should hold keys and values, such as `file: answers.csv`.")
    keys |= changes
    file_options = JobFileOptions.validate_options(
        {k: keys.pop(k) for k in JobFileOptions.model_fields if k in keys}, str(path)
    )
    task_class: type[Job] = registry.load_plugin("task", file_options.task)
    if merge or shard is not None:
        from smallclass.classification.tasks import ClassifyTask

        if file_options.variants or not issubclass(task_class, ClassifyTask):
            raise SmallclassError(f"{path}: only a `classify` job without variants has shards.")
        training = task_class.validate_options(keys, str(path))
        if shard is None:
            return training.merge_shards(_compute_fingerprint(training), wait, progress)
        return training.run_shard(shard, _compute_fingerprint(training), progress)
    if not file_options.variants:
        return task_class.validate_options(keys, str(path)).run(progress)
    for name in set(file_options.only) - set(file_options.variants):
        raise NotFoundError(f"variant in {path} named", name, file_options.variants)
    variants = {
        name: task_class.validate_options(
            keys | (file_options.variants[name] or {}), f"{path}, variant {name!r}"
        )
        for name in file_options.only or file_options.variants
    }
    if len({variant.seed for variant in variants.values()}) > 1:
        raise SmallclassError(f"{path}: variants share their splits, so none may set `seed`.")
    report_path = check_report_path(
        file_options.comparison or get_report_path(Path(path.stem), "comparison")
    )
    return _compare_variants(path.stem, variants, file_options.seeds, report_path, progress)


def _compare_variants(
    name: str, variants: Mapping[str, Job], seeds: int, report_path: Path, progress: Progress
) -> VariantComparison:
    """The report is rewritten after each trial, and an interrupted run resumes from it."""
    previous_trials = {}
    if (json_path := report_path.with_suffix(".json")).exists():
        with translate_validation_errors(f"{json_path} is not a comparison"):
            previous_trials = {
                t.settings: t
                for t in VariantComparison.model_validate_json(json_path.read_bytes()).trials
            }
    jobs = {
        (variant, seed): job.model_copy(update={"seed": seed})
        for offset in range(seeds)
        for variant, job in variants.items()
        for seed in [job.seed + offset]
    }
    fingerprints = {key: _compute_fingerprint(job) for key, job in jobs.items()}
    trials = {
        key: previous_trials[fingerprint].model_copy(update={"variant": key[0]})
        for key, fingerprint in fingerprints.items()
        if fingerprint in previous_trials
    }

    def write_comparison() -> VariantComparison:
        comparison = VariantComparison.from_trials(
            name, [trials[key] for key in jobs if key in trials], report_path
        )
        comparison.write()
        return comparison

    for key in [key for key in jobs if key not in trials]:
        progress("Comparing", len(trials), len(jobs))
        start = time.perf_counter()
        scores = jobs[key].trial()
        seconds = time.perf_counter() - start
        trials[key] = Trial(
            variant=key[0], seed=key[1], settings=fingerprints[key], scores=scores, seconds=seconds
        )
        write_comparison()
    progress("Comparing", len(jobs), len(jobs))
    return write_comparison()


def _compute_fingerprint(job: Job) -> str:
    values = [item for _, value in job for item in (value if isinstance(value, list) else [value])]
    files = [
        compute_checksum(value) for value in values if isinstance(value, Path) and value.is_file()
    ]
    return compute_digest([version("smallclass"), job.model_dump(mode="json"), files])
