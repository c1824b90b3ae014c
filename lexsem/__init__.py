"""What English terms mean: attributes, entailment and noun compound paraphrases."""

from typing import TYPE_CHECKING, Any

from lexsem.models.errors import LexSemError

if TYPE_CHECKING:
    from lexsem.models.engine import LexSem

__all__ = ["LexSem", "LexSemError"]


def __getattr__(name: str) -> Any:
    """Import PyTorch only for those who use the engine."""
    if name == "LexSem":
        from lexsem.models.engine import LexSem

        return LexSem
    raise AttributeError(f"module 'lexsem' has no attribute {name!r}")
