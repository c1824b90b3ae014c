import os
import shutil
import subprocess
import sys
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


def test_the_shipped_bundle_fits_its_budget():
    assert sum(path.stat().st_size for path in (ROOT / "artifacts/default").iterdir()) <= 54 * 2**20


def files(folder):
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return {path for path in paths if "__pycache__" not in path.parts and not path.name.startswith(".")}


def packaged_files():
    mapped = {top / path for top in ("app", "artifacts", "models", "training") for path in files(ROOT / top)}
    return files(ROOT / "lexsem") | mapped


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, as a repository of its own. As in Git for Windows, its symbolic links are plain files."""
    folder = tmp_path_factory.mktemp("source") / "lexsem"
    shutil.copytree(
        ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    )
    for link in filter(Path.is_symlink, list((folder / "lexsem").iterdir())):
        target = os.readlink(link)
        link.unlink()
        link.write_text(target)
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
    assert files(tmp_path / "installed/lexsem") == packaged_files()
    for name in ("app", "models"):
        (tmp_path / f"{name}.py").write_text("OWNER = 'user'")
    (tmp_path / "main.py").write_text(USER_PROGRAM)
    env = {"PYTHONPATH": str(tmp_path / "installed"), "HOME": str(tmp_path / "nowhere")}
    with serving([sys.executable, "main.py"], env=env, cwd=tmp_path) as server:
        answer = httpx.get(f"{server.url}/entailment?word1=poodle&word2=dog", trust_env=False).json()
        pages = {path: httpx.get(server.url + path, trust_env=False).status_code for path in PUBLIC}
    assert answer["relation"] == "hypernym"
    assert pages == dict.fromkeys(PUBLIC, 200)


def stand_in(path, status):
    """A program that notes its command line in the file `calls`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\necho {path.name} "$@" >> calls\nexit {status}\n')
    path.chmod(0o755)


@pytest.mark.parametrize("has_gpu", [False, True])
@pytest.mark.parametrize("index_answers", [False, True])
def test_make_serve_takes_the_pytorch_build_that_suits_the_machine(has_gpu, index_answers, tmp_path):
    for name in ("Makefile", "constraints.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    programs = tmp_path / ".venv/bin"
    for name, works in {"nvidia-smi": has_gpu, "uv": index_answers, "pip": True, "lexsem": True}.items():
        stand_in(programs / name, status=0 if works else 1)

    env = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["make", "serve"], cwd=tmp_path, env=env, text=True)

    calls = (tmp_path / "calls").read_text().splitlines()
    installs = [call for call in calls if call.endswith(" torch")]
    assert f"--torch-backend {'auto' if has_gpu else 'cpu'} " in installs[0]
    assert [call.split()[0] for call in installs] == (["uv"] if index_answers else ["uv", "pip"])
    assert ("GB download" in printed) != index_answers
    assert calls[-1] == "lexsem serve"
