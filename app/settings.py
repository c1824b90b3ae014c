"""The service's settings. Each is also a `LEXSEM_*` variable."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from lexsem.models.api.tasks import Limits
from lexsem.models.errors import InputError


def comma_separated(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class ServiceLimits(Limits):
    max_items: int = Field(4096, ge=1)
    max_candidates: int = Field(4096, ge=1)
    max_body_bytes: int = Field(4 * 2**20, ge=1)
    max_buffered_bytes: int = Field(64 * 2**20, ge=1)
    max_request_work: int = Field(2_000_000, ge=1)
    max_queued_work: int = Field(250_000, ge=1)
    max_quick_encoding: int = Field(4096, ge=0)
    max_batch_work: int = Field(8192, ge=1)
    max_batch_items: int = Field(512, ge=1)
    max_cache_bytes: int = Field(64 * 2**20, ge=0)
    max_queue_seconds: float = Field(30, gt=0)
    max_batch_seconds: float = Field(60, gt=0)
    max_transfer_seconds: float = Field(30, gt=0)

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
    log_level: Literal["info", "warning", "error"] = "info"
    log_text: bool = False
    metrics_folder: Path | None = None  # `serve` makes one for its workers

    def for_gpu(self) -> Self:
        """Larger batches, unless their limits were set."""
        larger = {"max_batch_items": 4096, "max_batch_work": 8 * self.max_batch_work}
        return self.model_copy(update={name: larger[name] for name in larger.keys() - self.model_fields_set})


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"LEXSEM_{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None
