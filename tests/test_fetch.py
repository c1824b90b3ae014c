import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from lexsem.models.errors import DataError
from lexsem.training.data import extracts, sources
from lexsem.training.data.sources import File

DIGEST = hashlib.sha256(b"words").hexdigest()
PLAIN = File("set/plain.txt", "plain.txt", "", DIGEST)
ZIPPED = [File(f"set/deep/{name}", "all.zip", f"inner/{name}", DIGEST) for name in ("a.txt", "b.txt")]


@pytest.fixture
def requested():
    return []


@pytest.fixture
def fetch(tmp_path, monkeypatch, requested):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("LEXSEM_DATA", str(tmp_path / "data"))
    (tmp_path / "plain.txt").write_bytes(b"words")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for file in ZIPPED:
            archive.writestr(file.member, b"words")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requested.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield partial(sources.fetch, base_url=f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def test_each_origin_is_downloaded_once(fetch, requested):
    for _ in range(2):
        assert fetch(wanted=[PLAIN, *ZIPPED]) == sources.folder()
    assert [sources.path(file.name).read_bytes() for file in (PLAIN, *ZIPPED)] == [b"words"] * 3
    assert requested == ["/plain.txt", "/all.zip"]


def test_a_damaged_file_is_fetched_again(fetch, tmp_path):
    target = fetch(tmp_path / "elsewhere", wanted=[PLAIN]) / PLAIN.name
    target.write_bytes(b"wor")
    fetch(tmp_path / "elsewhere", wanted=[PLAIN])
    assert target.read_bytes() == b"words"


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (PLAIN._replace(sha256="0" * 64), "checksum"),
        (ZIPPED[0]._replace(sha256="0" * 64), "checksum"),
        (PLAIN._replace(origin="gone.txt"), "404"),
        (PLAIN._replace(member="a.txt"), "not a zip"),
        (ZIPPED[0]._replace(member="gone.txt"), "no item"),
    ],
)
def test_a_failed_download_leaves_no_file(fetch, file, message):
    with pytest.raises(DataError, match=message):
        fetch(wanted=[file])
    with pytest.raises(DataError, match="lexsem data fetch"):
        sources.path(file.name)


def test_the_default_folder_is_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("LEXSEM_DATA", raising=False)
    monkeypatch.setenv("LEXSEM_CACHE", str(tmp_path))
    assert sources.folder() == tmp_path / "data"


def test_every_file_is_credited_and_pinned_to_a_commit():
    assert {file.name.split("/")[0] for file in sources.files()} == set(sources.DATA_SETS) - {
        "wordnet",
        "wordfreq",
        "labels",
        *extracts.READERS,
    }
    assert all(len(file.origin.split("/")[2]) == 40 for file in sources.files())


def test_the_checksums_are_those_of_the_data(data):
    assert [file.name for file in sources.files() if pooch.file_hash(data / file.name) != file.sha256] == []
