"""Video as cameras and editors really make it."""

import csv
import io

import av
import cv2
import numpy as np
import pytest

import enface as library
from enface.evaluation.walkers import walkers
from tests.support import data_with, enface, rendered, studio, with_sound, write_video


def encoded_video(path, frames, kind, codec="h264", container_options=None, **options):
    with av.open(str(path), "w", format=kind, options=container_options) as container:
        stream = container.add_stream(codec, 25, options=options)
        stream.height, stream.width = frames[0].shape[:2]
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return path


def sliding(count):
    return [np.roll(rendered("Head A"), 2 * number - count, axis=1) for number in range(count)]


def test_a_street_has_about_as_many_tracks_as_people():
    lines = enface("pose", data_with("clips") / "clips/street.mp4", "--json").lines
    assert 8 <= len({line["track"] for line in lines}) <= 30
    assert len(lines) > 400


def test_walkers_keep_their_tracks_and_their_names():
    found = walkers(library.Engine(), data_with("pointing04", "scenes"), validation=True, clips=1).figures
    figures = {each.measure: each.value for each in found if each.method == "identify"}
    assert figures["IDF1"] > 90
    assert figures["faces with another's name, a clip"] == 0


def test_a_face_that_is_covered_for_three_frames_keeps_its_track_and_misses_no_clear_frame(tmp_path):
    frames, covered = sliding(75), {start + step for start in (11, 33, 58) for step in range(3)}
    for number in covered:
        frames[number][40:330, 20:340] = 70
    lines = enface("pose", write_video(tmp_path / "clip.mp4", frames), "--json").lines
    assert {(line["frame"], line["track"]) for line in lines} == {(each, 1) for each in set(range(75)) - covered}


