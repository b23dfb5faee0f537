import shutil

import pytest

from tests.web.serving import serving


@pytest.fixture(scope="module")
def server(rendered_gallery, tmp_path_factory):
    with serving(shutil.copy(rendered_gallery, tmp_path_factory.mktemp("served"))) as running:
        yield running
