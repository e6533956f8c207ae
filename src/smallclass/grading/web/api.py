"""The page's HTTP API. Each handler takes a validated JSON body and runs in a worker thread."""

import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from smallclass.errors import NotFoundError, SmallclassError, translate_validation_errors
from smallclass.grading.config import GradebookFormat, Layout, QuestionSettings, Settings
from smallclass.grading.export.gradebook import build_gradebook
from smallclass.grading.export.model import save_project_model
from smallclass.grading.store.project import Project
from smallclass.grading.store.state import Decision, ProjectState
from smallclass.grading.web import views
from smallclass.grading.web.views import Json
from smallclass.grading.web.worker import PlanningWorker
from smallclass.job import Options
from smallclass.tables import write_table


class SetupRequest(Options):
    settings: Settings = Settings()
    questions: dict[str, QuestionSettings] = {}
    layout: Layout | None = None


class QueueRequest(Options):
    question: str


class CardsRequest(QueueRequest):
    source: Literal["", "person", "model", "unmarked"] = ""
    label: str | None = None
    search: str = ""
    page: int = Field(0, ge=0)


class DecisionRequest(Options):
    cards: list[str] = Field(min_length=1)
    label: str | None = Field(None, pattern=r"\S", max_length=200)
    comment: str | None = Field(None, max_length=10_000)


class GradebookRequest(Options):
    format: GradebookFormat


class GradingApi:
    def __init__(self, project: Project, worker: PlanningWorker) -> None:
        self._project, self._worker = project, worker

    def build_routes(self) -> list[Route]:
        handlers: dict[str, tuple[type[Options], Callable[[Any], Json | Response]]] = {
            "status": (Options, self._get_status),
            "setup": (Options, lambda _: views.describe_setup(self._project.load_state())),
            "configure": (SetupRequest, self._configure),
            "queue": (QueueRequest, self._get_queue),
            "cards": (CardsRequest, self._list_cards),
            "decide": (DecisionRequest, self._record_decision),
            "undo": (Options, self._undo_action),
            "results": (Options, lambda _: views.describe_results(self._project.load_state())),
            "gradebook": (GradebookRequest, self._export_gradebook),
            "model": (
                Options,
                lambda _: {"path": str(save_project_model(self._project).resolve())},
            ),
        }
        # POST throughout, which keeps questions and searches out of URLs.
        return [
            Route(f"/api/{name}", _build_endpoint(*handler), methods=["POST"])
            for name, handler in handlers.items()
        ]

    def _get_status(self, _: Options) -> Json:
        # Read first: a plan that arrives in between is then newer than the flag, never older.
        worker_status = {"planning": self._worker.is_stale, "warning": self._worker.error}
        return views.describe_status(self._project.load_state(), self._worker.plan) | worker_status

    def _configure(self, request: SetupRequest) -> Json:
        changes = request.model_dump(exclude_unset=True)
        self._project.configure(
            changes.get("settings", {}), changes.get("questions"), request.layout
        )
        return {}

    def _get_queue(self, request: QueueRequest) -> Json:
        return views.describe_queue(self._load_state(request), self._worker.plan, request.question)

    def _list_cards(self, request: CardsRequest) -> Json:
        return views.describe_cards(self._load_state(request), **request.model_dump())

    def _record_decision(self, request: DecisionRequest) -> Json:
        cards = self._project.load_index().cards
        if not cards.keys() >= set(request.cards):
            raise SmallclassError("The project's answers have changed. Reload the page.")
        decisions = [Decision(cards[i], request.label, request.comment) for i in request.cards]
        self._project.record_decisions(decisions, "page")
        return {}

    def _undo_action(self, _: Options) -> Json:
        cards = self._project.undo_last_action()
        state = self._project.load_state()
        return {"cards": [views.describe_card(state, card) for card in cards]}

    def _export_gradebook(self, request: GradebookRequest) -> Response:
        table = build_gradebook(self._project.load_state(), request.format)
        with tempfile.TemporaryDirectory(dir=self._project.directory) as directory:
            write_table(table, path := Path(directory, "gradebook.csv"))
            return Response(path.read_bytes(), media_type="text/csv")

    def _load_state(self, request: QueueRequest) -> ProjectState:
        state = self._project.load_state()
        if request.question not in state.questions:
            raise NotFoundError("question named", request.question, state.questions)
        return state


def _build_endpoint(
    request_type: type[Options], handler: Callable[[Any], Json | Response]
) -> Callable[[Request], Awaitable[Response]]:
    async def handle_request(request: Request) -> Response:
        try:
            with translate_validation_errors("The request"):
                body = request_type.model_validate_json(await request.body())
            result = await run_in_threadpool(handler, body)
        except (SmallclassError, OSError) as error:
            return JSONResponse({"error": str(error)}, 400)
        return result if isinstance(result, Response) else JSONResponse(result)

    return handle_request
