"""The OpenAPI document. BentoML's own loses constraints, and lists errors that we never give."""

from typing import Any

import attrs
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from smallclass.serving.errors import STATUSES, Failure
from smallclass.serving.transport.endpoint import Endpoint

_MODE: JsonSchemaMode = "validation"  # replies leave out fields that have no value

PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>smallclass</title>
<link rel="stylesheet" href="static_content/swagger-ui.css">
<div id="api"></div>
<script src="static_content/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({url: "docs.json", dom_id: "#api"})</script>
</html>
"""
"""People type students' answers into this page, and BentoML's own loads Google Tag Manager."""


def build_openapi_spec(spec: Any, endpoints: list[Endpoint], description: str | None) -> Any:
    """Correct BentoML's document where it concerns these endpoints."""
    models = [
        model for endpoint in endpoints for model in (endpoint.request, endpoint.reply, Failure)
    ]
    references, schemas = models_json_schema(
        [(model, _MODE) for model in models], ref_template="#/components/schemas/{model}"
    )

    def describe_content(model: Any) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": references[model, _MODE]}}}

    failures = {
        str(http): {"description": code, **describe_content(Failure)}
        for code, (http, _) in STATUSES.items()
    }
    for endpoint in endpoints:
        spec.paths[f"/{endpoint.name}"].post.update(
            requestBody={"required": True, **describe_content(endpoint.request)},
            responses={
                "200": {"description": "ok", **describe_content(endpoint.reply)},
                **failures,
            },
            security=[{"key": []}],
        )
    components = {
        "schemas": spec.components["schemas"] | schemas["$defs"],
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
    info = attrs.evolve(spec.info, contact=None, version="v1", description=description)
    return attrs.evolve(spec, openapi="3.1.0", info=info, components=components)
