"""The columns that the command writes. A packed row has one for each attribute's score, or each part of a vector."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from lexsem.columns import Columns, columns_of
from lexsem.models.api.results import DECIMALS
from lexsem.models.api.tasks import PACKED, VECTORS, Options, Task

INPUT_COLUMNS = ("text", "text1", "text2")  # of a result, which only repeat the user's
Scale = tuple[float, float]  # the values that 0 and 1 stand for
UNSCALED = (0, 1)


def result_columns(task: Task[Any], answers: Sequence[Any], *, explain: bool = False) -> Columns:
    columns = columns_of(task.result, answers, explain=explain)
    return {name: column for name, column in columns.items() if name not in INPUT_COLUMNS}


def wide_columns(task: Task[Any], names: Sequence[str], scales: Sequence[Scale], answers: Sequence[Any]) -> Columns:
    import numpy as np  # not for `lexsem --help`

    from lexsem.models.api.packed import unpack

    values, (low, high) = np.empty((len(answers), len(names)), np.float32), np.array(scales, float).T
    unpack(values, 0, list(answers))
    cells = (low + (high - low) * values).round(DECIMALS).astype(object)
    cells[np.isnan(values)] = None
    columns = result_columns(task, answers)
    del columns["vector" if task is VECTORS else "scores"]
    own = {f"lexsem_{name}" if name in names else name: column for name, column in columns.items()}
    return own | dict(zip(names, cells.T.tolist(), strict=True))


def column_maker(
    task: Task[Any], options: Options, info: Callable[[], dict[str, Any]]
) -> Callable[[Sequence[Any]], Columns]:
    """How a task's answers become columns. Graded norms are given in their table's own units."""
    if task not in PACKED:
        return partial(result_columns, task, explain=getattr(options, "explain", False))
    about = info()
    if task is VECTORS:
        names = [f"v{at}" for at in range(about["dimensions"])]
        return partial(wide_columns, task, names, [UNSCALED])
    served = [each["name"] for each in about["attributes"]]
    names = list(map(str, task.candidates(options) or served))
    scale_of = {name.casefold(): about["attribute_scale"] or UNSCALED for name in served}
    return partial(wide_columns, task, names, [scale_of.get(name.casefold(), UNSCALED) for name in names])
