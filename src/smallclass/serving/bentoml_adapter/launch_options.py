"""Tell a deployment hook how its service is being started.

BentoML passes nothing to these hooks and has no public accessor. Every way to start a service
loads it first and then imports `serve_http`, so wrapping that function on import sees them all.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any

from _bentoml_impl import server
from _bentoml_impl.server import serving
from bentoml._internal.configuration.containers import BentoMLContainer


@dataclass
class LaunchOptions:
    host: str
    port: int
    ssl_certfile: str | None
    ssl_keyfile: str | None
    is_dependency: bool = False
    """Whether the hooks now running belong to a dependency, which gets a private socket."""


_launch_options: ContextVar[LaunchOptions] = ContextVar("launch_options")
_serve_http, _run_deployment_hooks = serving.serve_http, serving.server_on_deployment


def get_launch_options() -> LaunchOptions:
    return _launch_options.get()


@wraps(_serve_http)
def _record_options_and_serve(*arguments: Any, **keywords: Any) -> Any:
    options = LaunchOptions(
        keywords.get("host") or BentoMLContainer.http.host.get(),
        keywords.get("port") or BentoMLContainer.http.port.get(),
        keywords.get("ssl_certfile") or BentoMLContainer.ssl.certfile.get(),
        keywords.get("ssl_keyfile") or BentoMLContainer.ssl.keyfile.get(),
    )
    with _launch_options.set(options):
        return _serve_http(*arguments, **keywords)


@wraps(_run_deployment_hooks)
def _run_hooks_and_advance(*arguments: Any, **keywords: Any) -> None:
    """BentoML runs the entry service's hooks first, and then those of its dependencies."""
    _run_deployment_hooks(*arguments, **keywords)
    if options := _launch_options.get(None):
        options.is_dependency = True


vars(server)["serve_http"] = vars(serving)["serve_http"] = _record_options_and_serve
vars(serving)["server_on_deployment"] = _run_hooks_and_advance
