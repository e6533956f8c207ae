"""Make a BentoML service of endpoint classes, with the defaults that they are meant for."""

from typing import Any

from bentoml.images import Image

from smallclass.serving.bentoml_adapter.service import create_service
from smallclass.serving.settings import Settings

_UNLIMITED = 10**9


def service(endpoints: type, name: str, image: Image | None = None, **config: Any) -> Any:
    """Like `bentoml.service`, but set up by SMALLCLASS_*, and with the key on every route."""
    settings = Settings.read()
    defaults: Any = {
        "workers": settings.workers,
        "http": {"host": str(settings.host), "port": settings.port},
        "traffic": {"timeout": settings.timeout_seconds},
        "logging": {"access": {"enabled": False}},
        # The proxy of `bentoml.depends` aborts the calls in flight when it renews its session.
        "runner_connection": {"max_requests": _UNLIMITED, "max_age": float(_UNLIMITED)},
    }
    if settings.tls_cert and settings.tls_key:
        files = {"certfile": settings.tls_cert, "keyfile": settings.tls_key}
        defaults["ssl"] = {"enabled": True} | {key: str(files[key].absolute()) for key in files}
    return create_service(endpoints, name, image, defaults | config)
