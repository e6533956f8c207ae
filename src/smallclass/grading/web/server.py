"""Serve the marking page on 127.0.0.1."""

import secrets
import socket
from importlib.resources import files
from pathlib import PurePath

import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from smallclass.errors import SmallclassError
from smallclass.grading.loop.planner import Predictor
from smallclass.grading.store.project import Project
from smallclass.grading.web.api import GradingApi
from smallclass.grading.web.security import LocalAccessMiddleware
from smallclass.grading.web.worker import PlanningWorker

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
"""Explicit, since `mimetypes` reads the Windows registry, which often has .js as text/plain."""


class GradingServer:
    """Listens from construction, so `url` can be opened at once. `port` 0 takes a free port."""

    def __init__(self, project: Project, predictor: Predictor, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise SmallclassError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            ) from None
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        # A browser never sends the fragment, so the token stays out of requests and logs.
        self.url = f"http://127.0.0.1:{port}/#token={token}"
        self._worker = PlanningWorker(project, predictor)
        routes = [*GradingApi(project, self._worker).build_routes(), *_build_static_routes()]
        app = LocalAccessMiddleware(Starlette(routes=routes), port, token)
        config = uvicorn.Config(
            app, loop="asyncio", ws="none", lifespan="off", log_level="warning", access_log=False
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until `stop` is called or the process is interrupted."""
        self._worker.start()
        try:
            self._server.run([self._socket])
        finally:
            self._worker.stop()

    def stop(self) -> None:
        self._server.should_exit = True


def _build_static_routes() -> list[Route]:
    return [
        Route(
            "/" + file.name.removesuffix("index.html"),
            Response(file.read_bytes(), media_type=media_type),
            methods=["GET"],
        )
        for file in files(__package__).joinpath("static").iterdir()
        if (media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix))
    ]
