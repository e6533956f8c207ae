"""The file beside a model that holds the examples of its grader's prompts.

They are students' answers, so they are never stored in the model or copied with it.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from smallclass.errors import translate_validation_errors
from smallclass.graders.base import GradingTask
from smallclass.store.manifest import compute_digest
from smallclass.store.write import check_destination, read_history
from smallclass.tables import write_atomically


class _TaskFile(BaseModel):
    generator: Literal["smallclass"]
    tasks: dict[str, GradingTask]
    """By digest, so that one file serves every stored version of the model."""


def get_task_path(model_directory: Path) -> Path:
    directory = Path(os.path.abspath(model_directory))
    return directory.with_name(f"{directory.name}.grader.json")


def compute_task_digest(task: GradingTask) -> str:
    return compute_digest(TypeAdapter(GradingTask).dump_json(replace(task, private=())).decode())


def read_tasks(path: Path) -> dict[str, GradingTask]:
    if not path.exists():
        return {}
    with translate_validation_errors(f"{path} is not a file of grader examples"):
        return _TaskFile.model_validate_json(path.read_bytes()).tasks


def save_tasks(model_directory: Path, tasks: Mapping[str, GradingTask]) -> None:
    """Add `tasks` to the model's file, and remove those that no stored version refers to."""
    if not tasks:
        return
    path = get_task_path(model_directory)
    manifests = [*read_history(model_directory), check_destination(model_directory)]
    retained = {
        (question.get("cascade") or {}).get("task")
        for manifest in filter(None, manifests)
        for question in manifest.content["questions"]
    }
    earlier = {digest: task for digest, task in read_tasks(path).items() if digest in retained}
    content = _TaskFile(generator="smallclass", tasks=earlier | dict(tasks))
    with write_atomically(path) as temporary_path:
        temporary_path.touch(mode=0o600)
        temporary_path.write_text(content.model_dump_json(), encoding="utf-8")
