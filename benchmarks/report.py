"""What the speed benchmark measures, and its results as tables and a plot."""

import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.load import Run
from lexsem.models.api.tasks import TASKS
from lexsem.training.card import table


class Workload(NamedTuple):
    items: int
    connections: int
    title: str


WORKLOADS = {
    "1x1": Workload(1, 1, "One item on one connection"),
    "1x64": Workload(1, 64, "One item on 64 connections"),
    "64x8": Workload(64, 8, "64 items on 8 connections"),
    "4096x1": Workload(4096, 1, "4,096 items on one connection"),
}
MIXES = {"listed": 0, "mixed": 0.2}  # the share of terms outside the dictionary
PEERS = ("FastAPI", "LitServe", "mosec")
LIMITS = ("engine", "empty")
COLOURS = {"lexsem": "#0b5cad", "FastAPI": "#9ccfc4", "LitServe": "#c5b3e0", "mosec": "#f0b878"}
PAGE = Path(__file__).parents[1] / "docs/performance.md"
MARK = "<!-- python -m benchmarks.speed --publish writes what lies between these marks -->"
Cell = dict[str, dict[str, Any]]


def machine(systems: list[str]) -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    peers = [name for name in PEERS if name in systems]
    packages = ", ".join(f"{name} {version(name)}" for name in ("torch", "uvicorn", *peers))
    return f"{names[0]}, Python {platform.python_version()}, {packages}"


def figures(cell: Cell, field: str, scale: float) -> dict[str, float]:
    return {name: scale * median(getattr(Run(**run), field) for run in one["runs"]) for name, one in cell.items()}


def cells(results: dict[str, Any], workload: str) -> Iterator[tuple[str, str, Cell]]:
    for task in TASKS:
        for mix in MIXES:
            if cell := results.get(f"{task.name} {workload} {mix}"):
                yield task.name, mix, cell


def latencies(cell: Cell) -> dict[str, str]:
    middle, high = figures(cell, "median", 1000), figures(cell, "high", 1000)
    return {name: f"{middle[name]:.2f} ({high[name]:.2f})" for name in cell}


def throughputs(cell: Cell, items: int) -> dict[str, str]:
    rates = figures(cell, "rate", items)
    texts = {name: f"{rate:,.0f}" for name, rate in rates.items()}
    for name in rates.keys() - {"lexsem"} if "lexsem" in rates else ():
        ratio = rates["lexsem"] / rates[name]
        texts[name] += f" ({ratio:.2f}x)" if name in PEERS else f" ({ratio:.0%})"
    return texts


def tables(results: dict[str, Any]) -> str:
    parts = [f"Measured on {results['machine']}."]
    for key, workload in WORKLOADS.items():
        rows = [
            (f"`/{task}`", mix, latencies(cell) if key == "1x1" else throughputs(cell, workload.items))
            for task, mix, cell in cells(results, key)
        ]
        if names := [name for name in ("lexsem", *PEERS, *LIMITS) if any(name in texts for *_, texts in rows)]:
            unit = "Milliseconds: the median, and the 99th percentile." if key == "1x1" else "Items a second."
            listing = [(task, mix, *(texts.get(name, "") for name in names)) for task, mix, texts in rows]
            parts += [f"### {workload.title}", unit, table(["Task", "Terms", *names], listing)]
    models = [
        (
            f"`/{task.name}`",
            f"{one['lexsem']:,.0f}",
            f"`{one['name']}`",
            f"{one['peer']:.1f} ({one['lexsem'] / one['peer']:,.0f}x)",
        )
        for task in TASKS
        if (one := results.get(f"{task.name} model"))
    ]
    if models:
        parts += [
            "### Beside a large model",
            "Items a second, in process.",
            table(["Task", "lexsem", "Model", "Its rate"], models),
        ]
    return "\n\n".join(parts) + "\n"


def plot(results: dict[str, Any], path: Path) -> None:
    """Dictionary terms only. The engine's own figure is a black line."""
    figure = Figure((12, 6), layout="constrained")
    for axes, (key, workload) in zip(figure.subplots(2, 2).flat, WORKLOADS.items(), strict=True):
        field, scale = ("median", 1000) if key == "1x1" else ("rate", workload.items)
        found = {task: figures(cell, field, scale) for task, mix, cell in cells(results, key) if mix == "listed"}
        for at, values in enumerate(found.values()):
            for place, (name, colour) in enumerate(COLOURS.items()):
                axes.bar(at + (place - 1.5) / 5, values.get(name, 0), 0.2, color=colour, label=name)
            if "engine" in values:
                axes.hlines(values["engine"], at - 0.4, at + 0.4, "black", linewidth=1, label="engine, in process")
        axes.set_xticks(range(len(found)), list(found))
        axes.set(title=workload.title, ylabel="Median ms (lower is better)" if key == "1x1" else "Items a second")
        axes.spines[["top", "right"]].set_visible(False)
        if key != "1x1":
            axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    legend = {
        label: mark for axes in figure.axes for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=80)


def publish(results: dict[str, Any]) -> None:
    before, _, after = PAGE.read_text().split(MARK)
    picture = "![lexsem beside FastAPI, LitServe and mosec on dictionary terms](performance.png)"
    PAGE.write_text(f"{before}{MARK}\n\n{picture}\n\n{tables(results)}\n{MARK}{after}")
    plot(results, PAGE.with_suffix(".png"))
