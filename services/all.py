"""All endpoints in one service: `bentoml serve services.all:everything`."""

from services.image import image
from smallclass.serving.all_endpoints import AllEndpoints
from smallclass.serving.service import service


class Everything(AllEndpoints):
    """Marks answers, ranks example sentences, augments training rows and scores quiz logs."""


everything = service(Everything, "smallclass", image)
