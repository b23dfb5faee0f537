import shutil
from itertools import product
from types import SimpleNamespace

import pytest

from enface import Gallery, Index
from enface.web.api.live import Trackers
from tests.support import rendered, saved
from tests.web.serving import serving, serving_here


@pytest.fixture(scope="session")
def shared_server():
    with Gallery(":memory:") as gallery, serving_here(gallery) as running:
        yield running


@pytest.fixture
def server(shared_server, gallery_file):
    """A server in this process, with a new copy of the rendered gallery. Its `people` are that Gallery itself."""
    with Gallery(gallery_file) as gallery:
        shared_server.app.state.gallery = gallery
        shared_server.app.state.trackers = Trackers()
        yield SimpleNamespace(**vars(shared_server), gallery=gallery_file, people=gallery)


@pytest.fixture(scope="module")
def process(rendered_gallery, tmp_path_factory):
    """The command itself, in a process of its own."""
    with serving(shutil.copy(rendered_gallery, tmp_path_factory.mktemp("served"))) as running:
        yield running


@pytest.fixture
def library(server, tmp_path):
    """Another server of the same gallery, with an index of Head A, of a stranger, and of one photo of Head B."""
    server.people.forget("Head B")
    for name, yaw in [*product(("Head A", "stranger"), (0, 15, -15)), ("Head B", 0)]:
        saved(tmp_path / f"photos/{name} {yaw}.jpg", rendered(name, yaw))
    with Index(tmp_path / "faces.db", gallery=server.people) as index:
        index.update(tmp_path / "photos")
        with serving_here(server.people, index=index) as running:
            yield SimpleNamespace(**vars(running), index=index, photos=tmp_path / "photos")
