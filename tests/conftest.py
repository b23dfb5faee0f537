import os
import shutil
import tempfile
import uuid
from collections import Counter

import pytest
from hypothesis import settings

from enface import Gallery
from tests.model_folder import FOLDER
from tests.support import FETCHED, KNOWN, data_with, london, need, rendered

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# No test may read or write the gallery and the calibrations of whoever runs it.
_home = tempfile.TemporaryDirectory()
os.environ.update(ENFACE_MODELS=str(FOLDER), ENFACE_DATA=_home.name, OMP_NUM_THREADS="1")
for variable in ("ENFACE_GALLERY", "ENFACE_DESCRIPTOR", "ENFACE_TOKEN", "ENFACE_IDENTIFY_TOKEN"):
    os.environ.pop(variable, None)


def pytest_terminal_summary(terminalreporter):
    skipped = Counter(each.longrepr[2].removeprefix("Skipped: ") for each in terminalreporter.getreports("skipped"))
    if skipped:
        terminalreporter.section("skipped; CONTRIBUTING.md says how to get the programs")
    for reason, count in skipped.most_common():
        terminalreporter.line(f"{count:4}  {reason}")


@pytest.fixture(scope="session")
def data():
    return data_with(*FETCHED)


@pytest.fixture(scope="session")
def rendered_gallery(tmp_path_factory):
    """Read it only."""
    path = tmp_path_factory.mktemp("gallery") / "rendered.db"
    with Gallery(path) as gallery:
        for name in KNOWN:
            gallery.enroll(name, [rendered(name, yaw) for yaw in (0, 30, -30)], consent="rendered")
    return path


@pytest.fixture
def gallery_file(rendered_gallery, tmp_path):
    return shutil.copy(rendered_gallery, tmp_path / "people.db")


@pytest.fixture(scope="session")
def london_gallery(tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("gallery") / "london.db") as gallery:
        for person in (1, 2, 3, 4, 5, 6):
            gallery.enroll(f"{person:03}", london(person))
        yield gallery


@pytest.fixture
def postgres_address():
    """A new, empty database."""
    need(server := os.environ.get("ENFACE_TEST_POSTGRES"), "a PostgreSQL server with pgvector, in ENFACE_TEST_POSTGRES")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{server.rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
