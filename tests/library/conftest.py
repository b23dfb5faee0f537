import pytest

from enface import Index
from enface.library import scanning
from tests.library.home import Home
from tests.library.support import VIEWS, copy_library
from tests.support import saved, studio


@pytest.fixture(scope="session")
def indexed(tmp_path_factory):
    """People 1 to 3 have three photos each, and person 8 has one. A test that may write takes a copy."""
    folder = tmp_path_factory.mktemp("library")
    for person, view in [(person, view) for person in (1, 2, 3) for view in range(3)] + [(8, 0)]:
        saved(folder / f"photos/{person}-{view}.jpg", studio(person, VIEWS[view]))
    with Index(folder / "faces.db") as index:
        index.group(folder / "photos")
    return folder


@pytest.fixture
def index(indexed, tmp_path):
    copy_library(indexed, tmp_path)
    with Index(tmp_path / "faces.db") as opened:
        yield opened


@pytest.fixture
def read(monkeypatch):
    """The names of the files that are measured."""
    names = []
    describe = scanning.describe
    monkeypatch.setattr(scanning, "describe", lambda engine, path: names.append(path[-7:-4]) or describe(engine, path))
    return names


@pytest.fixture(scope="session")
def enrolled(indexed, tmp_path_factory):
    copy_library(indexed, folder := tmp_path_factory.mktemp("home"))
    home = Home(folder)
    for name, person in (("Adalheid", 1), ("Beatrix", 2)):
        home.run("enroll", name, home.photos / f"{person}-0.jpg")
    assert [line["group"] for line in home.lines().values()] == [1, 1, 1, 2, 2, 2, 3, 3, 3, None]
    return folder


@pytest.fixture
def home(enrolled, tmp_path):
    copy_library(enrolled, tmp_path)
    return Home(tmp_path)
