"""Replies to the proxy of `bentoml.depends`, which reads only pickle. Nothing here unpickles."""

from _bentoml_impl.serde import PickleSerde
from pydantic import BaseModel
from starlette.responses import Response


def build_dependency_response(reply: BaseModel) -> Response:
    payload = PickleSerde().serialize_value(reply.model_dump())
    return Response(b"".join(payload.data), media_type=PickleSerde.media_type)
