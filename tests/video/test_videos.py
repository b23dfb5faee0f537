from itertools import groupby

import av
import cv2
import numpy as np
import pytest

import enface as library
from enface.subjects import Pick
from tests.support import enface, rendered, studio, write_video

TURN = range(-60, 61, 4)


@pytest.fixture(scope="module")
def turning(tmp_path_factory):
    """Two frames in three are blurred."""
    frames = [rendered("Head A", yaw) for yaw in TURN]
    frames = [cv2.blur(frame, (7, 1)) if number % 3 else frame for number, frame in enumerate(frames)]
    return write_video(tmp_path_factory.mktemp("video") / "turning.mp4", frames)


def test_a_turning_head_is_one_named_track_and_is_drawn(turning, rendered_gallery, tmp_path):
    lines = enface("identify", turning, "-g", rendered_gallery, "--json", "--draw", tmp_path).lines
    assert [line["frame"] for line in lines] == list(range(len(TURN)))
    assert {(line["track"], line["name"]) for line in lines} == {(1, "Head A")}
    assert [line["pose"]["yaw"] for line in lines] == pytest.approx(list(TURN), abs=8)
    with av.open(str(tmp_path / "turning.mp4")) as drawn:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in drawn.decode(video=0)]
    assert len(frames) == len(TURN)
    assert (frames[5][:, :, 1] > frames[5][:, :, 0] + 50).sum() > 500  # the green of a name


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_phones_rotation_and_uneven_frame_times_are_honoured(tmp_path, quarter_turns):
    upright, times = rendered("Head A", 20)[:, 30:330], [0, 0.03, 0.2, 0.25, 1.0]
    video = write_video(tmp_path / "phone.mov", [np.rot90(upright, -quarter_turns)] * 5, times, 90 * quarter_turns)
    lines = enface("pose", video, "--json").lines
    assert [line["time"] for line in lines] == pytest.approx(times)
    assert lines[-1]["box"] == pytest.approx(library.find_faces(upright)[0].box, abs=4)


def test_a_cut_carries_no_name_even_between_people_in_the_same_seat(london_gallery, tmp_path):
    people = [1, 7, 2, 3, 10, 8, 9, 4, 5, 11, 6]
    video = write_video(tmp_path / "cuts.mp4", [studio(person) for person in people for _ in range(3)])
    lines = enface("identify", video, "-g", london_gallery.store.location, "--json").lines
    assert [line["name"] for line in lines] == [
        f"{person:03}" if person <= 6 else None for person in people for _ in range(3)
    ]


def test_a_slow_dissolve_carries_no_name(london_gallery, tmp_path):
    shares = np.clip(np.linspace(-0.5, 1.5, 60), 0, 1)
    video = write_video(
        tmp_path / "fade.mp4", [cv2.addWeighted(studio(4), 1 - share, studio(8), share, 0) for share in shares]
    )
    names = [line["name"] for line in enface("identify", video, "-g", london_gallery.store.location, "--json").lines]
    assert (set(names[:10]), set(names[-15:])) == ({"004"}, {None})


@pytest.mark.parametrize(("stranger", "known"), [(10, 9), (12, 11)])
def test_a_name_is_not_dated_back_through_a_dissolve(tmp_path, stranger, known):
    shares = np.clip(np.linspace(-0.1, 1.4, 16), 0, 1)
    frames = [cv2.addWeighted(studio(stranger), 1 - share, studio(known), share, 0) for share in shares]
    video = write_video(tmp_path / "fade.mp4", frames, [0.08 * number for number in range(16)])
    with library.Gallery(tmp_path / "one.db") as gallery:
        gallery.enroll("Ada", studio(known, "neutral_front"))
    names = [line["name"] for line in enface("identify", video, "-g", tmp_path / "one.db", "--json").lines]
    assert (set(names[:3]), set(names[-5:])) == ({None}, {"Ada"})


def test_a_cut_with_one_blended_frame_carries_no_name(london_gallery):
    for known, stranger in zip(range(1, 7), range(7, 13), strict=True):
        tracker, frames = london_gallery.tracker(), [studio(known), studio(stranger)]
        frames.insert(1, cv2.addWeighted(frames[0], 0.5, frames[1], 0.5, 0))
        names = [tracker.update(frame, number / 25)[0].name for number, frame in enumerate(frames)]
        assert (names[0], names[2]) == (f"{known:03}", None)


