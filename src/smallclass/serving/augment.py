"""POST /augment and smallclass.v1.Augmenter."""

from functools import partial

import bentoml
from pydantic import BaseModel, ConfigDict, Field

from smallclass.augmentation.base import ALL_SOURCES, build_augmenter
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.generator import Generator
from smallclass.augmentation.specs import Spec, build_plugin
from smallclass.classification.data.dataset import read_dataset
from smallclass.classification.workflows.augment import augment_dataset
from smallclass.classification.workflows.config import AugmentJob
from smallclass.errors import NotFoundError, SmallclassError, TooLargeError, format_names
from smallclass.progress import Progress
from smallclass.serving.base import Endpoints
from smallclass.serving.bentoml_adapter.api_method import endpoint
from smallclass.serving.runtime.bounded_executor import BoundedExecutor
from smallclass.serving.settings import GenerationSettings
from smallclass.serving.startup import abort_start_on_error
from smallclass.tables import Table
from smallclass.tables.table import normalize_header

_LOCAL_METHODS = ("dropout", "fragments", "join", "restate", "self", "typos")
_GENERATOR_METHODS = (
    "llm:zero_shot",
    "llm:paraphrase",
    "llm:five_shot",
    "llm:chain_of_thought",
    "llm:varied",
)
_RESERVED = {"", "text", "question", "question_text", "reference", "picked"}
_MAX_CHARACTERS = 500_000
_MAX_REPLY_CHARACTERS = 8_000_000
_MAX_REPLY_ROWS = 50_000
_MAX_CRITERIA = 30


class MarkedAnswer(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    text: str = Field(max_length=10_000)
    labels: dict[str, str] = Field(min_length=1, description='By criterion, as in {"label": "2"}.')
    id: str | None = Field(None, max_length=1000, description="Comes back with its new rows.")


class AugmentRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    answers: list[MarkedAnswer] = Field(min_length=1, fail_fast=True)
    methods: list[str] = Field(min_length=1, max_length=5, description="Augmenters, by name.")
    generator: str | None = Field(None, description="Needed where the service has several.")
    question_text: str = Field("", max_length=5000)
    describe: dict[str, str] = Field({}, max_length=150, description="What each label means.")
    protect: list[str] = Field([], max_length=200, description="Phrases to leave as they are.")
    seed: int = Field(0, ge=0, lt=2**32)


class SyntheticRow(BaseModel):
    text: str
    labels: dict[str, str]
    source: int | None = Field(None, description="Its source's position among the answers.")
    source_id: str | None = None
    also_from: list[int]
    method: str
    stage: str


class AnswerNote(BaseModel):
    source: int | None = None
    kind: str = Field(description="Why the answer was left out, or gave no row.")


class AugmentResponse(BaseModel):
    rows: list[SyntheticRow] = Field(description="The new rows only.")
    notes: list[AnswerNote]


class AugmenterAllowlist:
    """All that a caller may use. A request's names are only ever looked up here."""

    def __init__(self) -> None:
        self.settings = settings = GenerationSettings.read()
        self.generators: dict[str, Generator] = {
            name: build_plugin("generator", spec) for name, spec in settings.generators.items()
        }
        built_in = [*_LOCAL_METHODS, *_GENERATOR_METHODS * bool(self.generators)]
        self.methods: dict[str, Spec] = {name: name for name in built_in}
        self.methods |= settings.augmenters
        for spec in settings.augmenters.values():
            build_augmenter(spec)

    def get_generator(self, name: str | None) -> Generator | None:
        if name is not None and name not in self.generators:
            raise NotFoundError("generator named", name, self.generators)
        if name is None and len(self.generators) > 1:
            raise SmallclassError(f"Say which generator to use: {format_names(self.generators)}.")
        return next(
            (generator for key, generator in self.generators.items() if name in (None, key)), None
        )


class AugmentEndpoints(Endpoints):
    @bentoml.on_deployment
    def check_augmenters() -> None:
        with abort_start_on_error():
            AugmenterAllowlist()

    @bentoml.on_startup
    def start_augmenting(self) -> None:
        self._allowlist = AugmenterAllowlist()
        self._local_executor = BoundedExecutor(1)
        self._generator_executor = BoundedExecutor(self._allowlist.settings.generator_threads)

    @bentoml.on_shutdown
    def stop_augmenting(self) -> None:
        self._local_executor.close()
        self._generator_executor.close()

    @endpoint("smallclass.v1.Augmenter.Augment")
    async def augment(self, request: AugmentRequest) -> AugmentResponse:
        """Make synthetic answers from one question's marked ones."""
        allowlist, max_answers = self._allowlist, self._allowlist.settings.max_augment_answers
        texts = [*(a.text for a in request.answers), *request.protect, *request.describe.values()]
        if len(request.answers) > max_answers or sum(map(len, texts)) > _MAX_CHARACTERS:
            raise TooLargeError(
                f"A request may have {max_answers:,} answers and {_MAX_CHARACTERS:,} characters."
            )
        for name in request.methods:
            if name not in allowlist.methods:
                raise NotFoundError("method named", name, allowlist.methods)
        is_local = set(request.methods) <= set(_LOCAL_METHODS) and not request.generator
        generator = None if is_local else allowlist.get_generator(request.generator)
        executor = self._local_executor if is_local else self._generator_executor
        return await executor.run(partial(_augment_request, allowlist, generator, request))


def _augment_request(
    allowlist: AugmenterAllowlist,
    generator: Generator | None,
    request: AugmentRequest,
    progress: Progress,
) -> AugmentResponse:
    criteria = list(dict.fromkeys(name for answer in request.answers for name in answer.labels))
    if len(criteria) > _MAX_CRITERIA or _RESERVED & set(map(normalize_header, criteria)):
        raise SmallclassError(
            f"Give at most {_MAX_CRITERIA} criteria, "
            f"and none named {format_names(sorted(_RESERVED))}."
        )
    options = request.model_dump(include={"protect", "seed"}) | {
        "label": criteria,
        "with": [allowlist.methods[name] for name in dict.fromkeys(request.methods)],
        "describe": {"": request.describe},
        "questions": {"": {"text": request.question_text}},
    }
    job = AugmentJob.validate_options(options, "The request")
    records = ({"text": answer.text, **answer.labels} for answer in request.answers)
    dataset = read_dataset(Table.from_records(records, "The request"), job, job.questions)
    # Nothing that a caller sends is kept on disk.
    client = GeneratorClient(generator, allowlist.settings.max_calls, progress=progress)
    (augmented_rows,), indices = augment_dataset(job, dataset, client), dataset.questions[0].rows
    if (
        len(augmented_rows) > _MAX_REPLY_ROWS
        or sum(len(row.text) for row in augmented_rows) > _MAX_REPLY_CHARACTERS
    ):
        raise TooLargeError(
            f"The reply would have {len(augmented_rows):,} rows. Send fewer answers."
        )
    rows = [
        SyntheticRow(
            text=row.text,
            labels=dict(row.labels),
            source=None if row.source is None else indices[row.source],
            source_id=None if row.source is None else request.answers[indices[row.source]].id,
            also_from=[indices[index] for index in row.also if index != ALL_SOURCES],
            method=row.method,
            stage=row.stage or "generate",
        )
        for row in augmented_rows
        if row.method
    ]
    notes = [AnswerNote(source=note.row and note.row - 1, kind=note.kind) for note in dataset.notes]
    return AugmentResponse(rows=rows, notes=notes)
