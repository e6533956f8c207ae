"""Declare an endpoint once, and get it over HTTP and gRPC with the same checks."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from http import HTTPStatus
from typing import Any, cast, get_type_hints

from _bentoml_sdk.io_models import IOMixin
from _bentoml_sdk.method import APIMethod
from bentoml.exceptions import BentoMLException
from pydantic import create_model
from pydantic_core import to_json
from starlette.requests import Request

from smallclass.serving.bentoml_adapter.http import handle_request
from smallclass.serving.errors import STATUSES, Failure
from smallclass.serving.transport.endpoint import Endpoint, Handler
from smallclass.serving.transport.limits import Reserve

_http_request: ContextVar[Request | None] = ContextVar("http_request", default=None)


class _UnparsedRequest(IOMixin):
    """Describes the request to BentoML, but keeps BentoML from reading it.

    Its own parsing has no size limit, unpickles, and logs what it rejects: students' text.
    """

    @classmethod
    async def from_http_request(cls, request: Request, serde: object) -> Any:
        _http_request.set(request)
        request_model: Any = cls
        return request_model.model_construct(**dict.fromkeys(request_model.model_fields))

    @classmethod
    def from_inputs(cls, *values: Any, **fields: Any) -> Any:
        named = zip(cast(Any, cls).model_fields, values, strict=False)
        return _OutgoingRequest(to_json(dict(named) | fields))


class _OutgoingRequest:
    """A request that the proxy of `bentoml.depends` sends as it is, in JSON."""

    multipart_fields = ()

    def __init__(self, body: bytes) -> None:
        self._body = body

    def model_dump(self) -> bytes:
        return self._body

    def mime_type(self) -> str:
        return "application/json"


class _Method(APIMethod):  # type: ignore[type-arg]
    def __get__(self, instance: Any, owner: type) -> Any:
        """BentoML would send a call from within the service through HTTP, without the key."""
        if instance is None:
            return self
        bound: Any = partial(self.func, instance)
        bound.local = partial(self.func, instance)
        return bound


def endpoint(rpc: str) -> Callable[[Handler], APIMethod[..., Any]]:
    """Decorate `async def name(self, request: Request) -> Reply` on an `Endpoints` class."""

    def decorate(handler: Handler) -> APIMethod[..., Any]:
        hints = get_type_hints(handler)
        declared = Endpoint(handler.__name__, rpc, hints["request"], hints["return"], handler)

        async def api(self: Any, **fields: Any) -> Any:
            request = _http_request.get()
            if request is None:
                return await _call_from_python(declared, self, fields)
            _http_request.set(None)
            return await handle_request(declared, self, request)

        api.__name__, api.__doc__ = handler.__name__, handler.__doc__
        api.__dict__["endpoint"] = declared
        bases: Any = (_UnparsedRequest, declared.request)
        request_model = create_model(declared.request.__name__, __base__=bases)
        return _Method(api, input_spec=request_model, output_spec=declared.reply)

    return decorate


def list_endpoints(kind: type) -> list[Endpoint]:
    members = (getattr(kind, name) for name in dir(kind))
    return [vars(member.func)["endpoint"] for member in members if isinstance(member, _Method)]


async def _call_from_python(declared: Endpoint, service: object, fields: dict[str, Any]) -> Any:
    """Fails as a call through `bentoml.depends` does, so BentoML passes the status on."""

    async def read_fields(reserve: Reserve) -> dict[str, Any]:
        return fields

    reply = await declared.call(service, "python", read_fields)
    if isinstance(reply, Failure):
        raise BentoMLException(reply.error, error_code=HTTPStatus(STATUSES[reply.code][0]))
    return reply
