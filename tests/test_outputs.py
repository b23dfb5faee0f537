"""Results and cached files: what they may replace, and what a failure leaves."""

import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from enface.errors import BadArgumentError, UnwritableError
from enface.support.folders import derived
from enface.support.outputs import KINDS, creating, replacing, write_outputs
from tests.storage.support import FORMATS
from tests.support import encoded, enface

PIXELS = np.zeros((4, 4, 3), np.uint8)
SAMPLES = {
    ".png": encoded(PIXELS, "PNG"),
    ".jpg": encoded(PIXELS),
    ".webp": encoded(PIXELS, "WEBP"),
    ".glb": b"glTF\2\0\0\0",
    ".ply": b"ply\nformat ascii 1.0\n",
    ".obj": b"mtllib head.mtl\nv 0 0 0\n",
    ".mtl": b"newmtl skin\n",
    ".html": b"<!doctype html><title>enface: london</title>",
    ".json": b'{\n "set": "london"}',
}


@pytest.mark.parametrize("ending", SAMPLES)
def test_an_output_replaces_only_its_own_kind(tmp_path, ending):
    path = tmp_path / f"out{ending.upper()}"
    others = [content for other, content in SAMPLES.items() if other != ending]
    for content in (*others, b"# my notes\n", b"plywood, 2 sheets\n", b'{"mine": 1}', b"<title>Mine</title>"):
        path.write_bytes(content)
        with pytest.raises(BadArgumentError):
            write_outputs({path: b"new"})
        assert path.read_bytes() == content
    for content in (SAMPLES[ending], b""):
        path.write_bytes(content)
        write_outputs({path: b"new"})
        assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"new", [path])


@pytest.mark.parametrize("ending", [*KINDS, ".db", ""])
def test_no_output_replaces_a_gallery_whatever_it_is_called(tmp_path, ending):
    gallery = shutil.copyfile(FORMATS / "1.db", tmp_path / f"people{ending}")
    (link := tmp_path / "link.png").symlink_to(gallery)
    for path in (gallery, link):
        with pytest.raises(BadArgumentError):
            write_outputs({path: SAMPLES[".png"]})
    assert gallery.read_bytes() == (FORMATS / "1.db").read_bytes()


def test_the_demo_leaves_a_gallery_alone(tmp_path):
    gallery = shutil.copyfile(FORMATS / "1.db", tmp_path / "people.db")
    assert enface("demo", "-o", gallery).status == 2
    assert gallery.read_bytes() == (FORMATS / "1.db").read_bytes()


def test_a_folder_or_a_pipe_is_refused(tmp_path):
    (tmp_path / "folder.png").mkdir(), os.mkfifo(tmp_path / "pipe.png")
    for path in tmp_path.iterdir():
        with pytest.raises(BadArgumentError):
            write_outputs({path: b"new"})


def test_an_input_is_never_replaced_under_any_of_its_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (photo := tmp_path / "photo.png").write_bytes(SAMPLES[".png"])
    Path("soft.png").symlink_to(photo), Path("hard.png").hardlink_to(photo)
    for name in ("photo.png", f"../{tmp_path.name}/photo.png", "soft.png", "hard.png", "new/../photo.png"):
        with pytest.raises(BadArgumentError, match="one of the inputs"):
            write_outputs({Path("first.png"): b"new", Path(name): b"new"}, iter([Path("missing.png"), photo]))
    assert (photo.read_bytes(), Path("first.png").exists()) == (SAMPLES[".png"], False)


def test_a_write_that_fails_leaves_every_old_file_and_no_other(tmp_path):
    old = {tmp_path / f"head{ending}": SAMPLES[ending] for ending in (".obj", ".png")}
    write_outputs(old)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(UnwritableError, match=r"head\.png"):
            write_outputs(dict(zip(old, (b"small", bytes(5000)), strict=True)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "head.png"):
        raise KeyboardInterrupt
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == old


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    write_outputs({(path := tmp_path / "face.png"): SAMPLES[".png"]}, private=True)
    (link := tmp_path / "link.png").symlink_to(path)
    write_outputs({link: b"new"})
    assert (path.read_bytes(), path.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o600, True)


def test_creating_never_replaces_a_file_that_appeared_meanwhile(tmp_path, monkeypatch):
    for name in ("unnamed", "named"):
        with pytest.raises(UnwritableError), creating(path := tmp_path / name):
            path.write_bytes(b"theirs")
        assert path.read_bytes() == b"theirs"
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    assert len(list(tmp_path.iterdir())) == 2


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 103), st.integers(0, 255), st.booleans())
def test_a_damaged_cache_file_is_built_again_once(tmp_path, monkeypatch, place, flips, cut):
    monkeypatch.setenv("ENFACE_CACHE", str(tmp_path))
    content, builds = bytes(range(100)), []
    derived("table", lambda: content)
    stored = bytearray((tmp_path / "table").read_bytes())
    stored[place] ^= flips
    (tmp_path / "table").write_bytes(stored[:place] if cut else stored)
    assert [derived("table", lambda: builds.append(1) or content) for _ in range(2)] == [content] * 2
    assert len(builds) == bool(cut or flips)


def test_an_unwritable_cache_only_costs_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ENFACE_CACHE", str(tmp_path / "file" / "cache"))
    assert derived("table", lambda: b"built") == b"built"
