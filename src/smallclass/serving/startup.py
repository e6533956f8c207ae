"""Checks in BentoML's supervisor, before anything listens. It restarts failed workers endlessly."""

import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from click import ClickException

from smallclass.errors import SmallclassError
from smallclass.serving.bentoml_adapter.launch_options import LaunchOptions, get_launch_options
from smallclass.serving.runtime.model_repository import ModelRepository
from smallclass.serving.settings import Address, Settings, format_address


class StartError(SmallclassError, ClickException):
    """`bentoml serve` prints a ClickException without a traceback."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        ClickException.__init__(self, message)


@contextmanager
def abort_start_on_error() -> Iterator[None]:
    """Wrap the checks of an `on_deployment` hook."""
    try:
        yield
    except SmallclassError as error:
        raise StartError(str(error)) from None


def check_start() -> None:
    with abort_start_on_error():
        settings, launch = Settings.read(), get_launch_options()
        ModelRepository(settings.models)
        # A dependency gets a private socket from BentoML, and has no gRPC server.
        if not launch.is_dependency:
            os.environ.update(_resolve_worker_settings(settings, launch).to_environment())


def _resolve_worker_settings(settings: Settings, launch: LaunchOptions) -> Settings:
    """The workers' settings, in which gRPC follows the address and certificate of HTTP."""
    try:
        host = ip_address(launch.host)
    except ValueError:
        raise SmallclassError(f"--host takes an IP address, not {launch.host!r}.") from None
    overrides: dict[str, Any] = {} if "host" in settings.model_fields_set else {"host": host}
    if launch.ssl_certfile:
        certificate = launch.ssl_certfile
        overrides["tls_cert"] = Path(certificate).absolute()
        overrides["tls_key"] = Path(launch.ssl_keyfile or certificate).absolute()
    elif settings.tls_cert:
        raise SmallclassError(
            "SMALLCLASS_TLS_CERT is set, but this service's HTTP has no TLS. "
            "Start it with --ssl-certfile and --ssl-keyfile, which then hold for gRPC too."
        )
    settings = Settings.read(**overrides)
    settings.check_host(host)
    settings.check_host(settings.host)
    if settings.tls_cert:
        _check_certificate(settings.tls_cert, settings.tls_key)
    if launch.port == settings.grpc_port:
        raise SmallclassError(f"HTTP and gRPC cannot both use port {settings.grpc_port}.")
    _check_port(host, launch.port, "--port")
    _check_port(settings.host, settings.grpc_port, "--grpc-port or SMALLCLASS_GRPC_PORT")
    return settings


def _check_certificate(certificate: Path, key: Path | None) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise SmallclassError(
            f"Cannot use {certificate} with the key {key}: {error.strerror}. "
            "Give a certificate and its own key, both in PEM and without a password."
        ) from None


def _check_port(host: Address, port: int, option: str) -> None:
    """Workers share the gRPC port, so a second server on it would silently take half the calls."""
    family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
    try:
        socket.create_server((str(host), port), family=family).close()
    except OSError as error:
        raise SmallclassError(
            f"Cannot listen on {format_address(host, port)}: {os.strerror(error.errno or 0)}. "
            f"Choose another port with {option}."
        ) from None
