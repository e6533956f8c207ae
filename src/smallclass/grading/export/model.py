"""Train an ordinary model on the marks that people gave in a project."""

from pathlib import Path

from smallclass.classification.training.train import train
from smallclass.grading.store.project import Project
from smallclass.grading.store.state import ProjectState
from smallclass.progress import Progress, ignore_progress
from smallclass.store.manifest import compute_digest

MODEL_DIRECTORY_NAME = "model"
_DIGEST_NAME = "model.digest"


def build_training_records(state: ProjectState) -> list[dict[str, str]]:
    """A row for each answer. Automatic marks are left blank, so they are never evidence."""
    records = []
    for source in state.index.sources:
        for answer in source.answers:
            if question := state.questions.get(state.index.get_card(answer).question):
                mark = state.get_answer_mark(answer)
                records.append(
                    {
                        "question": question.name,
                        "question_text": question.settings.wording,
                        "reference": question.settings.reference,
                        "text": answer.text,
                        "label": mark.label if mark and mark.source in ("person", "file") else "",
                    }
                )
    return records


def save_project_model(project: Project, progress: Progress = ignore_progress) -> Path:
    """Write the model into the project, unless the one there has learned from the same marks."""
    state = project.load_state()
    settings, records = state.settings, build_training_records(state)
    options = settings.model_dump(
        include={"agreement", "preset", "encoder", "entailment", "seed", "tolerance"}
    )
    # A model has one scale. Where the questions' scales differ, it infers each from the marks.
    scales = {question.settings.scale or settings.scale for question in state.questions.values()}
    options["scale"] = scales.pop() if len(scales) == 1 else None
    model_directory, digest_path = (
        project.directory / n for n in (MODEL_DIRECTORY_NAME, _DIGEST_NAME)
    )
    digest = compute_digest([records, options])
    if not (
        model_directory.is_dir() and digest_path.is_file() and digest_path.read_text() == digest
    ):
        train(records, model_directory, progress=progress, **options)
        digest_path.write_text(digest)
    return model_directory
