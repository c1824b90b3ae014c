"""Bundles that users trained with the release must go on opening, and answering as they were taught.

The release comes from the git history, and trains them afresh. Nothing here depends on today's shipped bundle.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

import pytest

from lexsem import Failure, LexSem
from lexsem.models.api.tasks import TASKS
from lexsem.training.data import wordnet

RELEASE = "90a5701"
TESTS = Path(__file__).parent
TOLERANCE = 0.05
KINDS = ["norms", "ratings", "pairs", "compounds", "paper", "vectors"]
RELEASED_TASKS = ["attributes", "entailment", "hypernyms", "paraphrase", "similarity"]


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def unpack_release(folder):
    command = ["git", "archive", RELEASE, "app", "artifacts", "lexsem", "models", "training"]
    archive = shutil.which("git") and subprocess.run(command, cwd=TESTS.parent, capture_output=True)
    if not archive or archive.returncode:
        unavailable(f"commit {RELEASE} is not in the git history: use a full clone, or run `git fetch --unshallow`")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The folder in which the release has left its bundles and their answers."""
    if not wordnet.folder().is_dir():
        unavailable("WordNet is not installed")
    folder = tmp_path_factory.mktemp("released")
    release = folder / "release"
    unpack_release(release)
    env = os.environ | {"PYTHONPATH": str(release), "OMP_NUM_THREADS": "1", "LEXSEM_CACHE": str(folder / "cache")}
    program = [sys.executable, TESTS / "released_training.py"]
    done = subprocess.run(program, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert Path(recorded(folder)["package"]).is_relative_to(release)
    yield folder
    shutil.rmtree(folder)  # 300 MB, which pytest would keep


@pytest.fixture(scope="module", params=KINDS)
def opened(request, trained):
    """Today's engine on an old bundle, and what the release answered with that bundle."""
    return LexSem.load(trained / request.param, device="cpu"), recorded(trained)[request.param]


@cache
def recorded(folder):
    return json.loads((folder / "answers.json").read_text())


def scores(task, answer):
    """An answer's numbers by name."""
    if task == "entailment":
        return {"entails": answer["entails"], "degree": answer["degree"], **answer["probabilities"]}
    if task == "similarity":
        return {"semantic": answer["semantic"], "visual": answer["visual"]}
    if task == "paraphrase":
        return {entry["text"]: entry["score"] for entry in answer["paraphrases"]}
    return {entry["name"]: entry["score"] for entry in answer[task]}


def assert_answers_as_before(engine, questions):
    for task, items, options, before in questions:
        longer = options | {"top_k": 100} if "top_k" in options else options  # a near tie may cross the cut
        for item, old, new in zip(items, before, getattr(engine, task)(items, **longer), strict=True):
            expected, found = scores(task, old), scores(task, new.to_dict())
            assert expected, (task, item)
            assert {name: found.get(name) for name in expected} == pytest.approx(expected, abs=TOLERANCE), (task, item)


def test_what_the_user_taught_answers_as_it_did(opened):
    assert_answers_as_before(*opened)


def test_every_released_task_answers(opened):
    engine, _ = opened
    assert engine.info()["attributes"]
    for task in TASKS:
        if task.name in RELEASED_TASKS:
            [answer] = engine.ask(task, [("car", "box") if task.terms == 2 else "car"])
            assert not isinstance(answer, Failure)
            assert {term.source for term in answer.terms} == {"lexicon"}


def test_the_release_learned_enough_for_a_loss_to_show(trained):
    """A network that gave every item the same scores, or the shipped ones, would pass whatever became of it."""
    answers = recorded(trained)
    for kind in ("norms", "ratings", "pairs", "paper", "vectors"):
        for task, _, _, before in answers[kind]:
            rows = [scores(task, answer) for answer in before]
            spread = max(abs(score - row.get(name, 0)) for name, score in rows[0].items() for row in rows)
            assert spread > 2 * TOLERANCE, (kind, task)
    [(_, pairs, _, before)] = answers["pairs"]
    assert {word for (word, _), answer in zip(pairs, before, strict=True) if answer["entails"] > 0.5} >= {"bus", "taxi"}
    [(_, _, _, before)] = answers["compounds"]
    assert before[0]["paraphrases"][0]["text"] == "valve that closes by lowering a gate"


@pytest.mark.parametrize("base", ["pairs", "vectors"])
def test_an_old_bundle_is_a_base_for_new_norms(trained, command, base):
    table = (trained / "norms.csv").read_text().replace("has_plumage", "can_perch")
    Path("new.csv").write_text(table)
    status, _, messages = command(f"train attributes --norms new.csv --artifacts {trained / base} --out new")
    assert status == 0, messages
    engine = LexSem.load("new", device="cpu")
    best = [answer.attributes[0].name for answer in engine.attributes(["heron", "minibus", "peach"], top_k=1)]
    assert best == ["can_perch", "goes_on_roads", "is_eaten"]
    assert_answers_as_before(engine, [question for question in recorded(trained)[base] if question[0] != "attributes"])