@pytest.mark.parametrize("first_lit", [0, 1])
def test_every_second_frame_may_be_unlit(tmp_path, first_lit):
    frames = [frame if number % 2 == first_lit else frame // 60 for number, frame in enumerate(sliding(60))]
    lines = enface("pose", write_video(tmp_path / "clip.mp4", frames), "--json").lines
    lit = [line for line in lines if line["frame"] % 2 == first_lit]
    assert (len(lit), len({line["track"] for line in lit})) == (30, 1)


@pytest.mark.parametrize("person", [1, 4, 8])
def test_a_files_small_quick_roll_is_not_smoothed_away(tmp_path, person):
    rolls = np.sin(2 * np.pi * 5 * np.arange(50) / 25)
    turns = [cv2.getRotationMatrix2D((240, 240), -roll, 1) for roll in rolls]
    frames = [
        cv2.warpAffine(studio(person, size=480), turn, (480, 480), borderMode=cv2.BORDER_REPLICATE) for turn in turns
    ]
    lines = enface("pose", write_video(tmp_path / "clip.mp4", frames), "--json").lines
    assert np.polyfit(rolls, [line["pose"]["roll"] for line in lines], 1)[0] == pytest.approx(1, abs=0.1)


def test_b_frames_in_avi_are_one_track_with_rising_times(tmp_path):
    lines = enface("pose", encoded_video(tmp_path / "a.avi", sliding(30), "avi", bf="3"), "--json").lines
    assert {line["track"] for line in lines} == {1}
    assert [line["time"] for line in lines] == pytest.approx(np.arange(30) / 25)


def test_two_joined_transport_streams_go_on_in_time(tmp_path):
    part = encoded_video(tmp_path / "a.ts", sliding(10), "mpegts").read_bytes()
    (tmp_path / "joined.ts").write_bytes(2 * part)
    times = [line["time"] for line in enface("pose", tmp_path / "joined.ts", "--json").lines]
    assert times == pytest.approx(np.arange(20) / 25)


@pytest.mark.parametrize(
    ("kind", "codec", "options"),
    [("mp4", "h264", {"movflags": "faststart"}), ("webm", "libvpx", None), ("avi", "mpeg4", None)],
)
def test_a_video_that_is_cut_short_gives_what_was_read_and_an_error(tmp_path, kind, codec, options):
    whole = encoded_video(tmp_path / "whole", sliding(40), kind, codec, options, g="5")
    with av.open(str(whole)) as container:
        end = [packet.pos for packet in container.demux()][25]
    (tmp_path / "cut").write_bytes(whole.read_bytes()[:end])
    run = enface("pose", tmp_path / "cut", "--json")
    assert (run.status, run.lines[-1]["error"], enface("pose", whole).status) == (1, "unreadable_image", 0)
    assert 15 < len(run.lines) < 30


@pytest.fixture(scope="module")
def in_turn(tmp_path_factory):
    """People 2 and 4 are enrolled. Each shot lasts 1.5 s."""
    frames = [studio(person) for person in (2, 7, 4, 8, 7, 2) for _ in range(6)]
    return write_video(tmp_path_factory.mktemp("video") / "turns.mp4", frames, np.arange(36) / 4)


def test_the_summary_has_a_row_for_each_person_and_stretch(london_gallery, in_turn):
    lines = enface("identify", in_turn, "-g", london_gallery.store.location, "--summary", "--json").lines
    assert [line["who"] for line in lines] == ["002", "stranger 1", "004", "stranger 2", "stranger 1", "002"]
    assert [(line["start"], line["end"]) for line in lines] == [(1.5 * shot, 1.5 * shot + 1.25) for shot in range(6)]
    assert all(line["start"] <= line["time"] == line["frame"] / 4 <= line["end"] for line in lines)


def test_only_takes_several_names_and_counts_their_files(london_gallery, in_turn):
    run = enface("identify", in_turn, "-g", london_gallery.store.location, "--only", "002", "--only", "004")
    assert [line.split()[0] for line in run.lines[1:]] == ["002", "004", "002"]
    assert run.err.splitlines() == ["002 is in 1 of 1 file.", "004 is in 1 of 1 file."]


def test_a_score_is_given_only_in_frames_where_it_was_measured(rendered_gallery, tmp_path):
    frames = [rendered("Head A", yaw // 3) for yaw in range(30)]
    out = enface("identify", write_video(tmp_path / "clip.mp4", frames), "-g", rendered_gallery, "--csv").out
    rows = list(csv.DictReader(io.StringIO(out)))
    scores = [row["score"] for row in rows if row["score"]]
    assert 3 <= len(set(scores)) == len(scores) < len(rows)
    assert [(row["name"], int(row["frame"])) for row in rows] == [("Head A", frame) for frame in range(30)]
    assert [int(rows[0][key]) for key in ("x0", "y0", "x1", "y1")] == pytest.approx(
        library.find_faces(frames[0])[0].box, abs=3
    )
    assert float(rows[0]["confidence"]) > 0.9


def test_a_tracks_number_picks_whom_to_enrol(tmp_path):
    clip = write_video(tmp_path / "two.mp4", [np.hstack([studio(1), studio(7)])] * 4)
    right = next(line["track"] for line in enface("pose", clip, "--json").lines if line["box"][0] > 300)
    assert "--track" in enface("enroll", "Ada", clip, "-g", tmp_path / "g.db").err
    assert enface("enroll", "Ada", clip, "-g", tmp_path / "g.db", "--track", right).status == 0
    with library.Gallery(tmp_path / "g.db") as gallery:
        assert [gallery.identify(studio(each, "neutral_front"))[0].name for each in (1, 7)] == [None, "Ada"]


def test_a_drawn_copy_keeps_the_sound(tmp_path):
    enface("pose", with_sound(tmp_path / "clip.mov", sliding(25)), "--draw", tmp_path / "drawn")
    with av.open(str(tmp_path / "drawn/clip.mp4")) as drawn:
        assert sum(frame.samples for frame in drawn.decode(audio=0)) == pytest.approx(48_000, abs=2500)
