from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import smallclass


def command(
    models: Annotated[
        list[str] | None,
        Argument(
            help="Model directories, directories of models, BentoML tags or s3:// addresses; "
            "by default ./models."
        ),
    ] = None,
    port: Annotated[int | None, Option(help="The HTTP port.  [default: 3000]")] = None,
    grpc_port: Annotated[int | None, Option(help="The gRPC port.  [default: 50051]")] = None,
    host: Annotated[
        str | None,
        Option(help="The address. Beyond loopback, set SMALLCLASS_API_KEY.  [default: 127.0.0.1]"),
    ] = None,
    workers: Annotated[
        int | None, Option(help="Processes that share the cores.  [default: 1]")
    ] = None,
    no_auth: Annotated[
        bool | None, Option("--no-auth", help="Let anyone who can reach --host use the service.")
    ] = None,
    tls_cert: Annotated[Path | None, Option(help="A PEM certificate, for both protocols.")] = None,
    tls_key: Annotated[Path | None, Option(help="The certificate's PEM key.")] = None,
    reload_seconds: Annotated[
        float | None, Option(help="How often to look for new models; 0 for never.  [default: 5]")
    ] = None,
) -> None:
    """Serve models over HTTP and gRPC."""
    smallclass.serve(
        *models or (),
        port=port,
        grpc_port=grpc_port,
        host=host,
        workers=workers,
        no_auth=no_auth,
        tls_cert=tls_cert,
        tls_key=tls_key,
        reload_seconds=reload_seconds,
    )