def test_a_crossing_carries_no_name(london_gallery, tmp_path):
    known, stranger, frames, lefts = studio(4)[20:280, 65:235], studio(8)[20:280, 65:235], [], range(0, 471, 10)
    for left in lefts:
        frames.append(frame := np.full((260, 640, 3), 220, np.uint8))
        frame[:, left : left + 170] = known
        frame[:, 470 - left : 640 - left] = stranger
    lines = enface(
        "identify", write_video(tmp_path / "cross.mp4", frames), "-g", london_gallery.store.location, "--json"
    ).lines
    for number, faces in groupby(lines, lambda line: line["frame"]):
        named = [(line["box"][0] + line["box"][2]) / 2 for line in faces if line["name"]]
        assert all(abs(middle - (555 - lefts[number])) > 25 for middle in named)
        if abs(lefts[number] - 235) > 130:
            assert named == pytest.approx([lefts[number] + 85], abs=20)


def test_a_clip_enrols_and_reconstructs_from_sharp_spread_views(turning, tmp_path):
    with library.Gallery(tmp_path / "clip.db") as gallery:
        assert 4 <= gallery.enroll("Head A", turning).photos <= 7
        assert gallery.enroll("Head A", turning.read_bytes()).added == 0
        assert gallery.identify(rendered("Head A", 25, 10))[0].name == "Head A"
    yaws = [pose.yaw for pose in library.reconstruct(turning).poses]
    assert min(yaws) < -40 < 40 < max(yaws)
    sharp = np.array(TURN[::3])
    assert np.mean([np.abs(sharp - yaw).min() < 3 for yaw in yaws]) > 0.5


def test_a_broken_video_is_one_failure_in_a_batch(turning, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(turning.read_bytes()[:3000])
    run = enface("pose", tmp_path / "cut.mp4", turning, "--json")
    assert (run.status, run.lines[0]["error"], len(run.lines)) == (1, "unreadable_image", len(TURN) + 1)


@pytest.mark.parametrize(("subject", "bystander"), [(1, 7), (3, 10), (8, 4)])
def test_a_bystander_in_a_clip_is_not_enrolled(tmp_path, subject, bystander):
    """The bystander's few frames are the sharper ones."""
    blurred = cv2.GaussianBlur(studio(subject), (0, 0), 1.0)
    clip = write_video(tmp_path / "clip.mp4", [studio(bystander)] * 3 + [blurred] * 30)
    with library.Gallery(":memory:") as gallery:
        gallery.enroll("Ada", clip)
        assert [gallery.identify(studio(each, "neutral_front"))[0].name for each in (subject, bystander)] == [
            "Ada",
            None,
        ]


def test_a_clip_of_two_people_in_turn_is_refused(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [studio(1)] * 8 + [studio(7)] * 7)
    with library.Gallery(":memory:") as gallery, pytest.raises(library.errors.SeveralFacesError):
        gallery.enroll("Ada", clip)


def test_identify_gives_a_match_for_each_track_of_a_clip(london_gallery, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [studio(person) for person in (2, 7, 5) for _ in range(3)])
    matches = london_gallery.identify(clip)
    assert [(each.name, each.track, each.frame) for each in matches] == [("002", 1, 0), (None, 2, 3), ("005", 3, 6)]


def test_a_clip_of_someone_else_has_one_vote_however_many_views_it_gives(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [rendered("Head A", yaw) for yaw in TURN[9:22:2]])
    sources = [clip, studio(1), studio(1, "neutral_front")]
    with library.Gallery(":memory:") as gallery:
        assert len(gallery.engine.subjects.views_of(clip, Pick())) > 2
        assert list(gallery.review("Ada", sources).photos) == [0]
        assert list(gallery.review("Ada", sources[:2]).photos) == [0, 1]
    with pytest.raises(library.errors.DifferentPeopleError, match=r"clip\.mp4"):
        library.reconstruct(sources)


def test_enrolling_a_clip_by_a_papers_method_fetches_no_descriptor(tmp_path, monkeypatch):
    engine = library.Engine()
    assert engine.finder
    monkeypatch.setattr("enface.loading.find", lambda model: None)
    monkeypatch.setattr("enface.loading.obtain", lambda model: pytest.fail(f"{model.name} was fetched"))
    with library.Gallery(":memory:", engine=engine) as gallery:
        assert (
            gallery.enroll("Ada", write_video(tmp_path / "clip.mp4", [studio(1)] * 2), method="waveletface").added == 1
        )
