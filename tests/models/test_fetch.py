import bz2
import hashlib
import os
import shutil
import socket
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from enface.errors import BadModelError, MissingModelError
from enface.models import fetch
from enface.models.manifest import FAR_DETECTOR, NEAR_DETECTOR, Bzip2Download, ModelFile, Wheel
from tests.support import enface_process, rendered, saved

WEIGHTS = b"weights" * 1000
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()


@pytest.fixture
def maker(tmp_path, monkeypatch):
    """A folder that is served on loopback, and a model that comes from it."""
    (served := tmp_path / "served").mkdir()
    monkeypatch.setenv("ENFACE_CACHE", str(tmp_path / "cache"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield served, ModelFile("m.dat", "", "", SHA256, Bzip2Download(f"http://127.0.0.1:{server.server_port}/m.bz2"))
        server.shutdown()


def test_a_download_is_unpacked_checked_and_kept(maker):
    served, model = maker
    (served / "m.bz2").write_bytes(bz2.compress(WEIGHTS))
    assert fetch.obtain(model).read_bytes() == WEIGHTS
    (served / "m.bz2").unlink()
    assert fetch.obtain(model).read_bytes() == WEIGHTS


@pytest.mark.parametrize("content", [None, bz2.compress(b"other"), bz2.compress(WEIGHTS)[:-9], b"<html>"])
def test_a_bad_download_leaves_nothing(maker, content):
    served, model = maker
    if content:
        (served / "m.bz2").write_bytes(content)
    with pytest.raises(MissingModelError, match="ENFACE_MODELS"):
        fetch.obtain(model)
    assert not list(fetch.cache_folder().glob("*"))


def test_a_silent_server_times_out(maker, monkeypatch):
    monkeypatch.setattr(fetch, "CONNECTION_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(MissingModelError, match="timed out"):
        fetch.obtain(ModelFile("m.dat", "", "", SHA256, Bzip2Download(f"http://127.0.0.1:{silent.getsockname()[1]}/")))


def test_the_users_folder_comes_first_and_is_checked(maker, tmp_path, monkeypatch):
    monkeypatch.setenv("ENFACE_MODELS", str(tmp_path))
    (tmp_path / "m.dat").write_bytes(WEIGHTS)
    assert fetch.obtain(maker[1]) == tmp_path / "m.dat"
    (tmp_path / "m.dat").write_bytes(b"other")
    with pytest.raises(BadModelError):
        fetch.obtain(maker[1])


def test_a_wheel_comes_through_the_users_own_index(maker, monkeypatch):
    with zipfile.ZipFile(path := maker[0] / "holder-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("holder/m.dat", WEIGHTS)
        wheel.writestr("holder-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: holder\nVersion: 1.0\n")
        wheel.writestr("holder-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(maker[0]))
    model = ModelFile("m.dat", "", "", SHA256, Wheel("holder==1.0", fetch.file_sha256(path), "holder"))
    assert fetch.obtain(model).read_bytes() == WEIGHTS


def test_without_the_descriptor_waveletface_stands_in_and_says_so(tmp_path):
    for model in (NEAR_DETECTOR, FAR_DETECTOR):
        shutil.copy(fetch.obtain(model), tmp_path)
    photo, gallery = saved(tmp_path / "a.jpg", rendered("Head A")), tmp_path / "people.db"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        offline = {
            "ENFACE_MODELS": str(tmp_path),
            "ENFACE_CACHE": str(tmp_path / "cache"),
            "https_proxy": proxy,
            "no_proxy": "",
        }
        assert enface_process("enroll", "Head A", photo, "-g", gallery, **offline).status == 0
        default = enface_process("identify", photo, "-g", gallery, "--json", **offline)
        asked = enface_process("identify", photo, "-g", gallery, "--json", "--method", "fusion", **offline)
    assert (default.lines[0]["name"], default.lines[0]["method"]) == ("Head A", "waveletface")
    assert default.err.count(os.linesep) == 1
    assert "ENFACE_MODELS" in default.err
    assert (asked.status, asked.lines[0]["error"]) == (2, "missing_model")
    # With the descriptor back, its templates are built from the stored crops.
    [line] = enface_process("identify", photo, "-g", gallery, "--json").lines
    assert (line["name"], line["method"]) == ("Head A", "fusion")
