import json
import shutil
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


def test_a_newer_format_is_refused(folder):
    edit_manifest(folder, lambda manifest: manifest.update(format=99))
    with pytest.raises(BundleError, match="format 99"):
        LexSem.load(folder)


def test_a_network_from_another_space_is_refused(folder):
    edit_manifest(folder, lambda manifest: manifest["parts"]["paraphrase"].update(space="0" * 64))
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


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's memory map")
def test_the_lexicon_is_mapped_from_its_file(engine):
    address = engine.space.codes.data_ptr()
    spans = [
        line.split()[0].split("-")
        for line in Path("/proc/self/maps").read_text().splitlines()
        if "lexicon.safetensors" in line
    ]
    assert any(int(start, 16) <= address < int(end, 16) for start, end in spans)


def test_packing_round_trips():
    strings = ["", "café", "ice cream"]
    assert unpack_strings(pack_strings(strings)) == strings
    matrix = torch.randn(500, 16, generator=torch.Generator().manual_seed(0)) * torch.logspace(-2, 1, 16)
    error = unpack_nibbles(*pack_nibbles(matrix)) - matrix
    assert (error.std(0) / matrix.std(0)).max() < 0.15
