"""The service's second grader. Only the operator can enable it, and it never fails a request."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Self

from prometheus_client import Counter

from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.specs import build_plugin
from smallclass.classification.inference.cascade import Cascade, add_reason
from smallclass.classification.inference.model import Model
from smallclass.classification.schema import Answer, Result
from smallclass.errors import SmallclassError
from smallclass.graders.base import build_grader
from smallclass.graders.column import ColumnGrader
from smallclass.progress import Progress
from smallclass.serving.errors import logger
from smallclass.serving.runtime.bounded_executor import BoundedExecutor
from smallclass.serving.settings import GenerationSettings

CALLS = Counter("smallclass_grader_calls", "Completed calls to the grader.", ["model"])
TOKENS = Counter("smallclass_grader_tokens", "The grader's tokens.", ["model", "direction"])
ANSWERS = Counter(
    "smallclass_grader_answers", "Held answers that were due to the grader.", ["model", "outcome"]
)


class ServiceGrader:
    def __init__(self, settings: GenerationSettings) -> None:
        assert settings.grader is not None
        self._settings = settings
        self._grader = build_grader(settings.grader)
        if isinstance(self._grader, ColumnGrader):
            raise SmallclassError("SMALLCLASS_GRADER cannot be `column`: a request has no columns.")
        self._generator = build_plugin("generator", settings.grader_generator)
        self._executor = BoundedExecutor(settings.grader_threads)

    @classmethod
    def from_environment(cls) -> Self | None:
        settings = GenerationSettings.read()
        return cls(settings) if settings.grader else None

    def close(self) -> None:
        self._executor.close()

    def load_cascade(self, model: Model) -> Cascade | None:
        """None, with the cause in the log, if `model` cannot use the grader."""
        directory = self._settings.grader_examples
        examples = directory / f"{model.name}.grader.json" if directory else None
        try:
            return Cascade.load(model, self._grader, GeneratorClient(self._generator), examples)
        except SmallclassError as error:
            logger.error("Serving %s without the grader. %s", model.name, error)
            return None

    async def refine(
        self, cascade: Cascade, answers: Sequence[Answer], results: Sequence[Result]
    ) -> list[Result]:
        """Answers past the cap on calls, or past the timeout, come back held."""
        rows = cascade.select_rows(answers, results)
        submitted_rows, graded = rows[: self._settings.max_calls], {}
        if submitted_rows:
            selection = (
                [answers[row] for row in submitted_rows],
                [results[row] for row in submitted_rows],
            )
            try:
                async with asyncio.timeout(self._settings.grader_seconds):
                    refined = await self._executor.run(partial(self._grade, cascade, *selection))
                graded = dict(zip(submitted_rows, refined, strict=True))
            except Exception as error:
                # A provider's message may quote the prompt, so only the type is logged.
                logger.error("The grader failed with %s.", type(error).__name__)
        output = list(results)
        for row in rows:
            output[row] = graded.get(row) or add_reason(results[row], "grader_unavailable")
            outcome = "graded" if output[row].stage == "grader" else "unavailable"
            ANSWERS.labels(cascade.model.name, outcome).inc()
        return output

    def _grade(
        self, cascade: Cascade, answers: list[Answer], results: list[Result], progress: Progress
    ) -> list[Result]:
        client = GeneratorClient(self._generator, self._settings.max_calls, progress=progress)
        try:
            return cascade.refine(answers, results, client)
        finally:
            CALLS.labels(cascade.model.name).inc(client.calls)
            TOKENS.labels(cascade.model.name, "input").inc(client.input_tokens)
            TOKENS.labels(cascade.model.name, "output").inc(client.output_tokens)
