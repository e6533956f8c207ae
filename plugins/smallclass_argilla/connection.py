"""Connect to an Argilla server, and translate its errors."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Self

import httpx
from pydantic import AnyHttpUrl, Field, StringConstraints, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from smallclass.errors import (
    NotFoundError,
    SmallclassError,
    describe_validation_error,
    format_names,
    require_extra,
)

with require_extra("review", "Review in Argilla"):
    import argilla as sdk
    from argilla._exceptions import ArgillaAPIError, ArgillaCredentialsError, ArgillaError

__all__ = ["Connection", "ConnectionSettings", "connect", "sdk"]

_ADVICE = {
    401: "does not know the key in ARGILLA_API_KEY. Copy yours from its page, under My settings",
    403: "refuses this to the key's user. Use the key of an owner, or of an admin of the workspace",
}


class ConnectionSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ARGILLA_", env_ignore_empty=True)

    api_url: AnyHttpUrl
    api_key: Annotated[str, StringConstraints(strip_whitespace=True, pattern="^[ -~]+$")] = Field(
        repr=False
    )
    workspace: str | None = None

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            raise SmallclassError(
                "Set ARGILLA_API_URL to the address of your Argilla, such as "
                f"http://localhost:6900, and ARGILLA_API_KEY to your key "
                f"({describe_validation_error(error)})."
            ) from None


@dataclass(frozen=True)
class Connection:
    url: str
    client: Any
    workspace: Any

    def request(self, method: str, path: str, **request_options: Any) -> Any:
        """For what the SDK lacks, such as adding records without replacing any."""
        return (
            self.client.http_client.request(method, f"/api/v1{path}", **request_options)
            .raise_for_status()
            .json()
        )


@contextmanager
def connect(settings: ConnectionSettings | None = None) -> Iterator[Connection]:
    """Any failure of the server inside the block becomes a `SmallclassError`."""
    settings = settings or ConnectionSettings.read()
    url = str(httpx.URL(str(settings.api_url)).copy_with(userinfo=b"")).rstrip("/")
    try:
        client = sdk.Argilla(api_url=str(settings.api_url), api_key=settings.api_key, retries=1)
        with closing(client.http_client):
            yield Connection(url, client, _find_workspace(client, settings.workspace))
    except (ArgillaError, httpx.HTTPError, json.JSONDecodeError) as error:
        raise SmallclassError(f"The Argilla server at {url} {_describe_error(error)}.") from None


def _find_workspace(client: Any, name: str | None) -> Any:
    """With several workspaces, `name` is required: their members can read the answers."""
    workspaces = {workspace.name: workspace for workspace in client.workspaces.list()}
    if name is None and len(workspaces) != 1:
        raise SmallclassError(
            f"Set ARGILLA_WORKSPACE to one of your workspaces in Argilla: "
            f"{format_names(workspaces)}."
        )
    if name is not None and name not in workspaces:
        raise NotFoundError("workspace named", name, workspaces, "Check ARGILLA_WORKSPACE.")
    return workspaces[name or next(iter(workspaces))]


def _describe_error(error: BaseException) -> str:
    """The server's message is omitted, since it can quote an answer."""
    match error:
        case ArgillaError() if isinstance(error.__cause__, ArgillaError | httpx.HTTPError):
            return _describe_error(error.__cause__)
        case ArgillaCredentialsError():
            status = 401
        case ArgillaAPIError():
            status = error.status_code
        case httpx.HTTPStatusError():
            status = error.response.status_code
        case httpx.HTTPError():
            return (
                f"does not answer ({type(error).__name__}). "
                "Check that it is running and that ARGILLA_API_URL is right, then try again"
            )
        case _:
            return "does not answer as Argilla 2 does. Check ARGILLA_API_URL"
    return _ADVICE.get(status, f"answered with status {status}. Check ARGILLA_API_URL and its log")
