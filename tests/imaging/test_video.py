import io

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from enface.errors import ClipTooLongError, ImageTooLargeError, OutOfMemoryError, PhotoError
from enface.imaging import video
from enface.imaging.media import read_media
from enface.imaging.tones import tone_mapped
from enface.imaging.video import Clip, is_video
from tests.imaging.hdr import hdr_signal
from tests.support import encoded, rendered, write_video

Turn = Image.Transpose


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = [np.full((48, 64, 3), 40 * number, np.uint8) for number in range(5)]
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4", frames).read_bytes()


def test_frames_come_in_order_with_their_times(clip):
    assert is_video(clip)
    frames = list(read_media(io.BytesIO(clip)).frames())
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08, 0.12, 0.16])
    assert [frame.pixels.mean() for frame in frames] == pytest.approx([0, 40, 80, 120, 160], abs=3)


@given(st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), min_size=1, max_size=12))
def test_damage_gives_frames_or_a_photo_error(clip, changes):
    content = bytearray(clip)
    for place, value in changes:
        content[place % len(content)] = value
    try:
        assert all(frame.pixels.shape[2] == 3 for frame in Clip(bytes(content)).frames())
    except PhotoError:
        return


def test_a_playlist_cannot_make_it_read_another_file(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp4").write_bytes(clip)
    with pytest.raises(PhotoError):
        list(Clip(b"ffconcat version 1.0\nfile other.mp4\n").frames())


@pytest.mark.parametrize("container", ["mp4", "matroska", "avi"])
def test_metadata_that_is_not_utf_8_does_no_harm(container):
    content = recorded([np.zeros((32, 32, 3), np.uint8)], container)
    assert b"Lavf" in content  # the muxer's name
    assert len(list(Clip(content.replace(b"Lavf", b"caf\xe9")).frames())) == 1


def recorded(frames, container="mp4", codec="h264", options=None, matrix=None, **settings):
    """Encode RGB frames of 8 or 16 bits, at 25 a second."""
    with av.open(file := io.BytesIO(), "w", format=container) as output:
        stream = output.add_stream(codec, 25, options=options or {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        if matrix:
            a, b, c, d = (65536 * each for each in matrix)
            stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 2**30])
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(pixels), "rgb24" if pixels.itemsize == 1 else "rgb48le"
            )
            if pixels.itemsize == 2:
                frame = frame.reformat(format="yuv420p10le", dst_colorspace="bt2020", dst_color_range="MPEG")
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((1, 0, 0, 1), None),
        ((-1, 0, 0, 1), Turn.FLIP_LEFT_RIGHT),
        ((1, 0, 0, -1), Turn.FLIP_TOP_BOTTOM),
        ((-1, 0, 0, -1), Turn.ROTATE_180),
        ((0, 1, -1, 0), Turn.ROTATE_270),  # a phone held upright
        ((0, -1, 1, 0), Turn.ROTATE_90),
        ((0, 1, 1, 0), Turn.TRANSPOSE),
        ((0, -1, -1, 0), Turn.TRANSVERSE),
    ],
)
def test_every_display_matrix_is_applied(matrix, shown):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32] = 255
    expected = np.asarray(stored if shown is None else Image.fromarray(stored).transpose(shown), int)
    errors = [np.abs(frame.pixels - expected).mean() for frame in Clip(recorded([stored] * 2, matrix=matrix)).frames()]
    assert errors == pytest.approx([0, 0], abs=2)


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_looks_like_the_sdr_original(transfer):
    original = rendered("Head A", size=128).copy()
    original[:32, :32], original[:32, -32:] = (200, 60, 40), (40, 160, 60)
    colour = {"pix_fmt": "yuv420p10le", "color_trc": transfer, "color_primaries": 9, "colorspace": 9}
    [frame] = Clip(recorded([hdr_signal(original, transfer)], options={"crf": "4"}, **colour)).frames()
    assert np.abs(frame.pixels - original.astype(int)).mean() < 3
    assert frame.pixels[16, [16, -16]] == pytest.approx(original[16, [16, -16]].astype(int), abs=6)


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.58), (18, 0.75)], ids=["PQ", "HLG"])
def test_reference_white_is_nearly_white_and_highlights_are_not_clipped(transfer, white):
    signal = np.rint(65535 * np.array([0, white, white + 0.08, 1])).astype(np.uint16)
    black, paper, highlight, peak = tone_mapped(np.dstack([signal] * 3), transfer, 9)[0, :, 1]
    assert black == 0
    assert 235 < paper < highlight < peak


@pytest.mark.parametrize("codec", ["h264", "hevc", "mpeg2video"])
@pytest.mark.parametrize("offset", [0, 77], ids=["at a packet", "within a packet"])
def test_a_transport_stream_may_start_anywhere(codec, offset):
    frames = [np.roll(rendered("Head A", size=96), 2 * number, axis=1) for number in range(40)]
    content = recorded(frames, "mpegts", codec, gop_size=10)
    whole = [frame.pixels for frame in Clip(content).frames()]
    for share in (0.15, 0.4, 0.6):
        segment = content[int(len(content) * share) // 188 * 188 + offset :]
        assert is_video(segment)
        rest = list(Clip(segment).frames())
        assert len(rest) >= 10
        assert rest[0].time == 0
        assert np.array_equal([frame.pixels for frame in rest], whole[-len(rest) :])


def test_regular_data_is_not_taken_for_a_transport_stream():
    assert not is_video(b"G" * 2000)
    assert not is_video(encoded(Image.new("RGBA", (64, 64), (0x47, 0, 0, 0x10)), "BMP"))


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts", "flv"])
def test_a_long_clip_is_refused_before_any_decoding(container, monkeypatch):
    long = Clip(recorded([np.zeros((48, 64, 3), np.uint8)] * 50, container))
    assert len(list(long.frames(max_seconds=2, max_frames=50))) == 50
    monkeypatch.delattr(video, "_decoded")
    with pytest.raises(ClipTooLongError, match=r"longer than 1\.5 s"):
        next(long.frames(max_seconds=1.5))
    with pytest.raises(ClipTooLongError, match="too long; trim it to under 49 frames"):
        next(long.frames(max_frames=49))


def test_a_limit_holds_where_the_packets_do_not_show_it(clip, monkeypatch):
    monkeypatch.setattr(video, "_packet_times", lambda _: [])
    for limit in ({"max_seconds": 0.1}, {"max_frames": 3}):
        with pytest.raises(ClipTooLongError):
            list(Clip(clip).frames(**limit))


def test_a_video_of_an_absurd_shape_is_refused():
    with pytest.raises(ImageTooLargeError):
        next(Clip(recorded([np.zeros((2, 4000, 3), np.uint8)])).frames())


def test_a_lack_of_memory_is_not_called_damage(clip, monkeypatch):
    monkeypatch.setattr(video, "as_shown", lambda *_: np.empty(2**60, np.uint8))
    with pytest.raises(OutOfMemoryError, match="memory ran out"):
        next(Clip(clip).frames())


def test_colours_that_cannot_be_converted_are_not_called_damage():
    content = recorded([np.zeros((32, 32, 3), np.uint8)], options={"x264-params": "colormatrix=YCgCo"})
    with pytest.raises(PhotoError, match="YCgCo"):
        next(Clip(content).frames())
