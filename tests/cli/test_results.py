"""Results that explain themselves, and the search for one person."""

import csv
import io
import json

import numpy as np
import pytest

from tests.support import enface, rendered, saved, write_video


def rows(run):
    return list(csv.DictReader(io.StringIO(run.out)))


@pytest.fixture
def pair(tmp_path):
    """A stranger on the left, and Head B, who is a little larger."""
    pixels = np.full((360, 660, 3), 150, np.uint8)
    pixels[:300, :300], pixels[:, 300:] = rendered("stranger", size=300), rendered("Head B", -20)
    return saved(tmp_path / "pair.jpg", pixels)


def test_the_table_and_csv_say_why_a_face_is_unknown_and_who_was_nearest(pair, rendered_gallery):
    command = ["identify", pair, "-g", rendered_gallery]
    lines, (named, unknown), table = enface(*command, "--json").lines, rows(enface(*command, "--csv")), enface(*command)
    nearest = lines[1]["candidates"][0]["name"]
    assert [(row["name"], row["reason"], row["nearest"], row["face"]) for row in (named, unknown)] == [
        ("Head B", "", "Head B", "1"),
        ("", "below_threshold", nearest, "2"),
    ]
    assert [json.loads(row["box"]) for row in (named, unknown)] == [line["box"] for line in lines]
    assert f"below_threshold  {nearest}" in table.lines[2]
    assert table.lines[2].index("below_threshold") == table.lines[0].index("reason")


def test_two_candidates_that_are_too_close_are_both_named(gallery_file, tmp_path):
    twin = [saved(tmp_path / f"{yaw}.png", rendered("Head A", yaw)) for yaw in (0, 30, -30)]
    enface("enroll", "Twin", *twin, "--force", "-g", gallery_file)
    row = enface("identify", saved(tmp_path / "a.jpg", rendered("Head A", 15)), "-g", gallery_file).lines[1]
    assert "too_close" in row
    assert "Head A or Twin" in row or "Twin or Head A" in row


def test_columns_for_video_appear_only_for_video(pair, rendered_gallery, tmp_path):
    clip, known = write_video(tmp_path / "clip.mp4", [rendered("Head A")]), ["-g", rendered_gallery]
    assert not {"track", "time"} & set(enface("pose", pair).lines[0].split())
    header = "name,score,threshold,method,yaw,pitch,roll,track,time,path,reason,nearest,face,box,quality"
    header += ",confidence,x0,y0,x1,y1"
    assert enface("identify", pair, clip, *known, "--csv").lines[0] == f"{header},frame"
    assert enface("identify", pair, *known, "--csv").lines[0] == header.replace("track,time,", "")


def test_drawings_keep_the_folders_structure(tmp_path):
    for name in ("2019/trip/a.jpg", "2019/a.jpg", "2020/a.jpg"):
        saved(tmp_path / "in" / name, rendered("Head A", size=120))

    def drawn(folder, *paths):
        assert enface("pose", *(tmp_path / "in" / path for path in paths), "--draw", tmp_path / folder).status == 0
        return sorted(file.relative_to(tmp_path / folder).as_posix() for file in (tmp_path / folder).rglob("*.*"))

    assert drawn("one", "2019") == ["a.jpg", "trip/a.jpg"]
    assert drawn("two", "2019/trip", "2019/../2020/a.jpg") == ["2020/a.jpg", "trip/a.jpg"]
    assert drawn("one", "2020/a.jpg") == ["a-2.jpg", "a.jpg", "trip/a.jpg"]


def test_only_lists_one_persons_photos_and_times(pair, rendered_gallery, tmp_path):
    other = saved(tmp_path / "other.jpg", rendered("Head A"))
    frames = [rendered(name) for name in ("Head B", "Head B", "Head A", "Head A", "Head B", "Head B")]
    clip = write_video(tmp_path / "clip.mp4", frames, [0, 0.5, 1, 1.5, 2, 2.25])
    without = write_video(tmp_path / "without.mp4", frames[2:4])
    command = ["identify", pair, other, clip, without, "--only", " Head  B", "-g", rendered_gallery]
    run = enface(*command, "--csv", "--draw", tmp_path / "drawn")
    assert [(row["name"], row["path"], row["time"], row["end"]) for row in rows(run)] == [
        ("Head B", str(pair), "", ""),
        ("Head B", str(clip), "0.0", "0.5"),
        ("Head B", str(clip), "2.0", "2.25"),
    ]
    assert (run.status, run.err) == (0, "Head B is in 2 of 4 files.\n")
    assert sorted(file.name for file in (tmp_path / "drawn").iterdir()) == ["clip.mp4", "pair.jpg"]
    assert [line.get("frame") for line in enface(*command, "--json").lines] == [None, 0, 1, 4, 5]


def test_only_refuses_a_name_that_is_not_enrolled(pair, rendered_gallery):
    run = enface("identify", pair, "--only", "head b", "-g", rendered_gallery)
    assert (run.status, run.err) == (2, "enface: head b is not in the gallery, but Head B is [no_such_person]\n")


def test_verify_has_the_face_option_that_it_advises(pair, tmp_path):
    alone = saved(tmp_path / "b.jpg", rendered("Head B"))
    assert "--face" in enface("verify", alone, pair, "--json").lines[0]["message"]

    def answer(*arguments):
        [line] = enface("verify", *arguments, "--json").lines
        return line.get("error", line.get("same"))

    assert [answer(alone, pair, "--face", number) for number in (1, 2, 3)] == [True, False, "no_face"]
    assert answer(pair, alone, "--face", 2) is False
    assert enface("verify", pair, alone, "--face", 2).lines[0].startswith("Not shown to be the same person")
    assert answer(pair, pair, "--face", 2) == "bad_argument"
    assert answer(pair, pair, "--face", 2, "--face", 2) is True
