"""POST /classify and smallclass.v1.Classifier for a model that marks translations."""

from functools import partial

import bentoml

from smallclass.augmentation.config import Language, TranslationOptions
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.specs import build_plugin
from smallclass.augmentation.translation import Translation
from smallclass.augmentation.translators import Passage
from smallclass.progress import Progress
from smallclass.serving.bentoml_adapter.api_method import endpoint, list_endpoints
from smallclass.serving.classify import ClassifyEndpoints, ClassifyRequest, ClassifyResponse
from smallclass.serving.runtime.bounded_executor import BoundedExecutor
from smallclass.serving.settings import GenerationSettings
from smallclass.serving.startup import abort_start_on_error
from smallclass.text.words import is_blank

_classify = next(
    item.handler for item in list_endpoints(ClassifyEndpoints) if item.name == "classify"
)


class _Options(TranslationOptions):
    language: Language
    to: Language


class _RequestTranslator:
    def __init__(self) -> None:
        self.settings = GenerationSettings.read()
        options = _Options.validate_options(self.settings.translation, "SMALLCLASS_TRANSLATION")
        self._translation = Translation(options, options.language, options.to)
        self._generator = build_plugin("generator", options.generator)

    def translate(self, request: ClassifyRequest, progress: Progress) -> list[str | None]:
        passages = [Passage(answer.text) for answer in request.answers if not is_blank(answer.text)]
        client = GeneratorClient(self._generator, self.settings.max_calls, progress=progress)
        translations = iter(self._translation.translate(passages, client))
        return [
            answer.text if is_blank(answer.text) else next(translations)
            for answer in request.answers
        ]


class TranslatingEndpoints(ClassifyEndpoints):
    @bentoml.on_deployment
    def check_translation() -> None:
        with abort_start_on_error():
            _RequestTranslator()

    @bentoml.on_startup
    def start_translating(self) -> None:
        self._translator = _RequestTranslator()
        self._translation_executor = BoundedExecutor(self._translator.settings.generator_threads)

    @bentoml.on_shutdown
    def stop_translating(self) -> None:
        self._translation_executor.close()

    @endpoint("smallclass.v1.Classifier.Classify")
    async def classify(self, request: ClassifyRequest) -> ClassifyResponse:
        """Translate answers and mark them. One that cannot be translated is held for review."""
        self.check_count(len(request.answers), "answers")
        texts = await self._translation_executor.run(partial(self._translator.translate, request))
        for answer, text in zip(request.answers, texts, strict=True):
            answer.text = text or answer.text
        reply = await _classify(self, request)
        assert isinstance(reply, ClassifyResponse)
        for result, text in zip(reply.results, texts, strict=True):
            if text is None:
                result.needs_review = True
                result.reasons = list(dict.fromkeys(["other_language", *result.reasons]))
        return reply
