import pytest
from fastapi.testclient import TestClient

from lexsem import LexSem
from lexsem.app.service import create_app
from lexsem.app.settings import Settings
from lexsem.training.data import sources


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
