import pytest

from enface import Gallery
from enface.storage.transfer import copy_people


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    return tmp_path / "new" / "people.db" if request.param == "sqlite" else request.getfixturevalue("postgres_address")


@pytest.fixture
def empty(location):
    with Gallery(location) as gallery:
        yield gallery


@pytest.fixture
def gallery(empty, rendered_gallery):
    with Gallery(rendered_gallery) as source:
        copy_people(source.store, empty.store)
    return empty


@pytest.fixture
def in_memory():
    with Gallery(":memory:") as gallery:
        yield gallery
