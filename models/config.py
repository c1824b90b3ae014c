"""The base of every config, option set and manifest record."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Immutable. It refuses unknown fields, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
