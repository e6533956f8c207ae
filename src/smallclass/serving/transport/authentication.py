"""Check API keys and loopback-only access."""

from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address

from bentoml import server_context
from starlette.datastructures import Headers
from starlette.types import Scope

from smallclass.serving.errors import Failure
from smallclass.serving.metrics import REQUESTS
from smallclass.serving.settings import Address, Settings

_NO_KEY = "Send the service's key in the header `Authorization: Bearer KEY`."
_LOOPBACK_ONLY = "The service has no SMALLCLASS_API_KEY, so it only answers on loopback."


def is_dependency() -> bool:
    """Whether BentoML started this worker for another service's `bentoml.depends`."""
    return server_context.service_type == "service"


def check_api_key(settings: Settings, authorization: str, protocol: str) -> Failure | None:
    if settings.api_key is None:
        return None
    scheme, _, token = authorization.partition(" ")
    key = settings.api_key.get_secret_value()
    if scheme.lower() == "bearer" and compare_digest(token.strip().encode(), key.encode()):
        return None
    return _build_unauthorized_failure(_NO_KEY, protocol)


def check_http_access(settings: Settings, scope: Scope) -> Failure | None:
    host, port = scope.get("server") or ("", 0)
    if port is None and is_dependency():
        return None  # a Unix socket, in a directory that only the service's own user can enter
    # Where another ASGI server runs the service, nothing has checked its address before now.
    if (server_address := _parse_address(host)) and not settings.may_listen_on(server_address):
        return _build_unauthorized_failure(_LOOPBACK_ONLY, "http")
    return check_api_key(settings, Headers(scope=scope).get("authorization", ""), "http")


@lru_cache(64)
def _parse_address(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _build_unauthorized_failure(message: str, protocol: str) -> Failure:
    REQUESTS.labels("", protocol, "", "unauthorized").inc()
    return Failure(error=message, code="unauthorized")
