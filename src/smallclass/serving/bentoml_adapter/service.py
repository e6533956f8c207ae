"""A subclass of BentoML's Service, with other middleware and another OpenAPI document."""

import os
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

import bentoml
from bentoml._internal.configuration.containers import BentoMLContainer
from bentoml._internal.server.http.instruments import RunnerTrafficMetricsMiddleware
from bentoml._internal.server.http.traffic import TimeoutMiddleware
from bentoml._internal.utils.analytics.usage_stats import do_not_track
from bentoml.images import Image
from opentelemetry.instrumentation.asgi import OpenTelemetryMiddleware
from starlette.middleware import Middleware
from starlette.responses import HTMLResponse
from starlette.routing import Route

from smallclass.serving.bentoml_adapter.api_method import list_endpoints
from smallclass.serving.bentoml_adapter.headers import limit_header_size
from smallclass.serving.bentoml_adapter.http import AuthenticationMiddleware, DispatchMiddleware
from smallclass.serving.bentoml_adapter.openapi import PAGE, build_openapi_spec

# `bentoml serve` has read its tracking switch before it imports a service, and so before
# smallclass turned tracking off.
do_not_track.cache_clear()

_REPLACED: Any = (
    TimeoutMiddleware,  # retains a timer per request until the timeout expires
    RunnerTrafficMetricsMiddleware,  # makes a label of any path that a caller sends
)


class _Service(bentoml.Service):  # type: ignore[type-arg]
    @property
    def openapi_spec(self) -> Any:
        return build_openapi_spec(
            super().openapi_spec, list_endpoints(self.inner), self.inner.__doc__
        )

    def inject_config(self) -> None:
        super().inject_config()
        # With this variable, BentoML does not replace a worker that has died.
        os.environ.pop("BENTOML_CONTAINERIZED", None)
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            BentoMLContainer.prometheus_multiproc_dir.set(_get_metrics_directory().name)

    def to_asgi(self, is_main: bool = True) -> Any:
        limit_header_size()
        app: Any = super().to_asgi(is_main)
        traced = BentoMLContainer.tracing.sample_rate.get()
        dropped = _REPLACED if traced else (*_REPLACED, OpenTelemetryMiddleware)
        *outer, context = [layer for layer in app.user_middleware if layer.cls not in dropped]
        dispatcher = Middleware(DispatchMiddleware, list_endpoints(self.inner))
        app.user_middleware = [*outer, Middleware(AuthenticationMiddleware), dispatcher, context]
        app.routes.insert(0, Route("/", lambda request: HTMLResponse(PAGE)))
        return app


@cache
def _get_metrics_directory() -> TemporaryDirectory[str]:
    """BentoML's own is shared by all of a user's services, and each one that starts empties it."""
    return TemporaryDirectory(prefix="smallclass-metrics-")


def create_service(endpoints: type, name: str, image: Image | None, config: Any) -> Any:
    service = _Service(name=name, inner=endpoints, image=image, config=config)
    # Workers import the service from the module that defines it, not from this one.
    service._caller_module = endpoints.__module__
    return service
