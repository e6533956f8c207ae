"""Serve a service's endpoints over gRPC, with health checks and reflection."""

import asyncio
from collections import defaultdict
from functools import partial
from typing import Any

import grpc
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

import smallclass.v1  # noqa: F401 (registers the message descriptors)
from smallclass.errors import SmallclassError
from smallclass.serving.errors import STATUSES, Failure
from smallclass.serving.settings import Settings, format_address
from smallclass.serving.transport.authentication import check_api_key
from smallclass.serving.transport.endpoint import Endpoint
from smallclass.serving.transport.limits import SMALL_BODY_BYTES, Reserve, check_values

_MAX_ERROR_BYTES = 1500
"""Error messages travel in a header, and clients refuse large headers."""


class GrpcServer:
    def __init__(self, service: object, endpoints: list[Endpoint], settings: Settings) -> None:
        settings.check_host(settings.host)
        self._drain_seconds = settings.timeout_seconds
        options = [("grpc.max_receive_message_length", settings.max_body_bytes)]
        if settings.grpc_connection_seconds:
            options.append(("grpc.max_connection_age_ms", 1000 * settings.grpc_connection_seconds))
        interceptors = [_AuthenticationInterceptor(settings)] if settings.api_key else []
        self._server = grpc.aio.server(options=options, interceptors=interceptors)
        handlers: dict[str, dict[str, Any]] = defaultdict(dict)
        for endpoint in endpoints:
            name, _, method = endpoint.rpc.rpartition(".")
            handlers[name][method] = _build_handler(service, endpoint)
        for name, methods in handlers.items():
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(name, methods)]
            )
        self._names = list(handlers)
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        listen_address = format_address(settings.host, settings.grpc_port)
        if settings.tls_cert and settings.tls_key:
            pair = (settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())
            self._server.add_secure_port(listen_address, grpc.ssl_server_credentials([pair]))
        else:
            self._server.add_insecure_port(listen_address)

    async def start(self) -> None:
        for name in ["", *self._names]:
            await self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()

    async def stop(self) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(self._drain_seconds)


class _AuthenticationInterceptor(grpc.aio.ServerInterceptor):  # type: ignore[misc]
    """Checks the API key before a call's message is read."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def intercept_service(self, continuation: Any, details: Any) -> Any:
        if not details.method.startswith(f"/{health.SERVICE_NAME}/"):
            authorization = dict(details.invocation_metadata).get("authorization", "")
            if refusal := check_api_key(self._settings, authorization, "grpc"):
                return grpc.stream_stream_rpc_method_handler(partial(_abort_call, refusal))
        return await continuation(details)


async def _abort_call(failure: Failure, request: object, context: Any) -> None:
    message = failure.error.encode()[:_MAX_ERROR_BYTES].decode(errors="ignore")
    status = grpc.StatusCode[STATUSES[failure.code][1]]
    await context.abort(status, message, (("smallclass-code", failure.code),))


def _build_handler(service: object, endpoint: Endpoint) -> Any:
    method = descriptor_pool.Default().FindMethodByName(endpoint.rpc)
    request_type = message_factory.GetMessageClass(method.input_type)
    reply_type = message_factory.GetMessageClass(method.output_type)

    def parse_fields(payload: bytes) -> dict[str, Any]:
        try:
            request = request_type.FromString(payload)
        except DecodeError:
            raise SmallclassError(f"The request is not a valid {method.input_type.name}.") from None
        _count_items(request)
        return json_format.MessageToDict(
            request, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )

    async def read_fields(payload: bytes, reserve: Reserve) -> dict[str, Any]:
        reserve(len(payload))
        if len(payload) <= SMALL_BODY_BYTES:
            return parse_fields(payload)
        # The conversion is slow pure Python, and would block the event loop.
        return await asyncio.to_thread(parse_fields, payload)

    async def handle_call(payload: bytes, context: Any) -> Any:
        reply = await endpoint.call(service, "grpc", partial(read_fields, payload))
        if isinstance(reply, Failure):
            await _abort_call(reply, payload, context)
        fields = reply.model_dump(exclude_none=True, context="grpc")
        return reply_type(**fields).SerializeToString()

    return grpc.unary_unary_rpc_method_handler(handle_call)


def _count_items(message: Message, count: int = 0) -> int:
    """Refuse millions of tiny items before converting them, which would take many seconds."""
    for field, value in message.ListFields():
        if isinstance(value, Message):
            count = _count_items(value, count)
        elif field.is_repeated:
            check_values(count := count + len(value))
            for item in value if field.message_type else ():
                count = _count_items(item, count) if isinstance(item, Message) else count
    return count
