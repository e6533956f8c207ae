"""Each private name that the adapter uses, so that a change in BentoML or uvicorn fails by name."""

import ast
import inspect
import re
from pkgutil import resolve_name

import pytest
from support import ROOT

PRIVATE_NAMES = {
    "_bentoml_impl.serde:PickleSerde.serialize_value": ["obj"],
    "_bentoml_impl.server:serve_http": ["host", "port", "ssl_certfile", "ssl_keyfile"],
    "_bentoml_impl.server.serving:server_on_deployment": ["svc"],
    "_bentoml_sdk.io_models:IOMixin.from_http_request": ["request", "serde"],
    "_bentoml_sdk.io_models:IOMixin.from_inputs": [],
    "_bentoml_sdk.method:APIMethod": ["func", "input_spec", "output_spec"],
    "bentoml:Service._caller_module": [],
    "bentoml:Service.inject_config": [],
    "bentoml:Service.openapi_spec": [],
    "bentoml:Service.to_asgi": ["is_main"],
    "bentoml._internal.configuration.containers:BentoMLContainer.http.host": [],
    "bentoml._internal.configuration.containers:BentoMLContainer.prometheus_multiproc_dir": [],
    "bentoml._internal.configuration.containers:BentoMLContainer.tracing.sample_rate": [],
    "bentoml._internal.server.http.instruments:RunnerTrafficMetricsMiddleware": [],
    "bentoml._internal.server.http.traffic:TimeoutMiddleware": [],
    "bentoml._internal.utils.analytics.usage_stats:do_not_track.cache_clear": [],
    "uvicorn.config:HTTP_PROTOCOLS": [],
    "uvicorn.protocols.http.httptools_impl:HttpToolsProtocol.on_body": ["body"],
    "uvicorn.protocols.http.httptools_impl:HttpToolsProtocol.on_headers_complete": [],
    "uvicorn.protocols.http.httptools_impl:HttpToolsProtocol.send_400_response": ["msg"],
}
PRIVATE_MODULE = re.compile(r"_bentoml_|bentoml\._|uvicorn\.")


@pytest.mark.parametrize("name", PRIVATE_NAMES)
def test_a_private_name_exists_with_its_parameters(name):
    member = resolve_name(name)
    if expected := PRIVATE_NAMES[name]:
        assert set(expected) <= inspect.signature(member).parameters.keys()


def test_only_the_adapter_imports_private_modules_and_all_are_listed():
    listed = {name.partition(":")[0] for name in PRIVATE_NAMES} | {"_bentoml_impl"}
    imports = [
        (path.parent.name, module)
        for directory in ("src", "plugins", "services")
        for path in (ROOT / directory).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for module in [getattr(node, "module", None) or node.names[0].name]
        if PRIVATE_MODULE.match(module)
    ]
    assert {package for package, _ in imports} == {"bentoml_adapter"}
    assert {module for _, module in imports} <= listed
