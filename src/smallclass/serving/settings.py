"""The service's settings. Each is read from the environment variable SMALLCLASS_<NAME>."""

import json
from ipaddress import IPv4Address, IPv6Address
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    DirectoryPath,
    Field,
    FilePath,
    IPvAnyAddress,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from smallclass.augmentation.specs import Spec
from smallclass.errors import SmallclassError, translate_validation_errors

Port = Annotated[int, Field(ge=1, le=65535)]
Address = IPv4Address | IPv6Address

_MIN_KEY_LENGTH = 16


def _split_list(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith("["):
        return json.loads(value)
    return [part.strip() for part in value.split(",") if part.strip()]


class Settings(BaseSettings):
    """docs/serving.md describes each."""

    model_config = SettingsConfigDict(env_prefix="SMALLCLASS_", env_ignore_empty=True)

    models: Annotated[list[str], NoDecode, BeforeValidator(_split_list)] = []
    reload_seconds: float = Field(5, ge=0, le=86_400)
    host: IPvAnyAddress = Field("127.0.0.1", validate_default=True)
    port: Port = 3000
    grpc_port: Port = 50051
    grpc_connection_seconds: int | None = Field(None, ge=1, le=86_400)
    workers: int = Field(1, ge=1)
    api_key: SecretStr | None = None
    no_auth: bool = False
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    max_body_bytes: int = Field(8_000_000, ge=1, lt=2**31)
    max_answers: int = Field(10_000, ge=1)
    max_queue: int = Field(512, ge=1)
    timeout_seconds: float = Field(300, gt=0, le=86_400)

    @field_validator("api_key")
    @classmethod
    def _check_api_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key is None:
            return None
        # A key that was read from a file often ends in a line break.
        text = key.get_secret_value().strip()
        if len(text) < _MIN_KEY_LENGTH or not (text.isascii() and text.isprintable()):
            raise ValueError(
                f"give {_MIN_KEY_LENGTH} or more ASCII characters, such as the output of "
                "`openssl rand -hex 24`"
            )
        return SecretStr(text)

    @model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        if self.api_key and self.no_auth:
            raise ValueError("api_key and no_auth are both set; remove one")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("TLS needs both tls_cert and tls_key")
        return self

    @classmethod
    def read(cls, **overrides: Any) -> Self:
        with translate_validation_errors("The service's settings (SMALLCLASS_<NAME>)"):
            return cls(**overrides)

    def to_environment(self) -> dict[str, str]:
        """The variables from which another process reads these same settings."""
        values = self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        if self.api_key:
            values["api_key"] = self.api_key.get_secret_value()
        return {
            f"SMALLCLASS_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
            for name, value in values.items()
        }

    def may_listen_on(self, host: Address) -> bool:
        local = (getattr(host, "ipv4_mapped", None) or host).is_loopback
        return bool(local or self.api_key or self.no_auth)

    def check_host(self, host: Address) -> None:
        if not self.may_listen_on(host):
            raise SmallclassError(
                f"Other machines could reach {host}, and no key is set. Set SMALLCLASS_API_KEY, "
                "or use --host 127.0.0.1, or turn authentication off with SMALLCLASS_NO_AUTH=true."
            )


class GenerationSettings(BaseSettings):
    """The settings of the endpoints that call a generator or a grader."""

    model_config = SettingsConfigDict(env_prefix="SMALLCLASS_", env_ignore_empty=True)

    generators: dict[str, Spec] = {}
    augmenters: dict[str, Spec] = {}
    translation: dict[str, Any] = {}
    generator_threads: int = Field(2, ge=1, le=64)
    max_calls: int = Field(200, ge=0)
    max_augment_answers: int = Field(1000, ge=1)
    grader: str | None = None
    grader_generator: str = "local"
    grader_examples: DirectoryPath | None = None
    grader_threads: int = Field(8, ge=1, le=256)
    grader_seconds: float = Field(30, gt=0, le=86_400)

    @classmethod
    def read(cls) -> Self:
        try:
            with translate_validation_errors("The service's settings (SMALLCLASS_<NAME>)"):
                return cls()
        except SettingsError as error:
            raise SmallclassError(
                f"A SMALLCLASS_ setting must be a JSON object: {error}."
            ) from None


def format_address(host: Address, port: int) -> str:
    return f"[{host}]:{port}" if host.version == 6 else f"{host}:{port}"
