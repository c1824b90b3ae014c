import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from lexsem import LexSem
from lexsem.models.bundle import SHIPPED, Bundle
from lexsem.models.errors import BundleError
from lexsem.models.runtime.packing import pack_nibbles, pack_strings, unpack_nibbles, unpack_strings


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_rewritten_bundle_is_the_same_bytes(folder):
    Bundle.read(folder).write(folder, (SHIPPED / "README.md").read_text())
    assert {p.name: p.read_bytes() for p in folder.iterdir()} == {p.name: p.read_bytes() for p in SHIPPED.iterdir()}
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["attributes.safetensors", "manifest.json"])
@pytest.mark.parametrize("damage", ["half", "html", "pointer", "missing"])
def test_a_damaged_file_is_refused_by_name(folder, name, damage):
    path = folder / name
    content = {"half": path.read_bytes()[:5000], "html": b"<html>404</html>", "pointer": b"version https://git-lfs"}
    path.unlink() if damage == "missing" else path.write_bytes(content[damage])
    with pytest.raises(BundleError, match=name):
        LexSem.load(folder)


def as_format_1(manifest):
    del manifest["fingerprint"], manifest["parts"]["annotations"], manifest["parts"]["roles"]
    manifest["format"] = 1


def test_an_old_bundle_takes_the_parts_that_it_lacks_from_the_shipped_one(folder):
    edit_manifest(folder, as_format_1)
    (folder / "roles.safetensors").unlink()
    assert Bundle.read(folder).records == Bundle.read().records


def test_an_old_bundle_on_its_own_lexicon_says_how_to_add_them(caplog):
    bundle = Bundle.read()
    del bundle.records["annotations"], bundle.records["roles"]
    assert LexSem(bundle, device="cpu").entailment([("trout", "fish")])[0].relation == "hypernym"
    assert "lexsem train people" in caplog.text


def test_a_newer_format_is_refused(folder):
    edit_manifest(folder, lambda manifest: manifest.update(format=99))
    with pytest.raises(BundleError, match="format 99"):
        LexSem.load(folder)


def test_a_network_from_another_space_is_refused(folder):
    bundle = Bundle.read(folder)
    bundle.records["paraphrase"] = bundle.records["paraphrase"].model_copy(update={"space": "0" * 64})
    bundle.write(folder, "")
    with pytest.raises(BundleError, match=r"paraphrase\.safetensors was trained on another lexicon"):
        LexSem.load(folder)


def test_a_folder_with_a_users_file_is_never_replaced(folder):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(BundleError, match=r"notes\.txt"):
        Bundle.read().write(folder, "")
    assert (folder / "notes.txt").read_text() == "mine"


def test_an_interrupted_write_leaves_the_old_bundle(folder, monkeypatch):
    rename = Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Bundle.read().write(folder, "another card")
    assert (folder / "README.md").read_text() == (SHIPPED / "README.md").read_text()


def test_a_loaded_bundle_keeps_answering_when_its_files_are_overwritten(folder):
    """In a process of its own, since a mapped file that shrinks kills its reader."""
    program = """
import pathlib, sys
from lexsem import LexSem
engine = LexSem.load(sys.argv[1], device="cpu")
for path in pathlib.Path(sys.argv[1]).iterdir():
    path.write_bytes(b"")
[answer] = engine.entailment([("trout", "Fish")], explain=True)
assert answer.relation == "hypernym" and answer.explanation.glosses[0]
assert engine.attributes(["cordless sander"])[0].attributes
"""
    subprocess.run([sys.executable, "-c", program, folder], check=True)


@pytest.mark.parametrize(("part", "field", "value"), [("encoder", "heads", 16), ("attributes", "threshold", 0.1)])
def test_an_edited_config_is_refused(folder, part, field, value):
    edit_manifest(folder, lambda manifest: manifest["parts"][part]["config"].update({field: value}))
    with pytest.raises(BundleError, match=r"manifest\.json does not match"):
        LexSem.load(folder)


def test_packing_round_trips():
    strings = ["", "café", "ice cream"]
    assert unpack_strings(pack_strings(strings)) == strings
    matrix = torch.randn(500, 16, generator=torch.Generator().manual_seed(0)) * torch.logspace(-2, 1, 16)
    error = unpack_nibbles(*pack_nibbles(matrix)) - matrix
    assert (error.std(0) / matrix.std(0)).max() < 0.15
