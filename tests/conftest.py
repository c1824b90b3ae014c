import pytest

from lexsem.training.data import sources


@pytest.fixture(scope="session")
def data():
    """The folder of the public data sets, for tests that cannot run without them."""
    folder = sources.folder()
    if not all((folder / file.name).is_file() for file in sources.files()):
        pytest.skip(f"the data sets are not in {folder}: run `lexsem data fetch`, or set LEXSEM_DATA")
    return folder
