"""The service that `smallclass serve` runs: all endpoints in one."""

from smallclass.serving.augment import AugmentEndpoints
from smallclass.serving.classify import ClassifyEndpoints
from smallclass.serving.logs import LogsEndpoints
from smallclass.serving.rank import RankEndpoints
from smallclass.serving.service import service


class AllEndpoints(ClassifyEndpoints, RankEndpoints, AugmentEndpoints, LogsEndpoints):
    """Marks short answers, ranks example sentences, augments rows and predicts quiz scores."""


all_endpoints_service = service(AllEndpoints, "smallclass")
