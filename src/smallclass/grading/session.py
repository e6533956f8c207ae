"""Open or start a project from the options of `smallclass grade`."""

from smallclass.graders.config import GraderOptions
from smallclass.grading.config import GradeOptions, Layout
from smallclass.grading.data.cards import CardIndex
from smallclass.grading.data.sources import read_sources
from smallclass.grading.loop.encodings import CACHE_NAME
from smallclass.grading.loop.opinions import SecondGrader
from smallclass.grading.loop.predictor import ModelPredictor
from smallclass.grading.store.database import DATABASE_NAME
from smallclass.grading.store.project import Project


def build_predictor(project: Project, options: GraderOptions) -> ModelPredictor:
    """A grader is never stored with the project, so only a command that names one contacts it."""
    grader = None if options.grader is None else SecondGrader(project, options)
    if grader:
        grader.check_input(project.load_state())
    return ModelPredictor(grader, project.directory / CACHE_NAME)


def open_project(options: GradeOptions) -> tuple[Project, list[str]]:
    """Add the options' files and settings to the project. Returns it, and messages for the user."""
    paths = [options.file, *options.more]
    named_columns = options.layout.model_dump(exclude_defaults=True)
    stored_sources = []
    if (options.project / DATABASE_NAME).is_file():
        stored_sources = list(Project.create(options.project).load_index().sources)
    stored_layout = stored_sources[0].layout if stored_sources and not options.replace else Layout()
    layout = stored_layout.model_copy(update=named_columns)
    sources, remarks = read_sources(paths, layout, options.encoding)
    if not stored_sources:
        # Validates the input first, so that a mistake leaves no empty project behind.
        CardIndex(sources, options, {})
    project = Project.create(options.project)
    messages = project.configure(
        options.changed_settings,
        layout=None if layout == stored_layout else layout,
        new_sources=sources,
        replace=options.replace,
    )
    if not stored_sources:
        index = project.load_index()
        answer_count = sum(card.count for card in index.cards.values())
        messages = [
            *remarks,
            f"Read {answer_count:,} answers to {len(index.questions):,} "
            f"question{'s' * (len(index.questions) != 1)} ({len(index.cards):,} different).",
        ]
    return project, messages
