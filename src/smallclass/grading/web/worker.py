"""Refit and plan in a background thread while a person marks."""

import logging
import threading

from smallclass.errors import SmallclassError
from smallclass.grading.loop.planner import Plan, Predictor, plan_round
from smallclass.grading.store.project import Project

_POLL_SECONDS = 0.15
_logger = logging.getLogger(__name__)


class PlanningWorker:
    """Polls the project's version, so it also sees marks that other processes store."""

    def __init__(self, project: Project, predictor: Predictor) -> None:
        self._project, self._predictor = project, predictor
        self._planned_version: tuple[int, ...] = ()
        self._stopped = threading.Event()
        self.plan = Plan("learning")
        self.error = ""

    @property
    def is_stale(self) -> bool:
        return self._project.get_version() != self._planned_version

    def start(self) -> None:
        # A daemon, so that Ctrl+C need not wait for a refit. Its writes are transactions.
        threading.Thread(target=self._run, name="planner", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.wait(_POLL_SECONDS):
            try:
                version = self._project.get_version()
            except SmallclassError as error:
                self.error = str(error)
                continue
            if version != self._planned_version:
                self._update_plan()
                self._planned_version = version

    def _update_plan(self) -> None:
        try:
            self.plan, self.error = plan_round(self._project, self._predictor), ""
        except Exception as error:
            # Marking by hand must stay possible when an encoder or a grader is unavailable.
            is_expected = isinstance(error, SmallclassError | OSError)
            if not is_expected:
                _logger.exception("Refitting failed")
            self.plan = Plan("manual")
            self.error = str(error) if is_expected else "Refitting failed. See the terminal."
