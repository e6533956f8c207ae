"""What all endpoint classes share: settings, models, the queue and the gRPC server."""

import threading
from contextlib import AsyncExitStack
from functools import cached_property

import bentoml

from smallclass.encoding import get_thread_count
from smallclass.errors import TooLargeError
from smallclass.serving.bentoml_adapter.api_method import list_endpoints
from smallclass.serving.metrics import QUEUE, remove_dead_worker_gauges
from smallclass.serving.runtime.batcher import Batcher
from smallclass.serving.runtime.model_repository import ModelRepository
from smallclass.serving.settings import Settings
from smallclass.serving.startup import check_start
from smallclass.serving.transport.authentication import is_dependency
from smallclass.serving.transport.grpc_server import GrpcServer
from smallclass.serving.transport.limits import RequestQueue


class Endpoints:
    """Inherit its subclasses in a `@bentoml.service`. It defines no `__init__`."""

    @cached_property
    def settings(self) -> Settings:
        return Settings.read()

    @cached_property
    def stored_models(self) -> ModelRepository:
        return ModelRepository(self.settings.models)

    @cached_property
    def request_queue(self) -> RequestQueue:
        return RequestQueue(self.settings)

    @cached_property
    def batcher(self) -> Batcher:
        return Batcher(max(1, get_thread_count() // self.settings.workers))

    def check_count(self, count: int, item_name: str) -> None:
        """Refuse a request with more texts than SMALLCLASS_MAX_ANSWERS."""
        if count > self.settings.max_answers:
            raise TooLargeError(
                f"The request has {count:,} {item_name} and the limit is "
                f"{self.settings.max_answers:,}. Send it in parts."
            )

    @bentoml.on_deployment
    def check_smallclass() -> None:
        check_start()

    @bentoml.on_startup
    async def start_smallclass(self) -> None:
        remove_dead_worker_gauges()
        for endpoint in list_endpoints(type(self)):
            QUEUE.labels(endpoint.name).set(0)
        self._smallclass_resources = resources = AsyncExitStack()
        resources.callback(self.batcher.close)
        if seconds := self.settings.reload_seconds:
            stopped = threading.Event()
            watch = self.stored_models.watch
            threading.Thread(target=watch, args=(seconds, stopped), daemon=True).start()
            resources.callback(stopped.set)
        if not is_dependency():
            server = GrpcServer(self, list_endpoints(type(self)), self.settings)
            await server.start()
            resources.push_async_callback(server.stop)

    # Hooks run in the order of their names, and calls must end before others close what they use.
    @bentoml.on_shutdown
    async def _drain_smallclass(self) -> None:
        await self._smallclass_resources.aclose()
