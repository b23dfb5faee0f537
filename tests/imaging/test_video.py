import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enface.errors import PhotoError
from enface.imaging.video import is_video, read_frames
from tests.support import write_video


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = [np.full((48, 64, 3), 40 * number, np.uint8) for number in range(5)]
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4", frames).read_bytes()


def test_frames_come_in_order_with_their_times(clip):
    assert is_video(clip)
    frames = list(read_frames(io.BytesIO(clip)))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08, 0.12, 0.16])
    assert [frame.pixels.mean() for frame in frames] == pytest.approx([0, 40, 80, 120, 160], abs=3)


@given(st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), min_size=1, max_size=12))
def test_damage_gives_frames_or_a_photo_error(clip, changes):
    content = bytearray(clip)
    for place, value in changes:
        content[place % len(content)] = value
    try:
        assert all(frame.pixels.shape[2] == 3 for frame in read_frames(io.BytesIO(content)))
    except PhotoError:
        return


def test_a_playlist_cannot_make_it_read_another_file(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp4").write_bytes(clip)
    with pytest.raises(PhotoError):
        list(read_frames(io.BytesIO(b"ffconcat version 1.0\nfile other.mp4\n")))
