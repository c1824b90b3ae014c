"""The service's settings. Each is also a `LEXSEM_*` variable."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from lexsem.models.api.tasks import Limits
from lexsem.models.errors import InputError

# Limits that are no longer settings, and the nearest that is. To ignore one would lift a bound without notice.
REPLACED_LIMITS = {
    "MAX_QUEUED_ITEMS": ("MAX_QUEUED_WORK",),
    "MAX_ITEMS": ("MAX_REQUEST_WORK", "MAX_BATCH_WORK", "MAX_BATCH_ITEMS"),
    "MAX_BODY_BYTES": ("MAX_BUFFERED_BYTES",),
    "CACHE_SIZE": ("MAX_CACHE_BYTES",),
    "TIMEOUT_SECONDS": ("MAX_QUEUE_SECONDS", "MAX_TRANSFER_SECONDS", "MAX_BATCH_SECONDS"),
}


def comma_separated(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class ServiceLimits(Limits):
    max_items: int = Field(4096, ge=1)
    max_candidates: int = Field(4096, ge=1)
    max_body_bytes: int = Field(4 * 2**20, ge=1)
    max_queued_items: int = Field(32_768, ge=2)
    timeout_seconds: float = Field(30, gt=0)

    def named(self, limit: str) -> str:
        """A limit as its errors give it."""
        return f"{getattr(self, limit):.12g} (LEXSEM_{limit.upper()})"


class Settings(BaseSettings, ServiceLimits):
    model_config = SettingsConfigDict(env_prefix="LEXSEM_", env_ignore_empty=True, extra="ignore")

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    artifacts: Path | None = None
    device: str = "auto"
    workers: int = Field(1, ge=1)
    threads: int | None = Field(None, ge=1)
    cache_size: int = Field(65_536, ge=0)
    keep_alive_seconds: int = Field(75, ge=1)
    drain_seconds: int = Field(1, ge=0)
    api_key: SecretStr | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode, BeforeValidator(comma_separated)] = ()
    log_level: Literal["debug", "info", "warning", "error"] = "info"


def read_settings() -> Settings:
    for nearest, names in REPLACED_LIMITS.items():
        for name in names:
            if os.environ.get(f"LEXSEM_{name}"):
                raise InputError(f"LEXSEM_{name} is no longer a setting. Unset it: the nearest is LEXSEM_{nearest}.")
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"LEXSEM_{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None
