"""POST /rank and smallclass.v1.Ranker."""

import threading
from functools import partial
from pathlib import Path
from typing import Any

import bentoml
from cachetools import LRUCache, cached
from pydantic import Field
from pydantic_settings import BaseSettings

from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.specs import build_plugin
from smallclass.errors import (
    NotFoundError,
    SmallclassError,
    format_names,
    translate_validation_errors,
)
from smallclass.progress import Progress, ignore_progress
from smallclass.ranking.agents.finetuned import TASK, TrainedAgent, load_trained_agent
from smallclass.ranking.agents.masked_lm import get_masked_model
from smallclass.ranking.data.candidate_source import CandidateSource, get_bundled_source
from smallclass.ranking.data.candidates import TooFewSentencesError
from smallclass.ranking.data.corpus import Corpus
from smallclass.ranking.data.generated import generate_sentences
from smallclass.ranking.linguistics.pair import Pair
from smallclass.ranking.options import DEFAULT_ENCODER, SheetOptions
from smallclass.ranking.ranker import Ranker, SentenceGenerator
from smallclass.ranking.schema import Ranking
from smallclass.serving.base import Endpoints
from smallclass.serving.bentoml_adapter.api_method import endpoint
from smallclass.serving.runtime.bounded_executor import BoundedExecutor
from smallclass.serving.runtime.model_pool import ModelPool
from smallclass.serving.settings import GenerationSettings, Settings
from smallclass.serving.startup import abort_start_on_error

MAX_ENCODER_RUNS = 20_000
"""Per pair, for a format-1 agent."""
_CACHED_GENERATIONS = 128


class RankSettings(BaseSettings):
    """docs/ranking.md describes each."""

    model_config = Settings.model_config | {"env_prefix": "SMALLCLASS_RANK_"}

    corpus: Path | None = None
    column: str | None = None
    encoder: str = DEFAULT_ENCODER
    pairs: str = ""


class RankRequest(SheetOptions):
    words: list[str] = Field(min_length=2, max_length=2, examples=[["little", "small"]])
    sentences: list[str] = Field(
        [], fail_fast=True, description="The candidates; by default the service's corpus."
    )
    questions: list[str] = Field([], fail_fast=True, description="Sentences for the agent's quiz.")
    model: str | None = Field(None, description="A trained agent, in place of the default one.")
    generator: str | None = Field(
        None, description="One of the service's generators, which then writes sentences."
    )


class RankResponse(Ranking):
    def model_dump(self, **options: Any) -> dict[str, Any]:
        fields = super().model_dump(**options)
        if options.get("context") == "grpc":
            # A protobuf map cannot hold lists.
            for ranking in (fields, *fields["also"]):
                examples = ranking["examples"].items()
                ranking["examples"] = {word: {"items": items} for word, items in examples}
        return fields


class _RankHandler:
    """Loads the encoder on first use, so a service that only classifies never downloads it."""

    def __init__(self) -> None:
        with translate_validation_errors("The service's settings (SMALLCLASS_RANK_<NAME>)"):
            self._settings = settings = RankSettings()
        self._source = settings.corpus and CandidateSource(Corpus(settings.corpus, settings.column))
        self.generation_settings = GenerationSettings.read()
        self._generators = {
            name: build_plugin("generator", spec)
            for name, spec in self.generation_settings.generators.items()
        }
        # Cached, so that a request with `reject` gets the same candidates as the one before it.
        self._generated: LRUCache[object, list[str]] = LRUCache(_CACHED_GENERATIONS)
        self._generated_lock, self._loading_lock = threading.Lock(), threading.Lock()
        for pair in map(Pair.parse, filter(str.strip, settings.pairs.split(","))):
            self.rank(RankRequest(words=[word.typed for word in pair.words]))

    def rank(
        self,
        request: RankRequest,
        progress: Progress = ignore_progress,
        *,
        agent: TrainedAgent | None = None,
    ) -> RankResponse:
        Pair(*request.words)  # invalid words are refused before any download
        generate = self._build_sentence_generator(request.generator, progress)
        if not (agent and agent.masked_model):
            with self._loading_lock:
                get_masked_model(self._settings.encoder)
        ranker = Ranker(
            self._source or get_bundled_source(),
            self._settings.encoder,
            trained_agent=agent,
            generate_sentences=generate,
            always_generates=True,
            max_encoder_runs=MAX_ENCODER_RUNS,
        )
        texts = request.sentences or None, request.questions or None
        try:
            return RankResponse(**dict(ranker.rank(request.words, request, *texts)))
        except TooFewSentencesError as error:
            names = format_names(self._generators)
            raise SmallclassError(
                f"{error} Send them as `sentences`, or set `generator` to one of the service's "
                f"SMALLCLASS_GENERATORS: {names}."
            ) from None

    def _build_sentence_generator(
        self, name: str | None, progress: Progress
    ) -> SentenceGenerator | None:
        if name is None:
            return None
        if name not in self._generators:
            raise NotFoundError("generator named", name, self._generators)
        max_calls = self.generation_settings.max_calls
        client = GeneratorClient(self._generators[name], max_calls, progress=progress)
        return cached(
            self._generated,
            lambda pair, options: (name, str(pair), options),
            self._generated_lock,
        )(partial(generate_sentences, client))


class RankEndpoints(Endpoints):
    @bentoml.on_deployment
    def check_ranking() -> None:
        """Index and download once, where a failure stops the service."""
        with abort_start_on_error():
            _RankHandler()

    @bentoml.on_startup
    def load_ranking(self) -> None:
        self._rank_handler = handler = _RankHandler()
        self._rank_executor = BoundedExecutor(handler.generation_settings.generator_threads)
        self.agents = ModelPool(self.stored_models, TASK, load_trained_agent)

    @bentoml.on_shutdown
    def stop_ranking(self) -> None:
        self._rank_executor.close()

    @endpoint("smallclass.v1.Ranker.Rank")
    async def rank(self, request: RankRequest) -> RankResponse:
        """Find the sentences that best teach the difference between two near-synonyms."""
        self.check_count(len(request.sentences) + len(request.questions), "texts")
        agent = self.agents.get(request.model) if request.model else None
        handle = partial(self._rank_handler.rank, agent=agent)
        if request.generator or request.also:
            # These take seconds to minutes, and must not block the batcher's threads.
            return await self._rank_executor.run(partial(handle, request))
        (response,) = await self.batcher.map(handle, [request])
        return response
