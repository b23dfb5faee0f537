import numpy as np
import pytest
from PIL import Image

import enface
from tests.support import rendered, studio


def follow(tracker, frames, start=0.0):
    return [tracker.update(frame, time=start + number / 25) for number, frame in enumerate(frames)]


def test_a_name_comes_at_once_and_stays_through_a_turn_to_profile(rendered_gallery):
    with enface.Gallery(rendered_gallery) as gallery:
        seen = follow(gallery.tracker(), [rendered("Head B", yaw) for yaw in range(0, 91, 5)])
    assert {(each.track, each.name) for [each] in seen} == {(1, "Head B")}
    assert seen[-1][0].pose.yaw == pytest.approx(90, abs=10)


@pytest.mark.parametrize("person", [2, 4])
def test_a_name_stays_through_a_real_turn_that_comes_in_jumps(data, person):
    def view(series, pan):
        with Image.open(next(data.glob(f"pointing04/*/person{person:02}{series}??+0{pan:+}.jpg"))) as photo:
            return np.asarray(photo.convert("RGB"))

    with enface.Gallery(":memory:") as gallery:
        gallery.enroll("Ada", view(1, 0))
        seen = follow(gallery.tracker(), [view(2, pan) for pan in range(0, 91, 15) for _ in range(3)])
    assert {(each.track, each.name) for [each] in seen} == {(1, "Ada")}


def test_a_cut_ends_a_track_although_the_camera_reuses_its_buffer(london_gallery):
    tracker, frame = london_gallery.tracker(), studio(3).copy()
    [before] = tracker.update(frame, 0)
    frame[:] = studio(10)
    [after] = tracker.update(frame, 0.04)
    assert [(each.track, each.name) for each in (before, after)] == [(1, "003"), (2, None)]


def test_poses_are_steadier_than_each_frames_own():
    random, still = np.random.default_rng(0), studio(4, "neutral_left_3quarter")
    frames = [np.clip(still + random.normal(0, 10, still.shape), 0, 255).astype(np.uint8) for _ in range(25)]
    tracked = [(each.pose.yaw, each.pose.pitch) for [each] in follow(enface.Engine().tracker(), frames)]
    alone = [(each.pose.yaw, each.pose.pitch) for [each] in map(enface.find_faces, frames)]
    assert np.abs(np.diff(tracked[5:], axis=0)).mean() < 0.6 * np.abs(np.diff(alone[5:], axis=0)).mean()


def test_a_track_follows_a_rename_and_loses_a_forgotten_name(gallery_file):
    with enface.Gallery(gallery_file) as gallery:
        tracker, frame = gallery.tracker(), rendered("Head A")
        names = [tracker.update(frame, 0)[0].name]
        gallery.rename("Head A", "A")
        names.append(tracker.update(frame, 0.04)[0].name)
        gallery.forget("A")
        assert [*names, tracker.update(frame, 0.08)[0].name] == ["Head A", "A", None]
