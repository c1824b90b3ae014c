import shlex
import socket
import sys
from functools import cache
from threading import Thread

import pytest
import uvicorn
from fastapi.testclient import TestClient

from lexsem import LexSem
from lexsem.app.service import create_app
from lexsem.app.settings import Settings
from lexsem.cli import main, questions
from lexsem.training.data import sources
from tests.rig import rigged


@pytest.fixture(scope="session")
def data():
    """The folder of the public data sets, for tests that cannot run without them."""
    folder = sources.folder()
    if not all((folder / file.name).is_file() for file in sources.files()):
        pytest.skip(f"the data sets are not in {folder}: run `lexsem data fetch`, or set LEXSEM_DATA")
    return folder


@pytest.fixture(scope="session")
def engine():
    return LexSem.load(device="cpu")


@pytest.fixture(scope="session")
def client(engine):
    with TestClient(create_app(Settings(log_level="warning"), engine), raise_server_exceptions=False) as client:
        yield client


@pytest.fixture(scope="session")
def service(engine):
    """Gives the URL of a service with these settings, on a loopback port and around the shared engine."""
    running = []

    @cache
    def start(**settings):
        listener = socket.create_server(("127.0.0.1", 0))
        app = create_app(Settings(log_level="error", **settings), engine)
        server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None, access_log=False))
        running.append((server, Thread(target=server.run, args=([listener],), daemon=True)))
        running[-1][1].start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield start
    for server, _ in running:
        server.should_exit = True
    for _, thread in running:
        thread.join()


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A server that may write no file and open no connection, with an empty home folder."""
    faults, home = tmp_path_factory.mktemp("faults"), tmp_path_factory.mktemp("home")
    with rigged(faults, SEALED="1", HOME=str(home), LEXSEM_TIMEOUT_SECONDS="3") as rig:
        yield rig


@pytest.fixture
def command(engine, tmp_path, monkeypatch, capsys):
    """Runs `lexsem` in this process and an empty folder. Gives its status, its output and its messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(questions, "load", lambda artifacts, device, glossary: engine)

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["lexsem", *shlex.split(arguments)])
        try:
            status = main() or 0
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return (1, out, f"{err}{status}\n") if isinstance(status, str) else (status, out, err)

    return run
