import ast
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest

from benchmarks.serving import serving
from lexsem.app.pages import PUBLIC

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]
USER_PROGRAM = """
import sys

def refuse(event, arguments):
    if event == "socket.connect":
        raise OSError("no network")

sys.addaudithook(refuse)
sys.modules.update(dict.fromkeys(["gensim", "pooch", "scipy", "sklearn", "spacy", "transformers"]))
import app, models
import lexsem.artifacts, lexsem.cli, lexsem.models.engine

assert app.OWNER == models.OWNER == "user"
assert "installed" in lexsem.artifacts.__file__ and "installed" in lexsem.models.engine.__file__
sys.argv = ["lexsem", "serve"]
lexsem.cli.main()
"""


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent for top in ("app", "artifacts", "models", "training") for path in (ROOT / top).rglob("*.py")}
    mapped = (".".join(["lexsem", *folder.relative_to(ROOT).parts]) for folder in folders)
    assert set(listed) == {"lexsem", "lexsem.cli", "lexsem.client", *mapped}


@pytest.mark.parametrize(
    ("folder", "banned"),
    [
        ("models", ("lexsem.app", "lexsem.training", "fastapi", "starlette")),
        ("app", ("lexsem.training",)),
        ("training", ("lexsem.app",)),
    ],
)
def test_layers_import_only_downward(folder, banned):
    nodes = [node for path in (ROOT / folder).rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert not [name for name in imported if name.startswith(banned)]


def test_the_shipped_bundle_fits_its_budget():
    assert sum(path.stat().st_size for path in (ROOT / "artifacts/default").iterdir()) <= 54 * 2**20


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, as a repository of its own."""
    folder = tmp_path_factory.mktemp("source") / "lexsem"
    shutil.copytree(
        ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    )
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "core.compression=0"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *command], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_serves_offline_beside_a_users_own_modules(route, repository, tmp_path):
    source = f"git+{repository.as_uri()}"
    if route == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository], check=True)
        [source] = tmp_path.glob("*.whl")
    subprocess.run([*PIP, "install", *OFFLINE, "--target", tmp_path / "installed", source], check=True)
    for name in ("app", "models"):
        (tmp_path / f"{name}.py").write_text("OWNER = 'user'")
    (tmp_path / "main.py").write_text(USER_PROGRAM)
    env = {"PYTHONPATH": str(tmp_path / "installed"), "HOME": str(tmp_path / "nowhere")}
    with serving([sys.executable, "main.py"], env=env, cwd=tmp_path) as server:
        answer = httpx.get(f"{server.url}/entailment?word1=poodle&word2=dog", trust_env=False).json()
        pages = {path: httpx.get(server.url + path, trust_env=False).status_code for path in PUBLIC}
    assert answer["relation"] == "hypernym"
    assert pages == dict.fromkeys(PUBLIC, 200)
