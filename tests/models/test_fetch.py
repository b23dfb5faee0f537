import hashlib
import os
import shutil
import socket
import ssl
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from enface.errors import BadModelError, MissingModelError
from enface.models import download, fetch
from enface.models.manifest import MANIFEST, SFACE, YUNET, ZOO
from tests.support import enface, enface_process, rendered, saved

WEIGHTS = b"weights" * 1000
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{SHA256}\nsize {len(WEIGHTS)}\n".encode()


@pytest.fixture
def makers(tmp_path, monkeypatch):
    """SFace's two sources, as files that are served on loopback, and a small model that comes from them."""
    served = tmp_path / "served"
    hub = served / "mirror/opencv/face_recognition_sface/resolve/main" / SFACE.name
    zoo = served / "zoo/face_recognition_sface" / SFACE.name
    for path in (hub, zoo):
        path.parent.mkdir(parents=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        with monkeypatch.context() as patched:
            patched.setenv("ENFACE_CACHE", str(tmp_path / "cache"))
            patched.setenv("HF_ENDPOINT", f"{address}mirror/")
            patched.delenv("ENFACE_MODELS")
            patched.setattr("enface.models.manifest.ZOO", f"{address}zoo")
            yield SimpleNamespace(hub=hub, zoo=zoo, model=replace(SFACE, sha256=SHA256))
        server.shutdown()


@pytest.mark.parametrize(("model", "folder"), [(SFACE, "face_recognition_sface"), (YUNET, "face_detection_yunet")])
def test_without_a_mirror_a_model_comes_from_its_makers(monkeypatch, model, folder):
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    hub, zoo = model.urls()
    assert hub == f"https://huggingface.co/opencv/{folder}/resolve/main/{model.name}"
    assert (zoo, ZOO[:41]) == (f"{ZOO}/{folder}/{model.name}", "https://github.com/opencv/opencv_zoo/raw/")


def test_a_python_with_no_root_certificates_still_trusts_the_usual_ones(makers, monkeypatch):
    contexts = []
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda context, *_: contexts.append(context))
    makers.hub.write_bytes(WEIGHTS)
    fetch.obtain(makers.model)
    assert contexts[0].cert_store_stats()["x509_ca"] > 50


@pytest.mark.parametrize("source", ["hub", "zoo"])
def test_a_download_from_either_source_is_checked_and_kept(makers, source):
    getattr(makers, source).write_bytes(WEIGHTS)
    assert fetch.obtain(makers.model).read_bytes() == WEIGHTS
    getattr(makers, source).unlink()
    assert fetch.obtain(makers.model).read_bytes() == WEIGHTS


def test_a_mirror_that_gives_a_pointer_is_passed_over(makers):
    makers.hub.write_bytes(LFS_POINTER)
    makers.zoo.write_bytes(WEIGHTS)
    assert fetch.obtain(makers.model).read_bytes() == WEIGHTS


@pytest.mark.parametrize("content", [None, LFS_POINTER, WEIGHTS[:-9], b"<html>"], ids=["404", "LFS", "cut", "page"])
def test_a_bad_download_leaves_nothing(makers, content):
    for path in (makers.hub, makers.zoo) if content else ():
        path.write_bytes(content)
    with pytest.raises(MissingModelError, match="ENFACE_MODELS"):
        fetch.obtain(makers.model)
    assert not list(fetch.cache_folder().glob("*"))


def test_a_silent_server_times_out(makers, monkeypatch):
    monkeypatch.setattr(download, "CONNECTION_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr("enface.models.manifest.ZOO", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(MissingModelError, match="timed out"):
            fetch.obtain(makers.model)


@pytest.mark.parametrize("fetchable", [True, False])
def test_enface_models_replaces_a_damaged_file_or_says_that_it_cannot(makers, monkeypatch, fetchable):
    monkeypatch.setattr("enface.models.manifest.MANIFEST", [makers.model])
    makers.hub.write_bytes(WEIGHTS)
    (path := fetch.obtain(makers.model)).write_bytes(WEIGHTS.upper())
    if not fetchable:
        makers.hub.unlink()
    run = enface("models", "--json")
    if fetchable:
        assert (run.status, run.lines[0]["path"], path.read_bytes()) == (0, str(path), WEIGHTS)
    else:
        assert (run.status, run.lines[0]["error"]) == (2, "missing_model")


def test_enface_models_names_a_damaged_file_in_the_users_folder(tmp_path, monkeypatch):
    for model in MANIFEST:
        shutil.copy(fetch.obtain(model), tmp_path)
    (tmp_path / SFACE.name).write_bytes(LFS_POINTER)
    monkeypatch.setenv("ENFACE_MODELS", str(tmp_path))
    run = enface("models", "--json")
    assert (run.status, [line.get("error") for line in run.lines]) == (1, [None, "bad_model"])
    assert SFACE.name in run.lines[-1]["message"]


def test_the_users_folder_comes_first_and_is_checked(makers, tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("ENFACE_MODELS", str(tmp_path))
        (path := tmp_path / SFACE.name).write_bytes(WEIGHTS)
        assert fetch.obtain(makers.model) == path
        path.write_bytes(b"other")
        with pytest.raises(BadModelError):
            fetch.obtain(makers.model)


@pytest.fixture
def offline(tmp_path):
    """The environment of a machine that has no models, and whose proxy is a closed port on loopback."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {
            "ENFACE_MODELS": str(tmp_path),
            "ENFACE_CACHE": str(tmp_path / "cache"),
            "https_proxy": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "no_proxy": "",
        }


def test_with_nothing_fetched_our_own_detector_finds_the_face_and_says_so(tmp_path, offline):
    run = enface_process("pose", saved(tmp_path / "a.jpg", rendered("Head A", 50)), "--json", **offline)
    assert (run.status, [line["pose"]["yaw"] for line in run.lines]) == (0, [pytest.approx(50, abs=5)])
    assert (run.err.count(os.linesep), "own detector" in run.err, YUNET.name in run.err) == (1, True, True)


def test_without_the_descriptor_waveletface_stands_in_and_says_so(tmp_path, offline):
    shutil.copy(fetch.obtain(YUNET), tmp_path)
    photo, gallery = saved(tmp_path / "a.jpg", rendered("Head A")), tmp_path / "people.db"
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
