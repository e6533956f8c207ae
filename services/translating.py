"""Translate answers, then mark them: `bentoml serve services.translating:classifier`."""

from services.image import image
from smallclass.serving.service import service
from smallclass.serving.translation import TranslatingEndpoints


class TranslatingClassifier(TranslatingEndpoints):
    """Marks short answers with a model that was trained in another language."""


classifier = service(TranslatingClassifier, "smallclass-translating", image)
