"""POST /classify and smallclass.v1.Classifier."""

from functools import partial
from itertools import compress
from typing import NamedTuple

import bentoml
from pydantic import BaseModel, ConfigDict, Field

from smallclass.classification.config import Unit
from smallclass.classification.inference.cascade import Cascade
from smallclass.classification.inference.model import TASK, Model, restore_order
from smallclass.classification.schema import Answer, Result
from smallclass.serving.base import Endpoints
from smallclass.serving.bentoml_adapter.api_method import endpoint
from smallclass.serving.review.publisher import LiveReview
from smallclass.serving.runtime.drift import DriftMonitor
from smallclass.serving.runtime.grading import ServiceGrader
from smallclass.serving.runtime.model_pool import ModelPool
from smallclass.serving.startup import abort_start_on_error
from smallclass.store import Manifest, ModelArtifact


class ClassifyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    answers: list[Answer] = Field(min_length=1, fail_fast=True)
    model: str | None = Field(None, description="Needed where the service has several.")
    explain: bool = Field(False, description="Return the words that carried each mark.")
    unit: Unit | None = Field(None, description="By default, what the model was trained for.")
    hold_unknown: bool = Field(
        False, description="Hold an answer to an unknown question, and still mark the others."
    )


class ClassifyResponse(BaseModel):
    model: str
    version: str
    results: list[Result]


class ListModelsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")


class CriterionInfo(BaseModel):
    name: str
    labels: list[str]


class QuestionInfo(BaseModel):
    name: str
    criteria: list[CriterionInfo]


class ModelInfo(BaseModel):
    name: str
    version: str
    task: str
    questions: list[QuestionInfo] = Field(description="Empty unless the task is `classify`.")


class ListModelsResponse(BaseModel):
    models: list[ModelInfo]


class ServedModel(NamedTuple):
    model: Model
    drift: DriftMonitor
    cascade: Cascade | None


def _load_model(grader: ServiceGrader | None, artifact: ModelArtifact) -> ServedModel:
    model = Model(artifact)
    # A version that cannot predict is refused here, before it gets a request.
    model.classify("ready", model.questions[0])
    return ServedModel(model, DriftMonitor(model), grader.load_cascade(model) if grader else None)


def _describe_model(manifest: Manifest, name: str) -> ModelInfo:
    questions = [
        QuestionInfo(
            name=question["name"],
            criteria=[
                CriterionInfo(name=criterion, labels=saved["labels"])
                for criterion, saved in question["criteria"].items()
            ],
        )
        for question in (manifest.content["questions"] if manifest.task == TASK else ())
    ]
    return ModelInfo(name=name, version=manifest.version, task=manifest.task, questions=questions)


class ClassifyEndpoints(Endpoints):
    @bentoml.on_startup
    def load_classifiers(self) -> None:
        self.grader = ServiceGrader.from_environment()
        self.classifiers = ModelPool(self.stored_models, TASK, partial(_load_model, self.grader))

    @bentoml.on_shutdown
    def stop_grader(self) -> None:
        if self.grader:
            self.grader.close()

    @bentoml.on_deployment
    def check_classification_settings() -> None:
        with abort_start_on_error():
            LiveReview.from_environment()
            ServiceGrader.from_environment()

    @bentoml.on_startup
    def start_live_review(self) -> None:
        self.live_review = LiveReview.from_environment()
        if self.live_review:
            self.live_review.start()

    @bentoml.on_shutdown
    def stop_live_review(self) -> None:
        if self.live_review:
            self.live_review.stop()

    @endpoint("smallclass.v1.Classifier.Classify")
    async def classify(self, request: ClassifyRequest) -> ClassifyResponse:
        """Mark answers. One request can hold a whole quiz, and results come back in order."""
        self.check_count(len(request.answers), "answers")
        model, drift, cascade = self.classifiers.get(request.model)
        is_known = [
            not request.hold_unknown or model.has_question(a.question) for a in request.answers
        ]
        answers = list(compress(request.answers, is_known))
        predict = partial(model.predict_batch, explain=request.explain, unit=request.unit)
        batches = model.build_batches(answers)
        results = restore_order(batches, await self.batcher.map(predict, batches))
        drift.observe(answers, results)
        if self.grader and cascade and request.unit != "sentence":
            results = await self.grader.refine(cascade, answers, results)
        if self.live_review:
            await self.live_review.queue(model, answers, results)
        known_results = iter(results)
        results = [
            next(known_results)
            if known
            else Result(id=answer.id, needs_review=True, reasons=["unknown_question"], criteria={})
            for answer, known in zip(request.answers, is_known, strict=True)
        ]
        return ClassifyResponse(model=model.name, version=model.version, results=results)

    @endpoint("smallclass.v1.Classifier.ListModels")
    async def list_models(self, request: ListModelsRequest) -> ListModelsResponse:
        """List the served models, with their versions, questions and labels."""
        manifests = self.stored_models.get_manifests()
        return ListModelsResponse(
            models=[_describe_model(manifests[name], name) for name in sorted(manifests)]
        )
