"""The service's settings. Each is also a `LEXSEM_*` variable."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from lexsem.models.tasks import Limits


class ServiceLimits(Limits):
    max_items: int = Field(4096, ge=1)
    max_candidates: int = Field(4096, ge=1)
    max_body_bytes: int = Field(4 * 2**20, ge=1)
    max_queued_items: int = Field(65536, ge=1)
    max_batch_items: int = Field(256, ge=1)


class Settings(BaseSettings, ServiceLimits):
    model_config = SettingsConfigDict(env_prefix="LEXSEM_", env_ignore_empty=True, extra="ignore")

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    artifacts: Path | None = None
    device: str = "auto"
    workers: int = Field(1, ge=1)
