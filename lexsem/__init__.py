"""What English terms mean: attributes, entailment and noun compound paraphrases."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lexsem.client.errors import AuthenticationError, BusyError, ServiceError, UnreachableError
from lexsem.columns import to_columns
from lexsem.models.api.results import Failure
from lexsem.models.errors import InputError, LexSemError

if TYPE_CHECKING:
    from lexsem.client.clients import AsyncClient, Client
    from lexsem.models.engine import LexSem

__all__ = [
    "AsyncClient",
    "AuthenticationError",
    "BusyError",
    "Client",
    "Failure",
    "InputError",
    "LexSem",
    "LexSemError",
    "ServiceError",
    "UnreachableError",
    "to_columns",
]
LAZY_MODULES = {
    "AsyncClient": "lexsem.client.clients",
    "Client": "lexsem.client.clients",
    "LexSem": "lexsem.models.engine",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Import PyTorch only for those who use the engine, and httpx only for those who use a client."""
    if name in LAZY_MODULES:
        return getattr(import_module(LAZY_MODULES[name]), name)
    raise AttributeError(f"module 'lexsem' has no attribute {name!r}")
