"""Pipes, redirected output, and outputs that must not replace what is there."""

import itertools
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from enface.support import progress
from tests.support import enface, rendered, saved, write_video

COMMAND = [sys.executable, "-m", "enface"]


@pytest.fixture
def photo(tmp_path):
    return saved(tmp_path / "a.jpg", rendered("Head A", 15))


def piped(file, pipe):
    if not hasattr(os, "mkfifo"):
        pytest.skip("needs named pipes")
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[file.read_bytes()], daemon=True).start()
    return pipe


def test_no_output_replaces_a_gallery(photo, gallery_file, tmp_path):
    before, known = gallery_file.read_bytes(), ["-g", gallery_file]
    png, glb = (Path(shutil.copy(gallery_file, tmp_path / name)) for name in ("people.png", "people.glb"))
    for command in (
        *(["demo", "-o", target] for target in (gallery_file, png)),
        *(["frontalize", photo, "-o", target] for target in (gallery_file, png)),
        *(["reconstruct", photo, "-o", target] for target in (gallery_file, glb)),
        *(["backup", target, *known] for target in (gallery_file, png, photo)),
        ["evaluate", "synthetic", "-o", gallery_file],
        ["export", "Head A", "-o", gallery_file, *known],
        ["photos", "Head A", "-o", gallery_file, *known],
        ["group", photo, "-o", gallery_file],
        ["pose", photo, "--draw", gallery_file],
    ):
        run = enface(*command, "--json")
        assert (run.status, run.lines[-1]["error"] in ("bad_argument", "unwritable")) == (2, True), command
    assert {file.read_bytes() for file in (gallery_file, png, glb)} == {before}
    shutil.copy(gallery_file, sidecar := tmp_path / "a.jpg.xmp")
    assert enface("identify", photo, "--xmp", *known, "--json").lines[-1]["error"] == "bad_sidecar"
    assert sidecar.read_bytes() == before


def test_no_output_replaces_an_input(tmp_path):
    (folder := tmp_path / "in/Head A").mkdir(parents=True)
    Image.fromarray(rendered("Head A")).save(picture := folder / "1.png")
    (link := tmp_path / "link.png").symlink_to(picture)
    before = picture.read_bytes()
    for command in (
        ["demo", folder.parent, "-o", picture],
        ["frontalize", folder, "-o", link],
        ["group", folder, "-o", folder],
    ):
        assert enface(*command, "--json").lines[0]["error"] == "bad_argument"
    assert (picture.read_bytes(), list(folder.iterdir())) == (before, [picture])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output_is_one_line(photo):
    with Path("/dev/full").open("w") as full:
        run = subprocess.run([*COMMAND, "pose", photo, "--json"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr.count("\n"), run.stderr.endswith("[unwritable]\n")) == (2, 1, True)


def test_redirected_csv_keeps_a_name_that_the_code_page_lacks(gallery_file):
    enface("rename", "Head A", "Łukasz", "-g", gallery_file)
    windows = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert "Łukasz,3".encode() in subprocess.check_output([*COMMAND, "list", "--csv", "-g", gallery_file], env=windows)


def test_a_photo_through_a_pipe_is_read_and_drawn_like_its_file(photo, rendered_gallery, tmp_path):
    for number, command in enumerate((["pose"], ["identify", "-g", rendered_gallery])):
        pipe, drawn = piped(photo, tmp_path / f"pipe{number}"), tmp_path / f"drawn{number}"
        run = enface(*command, photo, pipe, "--json", "--draw", drawn)
        assert (run.status, run.lines[1]) == (0, {**run.lines[0], "path": str(pipe)})
        assert (drawn / "a.jpg").read_bytes() == (drawn / f"pipe{number}.jpg").read_bytes()


def test_the_other_commands_read_pipes(photo, tmp_path):
    pipes = [piped(photo, tmp_path / f"pipe{number}") for number in range(3)]
    assert enface("enroll", "Ada", pipes[0], "-g", tmp_path / "new.db", "--json").lines[0]["added"] == 1
    assert enface("verify", photo, pipes[1], "--json").lines[0]["same"]
    assert enface("group", photo, pipes[2], "-o", tmp_path / "groups").status == 0
    assert len(list((tmp_path / "groups/unnamed-001").iterdir())) == 2


def test_a_video_through_a_pipe_gets_its_columns_and_its_drawing(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [np.array(rendered("Head A"))] * 2)
    run = enface("pose", piped(clip, tmp_path / "pipe"), "--csv", "--draw", tmp_path / "drawn")
    assert (len(run.lines), "time,track" in run.lines[0]) == (3, True)
    assert [file.name for file in (tmp_path / "drawn").iterdir()] == ["pipe.mp4"]


def test_long_work_is_logged_now_and_then(monkeypatch, caplog):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=itertools.count(0, 4).__next__))
    progress.show_bars(None)
    with caplog.at_level("INFO", "enface.progress"), progress.bar("Fitting", 7) as advance:
        for _ in range(7):
            advance(1)
    assert caplog.messages == ["Fitting: 3 of 7", "Fitting: 6 of 7"]
