"""An endpoint over HTTP, bypassing BentoML's request parsing."""

import asyncio
from contextlib import suppress
from typing import Any

from bentoml import get_current_service
from pydantic import BaseModel
from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from smallclass.errors import SmallclassError
from smallclass.serving.bentoml_adapter.dependency_replies import build_dependency_response
from smallclass.serving.errors import STATUSES, Failure
from smallclass.serving.settings import Settings
from smallclass.serving.transport.authentication import check_http_access, is_dependency
from smallclass.serving.transport.endpoint import Endpoint
from smallclass.serving.transport.limits import Reserve, build_body_size_error

HEALTH_PATHS = ("/livez", "/readyz", "/healthz")
_UPLOAD_SECONDS = 30
_HEADERS = {"unauthorized": {"WWW-Authenticate": "Bearer"}, "busy": {"Retry-After": "1"}}


class AuthenticationMiddleware:
    """Requires the key on BentoML's own routes too, such as /metrics."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._settings = app, Settings.read()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        requires_key = scope["type"] != "lifespan" and scope["path"] not in HEALTH_PATHS
        refusal = check_http_access(self._settings, scope) if requires_key else None
        await (_build_response(refusal) if refusal else self._app)(scope, receive, send)


class DispatchMiddleware:
    """Dispatches our endpoints directly, since they use none of BentoML's request handling."""

    def __init__(self, app: ASGIApp, endpoints: list[Endpoint]) -> None:
        self._app = app
        self._endpoints = {("POST", f"/{endpoint.name}"): endpoint for endpoint in endpoints}
        if listing := self._endpoints.get(("POST", "/list_models")):
            self._endpoints["GET", "/models"] = listing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if endpoint := self._endpoints.get((scope.get("method", ""), scope.get("path", ""))):
            app = await handle_request(endpoint, get_current_service(), Request(scope, receive))
        await app(scope, receive, send)


async def handle_request(endpoint: Endpoint, service: Any, request: Request) -> Response:
    reply = check_http_access(service.settings, request.scope) or await _call_endpoint(
        endpoint, service, request
    )
    if is_dependency() and "runner-name" in request.headers and not isinstance(reply, Failure):
        return build_dependency_response(reply)
    return _build_response(reply)


async def _call_endpoint(endpoint: Endpoint, service: Any, request: Request) -> BaseModel:
    watchers = []

    async def cancel_on_disconnect() -> None:
        await request.receive()
        deadline.reschedule(0)

    async def read_fields(reserve: Reserve) -> Any:
        body = await _read_body(request, reserve, service.settings.max_body_bytes)
        watchers.append(asyncio.create_task(cancel_on_disconnect()))
        try:
            return from_json(body.removeprefix(b"\xef\xbb\xbf") or b"{}", allow_inf_nan=False)
        except ValueError as error:
            raise SmallclassError(f"The request is not valid JSON: {error}.") from None

    with suppress(TimeoutError):
        async with asyncio.timeout(None) as deadline:
            try:
                return await endpoint.call(service, "http", read_fields)
            finally:
                for watcher in watchers:
                    watcher.cancel()
    return Failure(error="The client disconnected.", code="invalid")


async def _read_body(request: Request, reserve: Reserve, limit: int) -> bytes:
    if int(request.headers.get("content-length", 0)) > limit:
        raise build_body_size_error(limit)
    chunks = []
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                reserve(len(chunk))
                chunks.append(chunk)
    except ClientDisconnect, TimeoutError:
        raise SmallclassError(
            f"The request was cut off, or took over {_UPLOAD_SECONDS} seconds to arrive."
        ) from None
    return b"".join(chunks)


def _build_response(reply: BaseModel) -> Response:
    content = reply.model_dump_json(exclude_none=True)
    if isinstance(reply, Failure):
        status, headers = STATUSES[reply.code][0], _HEADERS.get(reply.code)
        return Response(content, status, headers, "application/json")
    return Response(content, media_type="application/json")
