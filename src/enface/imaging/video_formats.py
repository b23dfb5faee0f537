"""The table of what a video's copy is written as. Each choice is one that ordinary players take."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from enface.imaging.tones import HDR_TRANSFERS

if TYPE_CHECKING:
    from av import VideoFrame

# Each codec's encoder, with options that lose nothing that the eye can see.
ENCODERS = {
    "h264": ("libx264", {"crf": "18", "preset": "superfast"}),
    "hevc": ("libx265", {"crf": "16", "preset": "ultrafast", "x265-params": "log-level=none"}),
    "vp9": ("libvpx-vp9", {"crf": "18", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}),
    "vp8": ("libvpx", {"crf": "6", "b": "50M", "deadline": "realtime"}),
    "mpeg2video": ("mpeg2video", {"flags": "+qscale", "global_quality": "236", "qmin": "2", "qmax": "2"}),
}
SQUARE_PIXELS_ONLY = ("vp8", "vp9")  # these can't state another shape


@dataclass(frozen=True)
class Container:
    """A kind of file. In each list of codecs, the first takes the place of any that isn't listed."""

    muxer: str
    video: tuple[str, ...]
    sound: tuple[str, ...]
    is_mp4: bool = False  # or one of its kin, whose index goes in front so that it plays while it loads
    has_fixed_rate: bool = False
    has_b_frames: bool = True  # without times of showing, they would make the picture lag behind the sound

    def codec_for(self, original: str, picture: "VideoFrame") -> tuple[str, str]:
        """Return the codec and the pixel format for a video in this codec. Only HEVC keeps 10 bits, and so HDR."""
        is_hdr = picture.color_trc in HDR_TRANSFERS
        if "hevc" in self.video and (is_hdr or original == "hevc"):
            is_deep = is_hdr or picture.format.components[0].bits > 8
            return "hevc", "yuv420p10le" if is_deep else "yuv420p"
        return original if original in self.video else self.video[0], "yuv420p"


_DOLBY = ("ac3", "eac3")
_PCM = ("pcm_s16le", "pcm_s24le")
CONTAINERS = {
    each.muxer: each
    for each in (
        Container("mp4", ("h264", "hevc"), ("aac", "mp3", "alac", *_DOLBY), is_mp4=True),
        Container("mov", ("h264", "hevc"), ("aac", "alac", *_DOLBY, *_PCM, "pcm_s16be", "pcm_s24be"), is_mp4=True),
        Container("3gp", ("h264",), ("aac",), is_mp4=True),
        Container("matroska", ("h264", "hevc", "vp9"), ("aac", "mp3", "opus", "vorbis", "flac", *_DOLBY, *_PCM)),
        Container("webm", ("vp9",), ("opus", "vorbis")),
        # Compressed sound that PyAV copies into an AVI gets a wrong block size, by which players tell its time.
        Container("avi", ("h264",), ("pcm_s16le",), has_fixed_rate=True, has_b_frames=False),
        Container("mpegts", ("h264", "hevc"), ("aac", "mp3", "mp2", *_DOLBY)),
        Container("mpeg", ("mpeg2video",), ("mp2", "ac3"), has_fixed_rate=True),
        Container("ogg", ("vp8",), ("opus", "vorbis"), has_fixed_rate=True),
        Container("asf", ("h264",), ("wmav2",)),
        Container("flv", ("h264",), ("aac", "mp3")),
    )
}
SOUND_ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}  # where FFmpeg's has another name than the codec


def container_for(demuxer: str, name: str) -> Container:
    """Return the kind of file that a copy is. FFmpeg reads some families as one, and there the name's ending tells."""
    family = demuxer.split(",")
    ending = Path(name).suffix.lower()[1:]
    choices = [ending] if ending in family else []
    choices += ["mp4"] if "mp4" in family else family
    return next(CONTAINERS[each] for each in choices if each in CONTAINERS)
