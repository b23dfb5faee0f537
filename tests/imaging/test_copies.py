"""What is written for which input. Each copy is read back."""

import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from enface.errors import UnreadableImageError, UnwritableError
from enface.imaging import video_formats
from enface.imaging.copies import CopyFolder
from enface.imaging.decoding import colour_code_points, decode
from enface.imaging.photo_copy import altered_photo
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip
from enface.imaging.video_copy import altered, redrawn
from tests.imaging.hdr import hdr_signal
from tests.support import encoded

COLOURS = [(200, 60, 50), (50, 170, 80), (60, 70, 200), (215, 165, 140), (20, 20, 20), (170, 170, 170)]
BARS = np.array([COLOURS], np.uint8).repeat(96, axis=0).repeat(32, axis=1)
QUIET = {"libx265": {"x265-params": "log-level=none"}}
HDR10 = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1000,400"
P3_FROM_SRGB = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])


def colour_error(pixels, over_bars=np.max):
    """Return how far the bars' middles are from their colours."""
    return over_bars(np.abs(pixels[48, 16::32][:6].astype(int) - COLOURS))


def filmed(path, frames, encoder="libx264", pixel_format="yuv420p", sound=None, options=None, **settings):
    """`frames` are av's own or RGB pixels, and `sound` is an encoder with its sample rate and layout."""
    frames = [av.VideoFrame.from_ndarray(each, "rgb24") if isinstance(each, np.ndarray) else each for each in frames]
    with av.open(str(path), "w") as container:
        video = container.add_stream(encoder, 25, options=options or QUIET.get(encoder))
        settings = {"width": frames[0].width, "height": frames[0].height, "pix_fmt": pixel_format} | settings
        for name, value in settings.items():
            setattr(video.codec_context, name, value)
        audio = sound and container.add_stream(sound[0], sound[1], layout=sound[2], bit_rate=32_000)
        for number, frame in enumerate(frames):
            frame.pts = number
            container.mux(video.encode(frame))
            if sound:
                rate = sound[1]
                samples = 0.5 * np.sin(2 * np.pi * 500 * np.arange(rate // 25, dtype=np.float32) / rate)
                tone = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
                tone.sample_rate = rate
                tone.pts = number * rate // 25
                container.mux(audio.encode(tone))
        container.mux(video.encode() + (audio.encode() if sound else []))
    return path


def copied(path):
    with (copy := path.with_name(f"copy-{path.name}")).open("wb") as file:
        list(altered(Clip(path), file, path.name, lambda number, plane: None))
    return copy


def drawn(path):
    with (copy := path.with_name("drawn.mp4")).open("wb") as file:
        list(redrawn(Clip(path), file, (frame.pixels for frame in Clip(path).frames())))
    return copy


def pictures(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def shown(path):
    return [frame.pixels for frame in Clip(path).frames()]


both_ways = pytest.mark.parametrize("copy_of", [copied, drawn])


@both_ways
@pytest.mark.parametrize(
    ("name", "sound", "written"),
    [
        ("a.mov", ("pcm_alaw", 8000, "mono"), "aac"),
        ("a.mov", ("pcm_mulaw", 8000, "mono"), "aac"),
        ("a.avi", ("g726", 8000, "mono"), "pcm_s16le"),
        ("a.avi", ("adpcm_ima_wav", 22_050, "stereo"), "pcm_s16le"),
        ("a.avi", ("adpcm_ms", 22_050, "mono"), "pcm_s16le"),
        ("a.m2ts", ("pcm_bluray", 48_000, "5.1(side)"), "aac"),
        ("a.wmv", ("pcm_s16le", 8000, "mono"), "wmav2"),
        ("a.flv", ("nellymoser", 8000, "mono"), "aac"),
        ("a.mkv", ("flac", 48_000, "stereo"), "flac"),
    ],
)
def test_sound_is_encoded_again_where_it_cannot_be_copied(tmp_path, copy_of, name, sound, written):
    with av.open(str(copy_of(filmed(tmp_path / name, [BARS] * 15, sound=sound)))) as container:
        codec = container.streams.audio[0].codec_context.codec.canonical_name
        resampler = av.AudioResampler("flt", "mono", 8000)
        samples = np.hstack(
            [each.to_ndarray()[0] for frame in container.decode(audio=0) for each in resampler.resample(frame)]
        )
    assert codec == written if copy_of is copied else codec in video_formats.CONTAINERS["mp4"].sound
    assert len(samples) / 8000 == pytest.approx(0.6, abs=0.11)
    assert np.abs(np.fft.rfft(samples, 8000)).argmax() == pytest.approx(500, abs=3)


def sound_span(path):
    """Return when the sound starts and ends, in seconds from the first picture."""
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    start = pictures(path)[0].time
    return frames[0].time - start, frames[-1].time + frames[-1].samples / frames[-1].sample_rate - start


@both_ways
@pytest.mark.parametrize("sound", [("mp3", 8000), ("mp3", 44_100), ("ac3", 48_000), ("g726", 8000), ("g722", 16_000)])
def test_the_sound_of_an_avi_stays_in_step(tmp_path, copy_of, sound):
    copy = copy_of(filmed(tmp_path / "a.avi", [BARS] * 50, "mjpeg", "yuvj420p", (*sound, "mono")))
    assert sound_span(copy) == pytest.approx((0, 2), abs=0.2)
    assert pictures(copy)[0].dts == 0 or copy_of is drawn


def test_sound_that_changes_its_form_midway_is_encoded_again(tmp_path):
    sounds = [("pcm_bluray", 48_000, "stereo"), ("pcm_bluray", 96_000, "5.1(side)")]
    parts = [filmed(tmp_path / "part.m2ts", [BARS] * 15, sound=each).read_bytes() for each in sounds]
    (tmp_path / "a.m2ts").write_bytes(b"".join(parts))
    assert sound_span(copied(tmp_path / "a.m2ts")) == pytest.approx((0, 1.2), abs=0.11)


def test_sound_that_an_editor_trimmed_off_is_left_out(tmp_path):
    whole = filmed(tmp_path / "whole.mp4", [BARS] * 50, sound=("aac", 48_000, "mono"))
    with av.open(str(whole)) as source, av.open(str(tmp_path / "a.mp4"), "w") as target:
        streams = [target.add_stream_from_template(each) for each in source.streams]
        for packet in (each for each in source.demux() if each.size):
            packet.pts -= round(1.6 / packet.time_base)
            packet.dts -= round(1.6 / packet.time_base)
            packet.stream = streams[packet.stream.index]
            target.mux(packet)
    with av.open(str(copied(tmp_path / "a.mp4")), options={"ignore_editlist": "1"}) as container:
        assert 0.4 < sum(frame.samples for frame in container.decode(audio=0)) / 48_000 < 0.6


def test_sound_that_has_no_encoder_here_is_still_copied(tmp_path, monkeypatch):
    original = filmed(tmp_path / "a.mp4", [BARS] * 3, sound=("aac", 48_000, "mono"))
    monkeypatch.setitem(video_formats.SOUND_ENCODERS, "aac", "absent")
    with av.open(str(copied(original))) as container:
        assert list(container.decode(audio=0))


def test_a_missing_encoder_is_an_error_of_that_file(tmp_path, monkeypatch):
    monkeypatch.setitem(video_formats.ENCODERS, "h264", ("absent", {}))
    with pytest.raises(UnwritableError, match="absent"):
        copied(filmed(tmp_path / "a.mp4", [BARS]))


@both_ways
def test_captions_in_the_pictures_are_left_out(tmp_path, copy_of):
    captions = b"\xb5\x001GA94\x03\x42\xff\xfcAd\xfca!\xff"
    message = b"\0\0\0\1\x06\x04" + bytes([len(captions)]) + captions + b"\x80"
    with (
        av.open(str(filmed(tmp_path / "plain.ts", [BARS] * 20))) as source,
        av.open(str(tmp_path / "a.ts"), "w") as target,
    ):
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux() if each.size):
            delimiter, picture = bytes(packet)[:6], bytes(packet)[6:]
            captioned = av.Packet(delimiter + message + picture)
            for name in ("pts", "dts", "time_base", "is_keyframe"):
                setattr(captioned, name, getattr(packet, name))
            captioned.stream = stream
            target.mux(captioned)
    assert any("A53_CC" in each.side_data for each in pictures(tmp_path / "a.ts"))
    assert not any("A53_CC" in each.side_data for each in pictures(copy_of(tmp_path / "a.ts")))


@pytest.mark.parametrize("name", ["a.mp4", "a.mov"])
def test_hevc_is_tagged_as_apple_needs_with_its_index_in_front(tmp_path, name):
    original = filmed(tmp_path / name, [BARS] * 3, "libx265", codec_tag="hvc1")
    list(altered(Clip(original), in_memory := io.BytesIO(), name, lambda number, plane: None))
    content = copied(original).read_bytes()
    assert content == in_memory.getvalue()
    assert content.index(b"moov") < content.index(b"hvc1") < content.index(b"mdat")
    assert colour_error(shown(content)[2]) < 6


@both_ways
@pytest.mark.parametrize(
    ("name", "encoder", "pixel_format", "size"),
    [
        ("a.mov", "prores_ks", "yuv422p10le", (192, 96)),
        ("a.avi", "mjpeg", "yuvj422p", (192, 96)),
        ("a.mov", "png", "rgb24", (192, 96)),
        ("a.mkv", "libx264rgb", "rgb24", (192, 96)),
        ("a.mp4", "libsvtav1", "yuv420p10le", (192, 96)),
        ("a.mp4", "libx264", "yuv444p", (191, 95)),
    ],
)
def test_any_picture_becomes_what_ordinary_players_take_in_its_own_colours(
    tmp_path, copy_of, name, encoder, pixel_format, size
):
    frame = av.VideoFrame.from_ndarray(BARS[: size[1], : size[0]].copy(), "rgb24")
    tags = {}
    if pixel_format.startswith("yuv"):
        tags = {"colorspace": 5, "color_range": 2} if encoder == "mjpeg" else {"colorspace": 1, "color_range": 1}
        frame = frame.reformat(
            format=pixel_format, dst_colorspace=tags["colorspace"], dst_color_range=tags["color_range"]
        )
    original = filmed(tmp_path / name, [frame], encoder, pixel_format, **tags)
    copy = copy_of(original)
    with av.open(str(copy)) as container:
        [picture] = container.decode(video=0)
        assert container.streams.video[0].codec_context.profile == "High"
    assert picture.format.name == "yuv420p"
    assert picture.color_range == 1
    assert picture.colorspace in (1, 5, 6)
    assert (picture.width, picture.height) == (size[0] // 2 * 2, size[1] // 2 * 2)
    assert colour_error(shown(original)[0]) < 6
    assert colour_error(shown(copy)[0]) < 7


@both_ways
@pytest.mark.parametrize(
    ("name", "encoder", "transfer"), [("a.mp4", "libx265", 16), ("a.mov", "libx264", 18), ("a.webm", "libsvtav1", 16)]
)
def test_hdr_is_kept_whole_or_converted(tmp_path, copy_of, name, encoder, transfer):
    frame = av.VideoFrame.from_ndarray(hdr_signal(BARS, transfer), "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace=9, dst_color_range=1)
    tags = {"color_primaries": 9, "color_trc": transfer, "colorspace": 9, "color_range": 1}
    options = {"x265-params": f"log-level=none:{HDR10}"} if encoder == "libx265" else {"crf": "8"}
    original = filmed(tmp_path / name, [frame] * 3, encoder, "yuv420p10le", options=options, **tags)
    copy = copy_of(original)
    before = pictures(original)[0]
    after = pictures(copy)[0]
    is_kept = copy_of is copied and name != "a.webm"
    assert (after.format.name, after.color_trc) == (("yuv420p10le", transfer) if is_kept else ("yuv420p", 1))
    assert np.abs(shown(copy)[0][48, 16::32].astype(int) - shown(original)[0][48, 16::32]).max() < 7
    for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL") if is_kept and encoder == "libx265" else ():
        assert bytes(after.side_data[kind]) == bytes(before.side_data[kind])


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_shortest_hevc_is_written(tmp_path, count):
    original = filmed(
        tmp_path / "a.mp4", [BARS] * count, "libx265", options={"x265-params": "log-level=none:bframes=0"}
    )
    assert [frame.time for frame in Clip(copied(original)).frames()] == pytest.approx([0, 0.04, 0.08][:count])


@both_ways
def test_interlaced_video_is_not_combed(tmp_path, copy_of):
    def combing(pixels):
        return np.abs(np.diff(pixels.astype(int), axis=0)).mean()

    frames = [np.roll(BARS, 16 * number, axis=1) for number in range(5)]
    for frame in frames:
        frame[1::2] = np.roll(frame[1::2], 8, axis=1)
    original = filmed(tmp_path / "a.ts", frames, options={"flags": "+ildct+ilme", "crf": "8"})
    assert combing(pictures(original)[2].to_ndarray(format="rgb24")) > 10
    copies = pictures(copy_of(original))
    assert len(copies) == 5
    assert combing(copies[2].to_ndarray(format="rgb24")) < 1.5


@both_ways
def test_a_video_that_changes_size_gets_the_largest_and_keeps_its_proportions(tmp_path, copy_of):
    square = np.full((48, 48, 3), 200, np.uint8)
    parts = [filmed(tmp_path / f"{number}.ts", [each] * 2).read_bytes() for number, each in enumerate((square, BARS))]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    first, _, _, last = shown(copy_of(tmp_path / "a.ts"))
    assert first.shape == last.shape == BARS.shape
    assert (first[48, :, 0] > 100).sum() == (first[:, 96, 0] > 100).sum() == 96
    assert colour_error(last) < 7


def test_a_video_whose_pixels_change_shape_with_its_size_keeps_its_proportions(tmp_path):
    narrow = filmed(tmp_path / "narrow.ts", [BARS[:, ::2].copy()] * 2, sample_aspect_ratio=Fraction(2))
    square = filmed(tmp_path / "square.ts", [BARS] * 2, sample_aspect_ratio=Fraction(1))
    (tmp_path / "a.ts").write_bytes(narrow.read_bytes() + square.read_bytes())
    for pixels in shown(copied(tmp_path / "a.ts")):
        assert pixels.shape == BARS.shape
        assert colour_error(pixels) < 7


def test_wide_pixels_become_square_in_a_codec_that_cannot_state_them(tmp_path, monkeypatch):
    monkeypatch.setitem(video_formats.CONTAINERS, "matroska", video_formats.CONTAINERS["webm"])
    [pixels] = shown(copied(filmed(tmp_path / "a.mkv", [BARS[:, ::2].copy()], sample_aspect_ratio=Fraction(2))))
    assert pixels.shape == BARS.shape
    assert colour_error(pixels) < 7


def test_a_video_with_wide_pixels_is_altered_where_it_is_shown(tmp_path):
    def grey_a_bar(number, plane):
        assert plane.shown_size == (384, 96)
        plane.samples[:, : plane.samples.shape[1] // 6] = plane.grey

    original = filmed(tmp_path / "a.mp4", [BARS], sample_aspect_ratio=Fraction(2))
    list(altered(Clip(original), copy := io.BytesIO(), "a.mp4", grey_a_bar))
    [pixels] = shown(copy.getvalue())
    assert np.abs(pixels[:, :58].astype(int) - 130).max() < 4


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
def test_an_animation_is_refused_with_the_reason(kind):
    content = encoded(BARS, kind, save_all=True, append_images=[Image.fromarray(255 - BARS)])
    with pytest.raises(UnreadableImageError, match="animated"):
        altered_photo(content, lambda plane: None)


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(("primaries", "transfer"), [(12, 13), (9, 16)], ids=["P3", "PQ"])
def test_a_photo_in_wide_or_hdr_colours_is_converted_to_srgb(kind, primaries, transfer):
    if transfer == 16:
        samples = np.rint(hdr_signal(BARS, transfer) / 257).astype(np.uint8)
    else:
        samples = np.rint(255 * ((BARS / 255) ** 2.2 @ P3_FROM_SRGB.T) ** (1 / 2.2)).astype(np.uint8)
    if kind == "HEIF":
        tags = {"color_primaries": primaries, "transfer_characteristics": transfer, "matrix_coefficients": 6}
        pillow_heif.from_pillow(Image.fromarray(samples)).save(file := io.BytesIO(), quality=95, **tags)
        content = file.getvalue()
    elif kind == "AVIF":
        content = encoded(samples, kind, quality=100)
        start = content.index(b"colrnclx") + 8
        content = content[:start] + bytes([0, primaries, 0, transfer]) + content[start + 4 :]
    else:
        (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([primaries, transfer, 0, 1]))
        content = encoded(samples, kind, pnginfo=chunks)
    copy = io.BytesIO(altered_photo(content, lambda plane: None))
    assert colour_error(samples, np.mean) > 5
    assert colour_code_points(decode(copy)[0], copy) in (None, (1, 13))
    assert colour_error(read_photo(copy).pixels, np.mean) < 5  # in 8 bits of PQ, one step can be ten of sRGB


@pytest.mark.parametrize(
    ("mode", "kind"), [("CMYK", "JPEG"), ("L", "JPEG"), ("I;16", "PNG"), ("RGBA", "WEBP"), ("P", "GIF")]
)
def test_a_photo_keeps_its_mode_and_its_colours(mode, kind):
    picture = Image.fromarray(BARS[..., 0] * np.uint16(257) if mode == "I;16" else BARS).convert(mode)
    if mode == "RGBA":
        picture.putalpha(200)
    copy = altered_photo(content := encoded(picture, kind), lambda plane: None)
    assert Image.open(io.BytesIO(copy)).mode == mode
    assert np.abs(read_photo(copy).pixels.astype(int) - read_photo(content).pixels).mean() < 2


def test_a_png_keeps_the_gamma_and_the_primaries_that_it_states():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (55_556).to_bytes(4))
    chunks.add(b"cHRM", np.array([31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000], ">u4").tobytes())
    content = encoded(BARS, "PNG", pnginfo=chunks)
    copy = altered_photo(content, lambda plane: None)
    assert Image.open(io.BytesIO(copy)).info == Image.open(io.BytesIO(content)).info


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_altered_the_way_up_that_it_is_shown(orientation):
    def mark(plane):
        plane.samples[:8, :20] = 255

    (exif := Image.Exif())[274] = orientation
    pixels = read_photo(altered_photo(encoded(0 * BARS, "PNG", exif=exif), mark)).pixels
    assert pixels[:8, :20].sum() == pixels.sum() == 255 * 8 * 20 * 3


def test_copies_have_their_own_names_unless_two_clash(tmp_path):
    names = {
        "home/.cache/x/a.jpg": "a.jpg",
        "media/disk/b.jpg": "b.jpg",
        "home/.one/c.jpg": "_one/c.jpg",
        "home/one/c.jpg": "one/c.jpg",
        "media/two/c.jpg": "two/c.jpg",
        "media/phone/e.jpg": "phone/e.jpg",
        "media/camera/E.JPG": "camera/E.JPG",
        "media/disk/B.jpg": "B.jpg",
        "media/trip/day/d.jpg": "day/d.jpg",
    }
    (tmp_path / "media/trip").mkdir(parents=True)
    copies = CopyFolder(tmp_path / "out", [tmp_path / "media/trip", *(tmp_path / name for name in names)])
    for name, expected in names.items():
        assert copies.same_name(tmp_path / name).relative_to(tmp_path / "out") == Path(expected)


def test_a_damaged_video_leaves_the_error_of_the_original(tmp_path):
    content = filmed(tmp_path / "a.mkv", [BARS] * 3).read_bytes()
    with pytest.raises(UnreadableImageError):
        list(altered(Clip(content[:-300]), io.BytesIO(), "a.mp4", lambda number, plane: None))
