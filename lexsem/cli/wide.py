"""A column for each number of a packed row: every attribute's score, or each component of a vector."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from lexsem.columns import Columns, columns_of
from lexsem.models.api.results import DECIMALS
from lexsem.models.api.tasks import PACKED, VECTORS, Options, Task


def wide_columns(task: Task[Any], names: Sequence[str], scale: tuple[float, float], answers: Sequence[Any]) -> Columns:
    """`scale` has the values that 0 and 1 stand for."""
    import numpy as np  # not for `lexsem --help`

    from lexsem.models.api.packed import unpack

    values, (low, high) = np.empty((len(answers), len(names)), np.float32), scale
    unpack(values, 0, list(answers))
    cells = (low + (high - low) * values.astype(float)).round(DECIMALS).astype(object)
    cells[np.isnan(values)] = None
    columns = columns_of(task.result, answers, explain=False)
    del columns["vector" if task is VECTORS else "scores"]
    own = {f"lexsem_{name}" if name in names else name: column for name, column in columns.items()}
    return own | dict(zip(names, cells.T.tolist(), strict=True))


def column_maker(
    task: Task[Any], options: Options, info: Callable[[], dict[str, Any]]
) -> Callable[[Sequence[Any]], Columns]:
    """How a task's answers become columns. Graded norms are given in their table's own units."""
    if task not in PACKED:
        return partial(columns_of, task.result, explain=getattr(options, "explain", False))
    about = info()
    if task is VECTORS:
        return partial(wide_columns, task, [f"v{at}" for at in range(about["dimensions"])], (0, 1))
    if candidates := task.candidates(options):
        return partial(wide_columns, task, list(map(str, candidates)), (0, 1))
    return partial(
        wide_columns, task, [each["name"] for each in about["attributes"]], about["attribute_scale"] or (0, 1)
    )
