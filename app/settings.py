"""The service's settings. Each is also a `LEXSEM_*` variable."""

import os
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from lexsem.models.api.tasks import Limits
from lexsem.models.engine import LexSem
from lexsem.models.errors import InputError, unknown_choice
from lexsem.models.glossary.table import Glossary


class ServiceLimits(Limits):
    max_items: int = Field(4096, ge=1)
    max_candidates: int = Field(4096, ge=1)
    max_labels: int = Field(16_384, ge=1)  # with their examples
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
    glossary: Path | None = None
    device: str = "auto"
    workers: int = Field(1, ge=1)
    threads: int | None = Field(None, ge=1)
    cache_size: int = Field(65_536, ge=0)
    keep_alive_seconds: int = Field(75, ge=1)
    drain_seconds: int = Field(1, ge=0)
    api_key: SecretStr | None = None
    cors_origins: str = ""  # separated by commas
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @cached_property
    def glossary_rows(self) -> Glossary | None:
        """Read once, and sent to each worker with the settings: one that starts late must agree with the others."""
        return Glossary.read(self.glossary) if self.glossary else None

    def load_engine(self) -> LexSem:
        return LexSem.load(self.artifacts, device=self.device, limits=self, glossary=self.glossary_rows)


def read_settings() -> Settings:
    """To ignore a limit that is misspelt, or is not a setting, would lift a bound without notice."""
    limits = [f"LEXSEM_{name.upper()}" for name in ServiceLimits.model_fields]
    for name, value in os.environ.items():
        if value and name.startswith("LEXSEM_MAX_") and name not in limits:
            raise unknown_choice("limit", name, limits)
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"LEXSEM_{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None
