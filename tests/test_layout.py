"""Which parts of the code may import which."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imports(path):
    """Each imported name in full, wherever it stands: `from lexsem.models import api` gives `lexsem.models.api`."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_within(folder):
    found = {name for path in (ROOT / folder).rglob("*.py") for name in imports(path)}
    assert found, f"{folder} is not a folder of code"
    return found


def under(names, *packages):
    return {name for name in names for package in packages if f"{name}.".startswith(f"{package}.")}


@pytest.mark.parametrize("layer", ["models", "app", "training"])
def test_a_layer_imports_only_itself_and_the_models(layer):
    ours = under(imports_within(layer), "lexsem")
    assert not ours - under(ours, f"lexsem.{layer}", "lexsem.models")


def test_the_models_know_nothing_of_http():
    assert not under(imports_within("models"), "fastapi", "starlette", "uvicorn")


@pytest.mark.parametrize("layer", ["models", "training"])
def test_the_folders_and_top_files_of_a_layer_form_no_cycle(layer):
    needs = {}
    for path in (ROOT / layer).rglob("*.py"):
        part = path.relative_to(ROOT / layer).parts[0].removesuffix(".py")
        others = {name.split(".")[2] for name in under(imports(path), f"lexsem.{layer}")}
        needs.setdefault(part, set()).update(others - {part})
    assert any(needs.values())
    TopologicalSorter(needs).prepare()  # raises CycleError, which names the cycle


def test_the_api_declarations_load_without_torch():
    modules = [f"lexsem.models.api.{path.stem}" for path in (ROOT / "models/api").glob("[!_]*.py")]
    program = f"import sys, {', '.join(modules)}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
