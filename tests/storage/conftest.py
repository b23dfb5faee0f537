import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest

from enface.storage.locations import open_store
from tests.support import need


@pytest.fixture(params=["file", "postgres"])
def location(request, tmp_path):
    return tmp_path / "people.db" if request.param == "file" else request.getfixturevalue("postgres_address")


@pytest.fixture
def opened():
    """Opens stores, and closes them after the test."""
    with ExitStack() as stores:
        yield lambda location: stores.enter_context(closing(open_store(location)))


@pytest.fixture
def store(location, opened):
    return opened(location)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = (
        shutil.which("mount")
        and subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", disk]).returncode == 0
    )
    need(mounted, "the right to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def fill(small_disk):
    """Fills the small disk, but for so many bytes."""

    def leave(free_bytes):
        (filler := small_disk / "filler").unlink(missing_ok=True)
        filler.write_bytes(bytes(max(shutil.disk_usage(small_disk).free - free_bytes, 0)))

    return leave
