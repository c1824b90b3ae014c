"""Each extract is made from a small mock of its origin, and read back by the code that trains on it."""

import gzip
import io
import json
import tarfile
import zipfile

import pytest

from lexsem.models.errors import DataError
from lexsem.training.data import mondo, sources, wiktionary
from lexsem.training.data.extracts import extract


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LEXSEM_DATA", str(tmp_path / "data"))


def tei(*entries):
    body = "".join(
        f"<entry><form><orth>{term}</orth></form><gramGrp><pos>{pos}</pos></gramGrp>"
        f"<sense><cit><quote>Wort</quote></cit><sense><def>{text}</def></sense></sense></entry>"
        for term, pos, text in entries
    )
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body>{body}</body></text></TEI>'.encode()


def test_wiktionary_counts_the_english_dictionaries_that_hold_a_sense(tmp_path):
    drone, cafe = ("drone", "n", "(aviation, informal) A pilotless\n aircraft."), ("café", "n", "A coffee shop.")
    files = {"w/eng-deu/eng-deu.tei": tei(drone, drone, cafe), "w/eng-fra/eng-fra.tei": tei(drone)}
    files["w/deu-eng/deu-eng.tei"] = tei(("Hund", "n", "Ein Haustier."))
    with tarfile.open(tmp_path / "orig.tar.xz", "w:xz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    extract("wiktionary", tmp_path / "orig.tar.xz")
    assert wiktionary.definitions.__wrapped__() == [
        ("café", "n", frozenset(), "A coffee shop.", 1),
        ("drone", "n", {"aviation", "informal"}, "A pilotless aircraft.", 2),
    ]


def test_mondo_keeps_live_diseases_and_their_parents(tmp_path, command):
    def disease(label, ancestors, **more):
        return {"label": label, "ancestors": ancestors, "deprecated": False} | more

    ontology = {
        "M:1": disease("disease", {}),
        "M:2": disease("infection", {"M:1": 1}),
        "M:3": disease("flu", {"M:2": 1, "M:1": 2}, synonyms=["grippe", "influenza"], description="A viral\tone."),
        "M:4": disease("dropsy", {}, deprecated=True),
    }
    (tmp_path / "mondo.json").write_text(json.dumps(ontology))
    assert command(f"data extract mondo {tmp_path / 'mondo.json'}")[0] == 0
    *others, flu = mondo.diseases.__wrapped__()
    assert [each.name for each in others] == ["disease", "infection"]
    assert flu == ("flu", ["grippe", "influenza"], ["infection"], "A viral one.")


def test_semcor_tags_tokens_by_their_places(tmp_path):
    document = """<contextfile><context><p><s snum="1"><wf pos="DT">The</wf>
        <wf lemma="group" lexsn="1:03:00::" pn="group">Grand_Jury</wf><punc>,</punc>
        <wf lemma="say" lexsn="2:32:00::;2:32:01::">said</wf></s>
        <s snum="2"><wf>No</wf></s></p></context></contextfile>"""
    with zipfile.ZipFile(tmp_path / "semcor.zip", "w") as archive:
        archive.writestr("semcor/brown1/tagfiles/br-a01.xml", document)
    extract("semcor", tmp_path / "semcor.zip")
    assert sources.rows("extracts/semcor.tsv.gz")[1:] == [
        ["brown1/br-a01.1", "The Grand_Jury , said", "1=group%1:03:00::=NE 3=say%2:32:00::;say%2:32:01::"]
    ]


@pytest.mark.parametrize("name", ["wiktionary", "mondo", "semcor"])
@pytest.mark.parametrize("content", [b"<html>Not found</html>", b"{}", b"[1]", None])
def test_a_wrong_origin_is_named_and_the_old_extract_stays(tmp_path, name, content):
    old, origin = sources.folder() / "extracts" / f"{name}.tsv.gz", tmp_path / "origin"
    sources.write_whole(old, gzip.compress(b"old"))
    if content:
        origin.write_bytes(content)
    with pytest.raises(DataError, match="origin"):
        extract(name, origin)
    assert gzip.decompress(old.read_bytes()) == b"old"


def test_a_missing_extract_says_how_to_make_it():
    with pytest.raises(DataError, match="lexsem data extract"):
        sources.path(mondo.EXTRACT)
