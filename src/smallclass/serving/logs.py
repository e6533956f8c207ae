"""POST /predict_score and smallclass.v1.ScorePredictor."""

import bentoml
from pydantic import BaseModel, ConfigDict, Field

from smallclass.logs.config import Dates, EventColumns
from smallclass.logs.data.attempt import Attempt
from smallclass.logs.data.events import read_log
from smallclass.logs.model import ScoreModel
from smallclass.logs.schema import Event, Prediction
from smallclass.logs.serialization import TASK
from smallclass.serving.base import Endpoints
from smallclass.serving.bentoml_adapter.api_method import endpoint
from smallclass.serving.runtime.model_pool import ModelPool
from smallclass.tables import Table


class PredictScoreRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    events: list[Event] = Field(min_length=1, fail_fast=True)
    model: str | None = Field(None, description="Needed where the service has several.")
    finished: bool | None = Field(None, description="By default, the request's events decide.")
    dates: Dates | None = Field(None, description=EventColumns.model_fields["dates"].description)


class PredictScoreResponse(BaseModel):
    model: str
    version: str
    results: list[Prediction]


def _read_attempts(request: PredictScoreRequest) -> list[Attempt]:
    table = Table.from_records(map(vars, request.events), "The request's events")
    return read_log(table, EventColumns(dates=request.dates, time_unit="seconds")).attempts


class LogsEndpoints(Endpoints):
    @bentoml.on_startup
    def load_score_models(self) -> None:
        self.score_models = ModelPool(self.stored_models, TASK, ScoreModel)

    @endpoint("smallclass.v1.ScorePredictor.PredictScore")
    async def predict_score(self, request: PredictScoreRequest) -> PredictScoreResponse:
        """Predict the final score of each attempt that the events belong to."""
        self.check_count(len({event.attempt for event in request.events}), "attempts")
        model = self.score_models.get(request.model)
        (attempts,) = await self.batcher.map(_read_attempts, [request])
        batches = list(model.build_batches(attempts, request.finished))
        predicted = await self.batcher.map(model.predict_batch, batches)
        results = [result for batch in predicted for result in batch]
        return PredictScoreResponse(model=model.name, version=model.version, results=results)
