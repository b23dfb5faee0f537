import shutil
from types import SimpleNamespace

import pytest

from enface import Gallery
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
        yield SimpleNamespace(**vars(shared_server), gallery=gallery_file, people=gallery)


@pytest.fixture(scope="module")
def process(rendered_gallery, tmp_path_factory):
    """The command itself, in a process of its own."""
    with serving(shutil.copy(rendered_gallery, tmp_path_factory.mktemp("served"))) as running:
        yield running
