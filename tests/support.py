"""Inputs that the tests make, and ways to run the product."""

import io
import json
import os
import subprocess
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from enface.cli.main import app, command_first
from enface.geometry.pose import Pose
from enface.head.synthetic import photograph, synthetic_head

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
DATA = Path(os.environ.get("ENFACE_TEST_DATA") or (SHARED if SHARED.is_dir() else ROOT / "data")).resolve()
FETCHED = ("london", "pointing04", "orl", "fairface", "children")
SEEDS = {"Head A": 103, "Head B": 108, "Head C": 111, "stranger": 120}
KNOWN = ["Head A", "Head B", "Head C"]


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def data_with(*sets):
    """Return the folder of the public sets, if it holds these."""
    for name in sets:
        how = "run `make data`" if name in FETCHED else "docs/accuracy.md says where it is"
        need((DATA / name).is_dir(), f"the set {name} in {DATA}: {how}")
    return DATA


@cache
def rendered(name, yaw=0, pitch=0, roll=0, size=360):
    pixels = photograph(synthetic_head(SEEDS[name]), Pose(yaw, pitch, roll), size)
    pixels.flags.writeable = False
    return pixels


def london(person, view="neutral_front"):
    return next((data_with("london") / "london" / view).glob(f"{person:03}_*.jpg"))


def encoded(picture, kind="JPEG", **options):
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def saved(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(pixels, quality=95))
    return path


def write_video(path, frames, times=None, rotation=0):
    with av.open(str(path), "w", format="mp4") as container:
        stream = container.add_stream("h264", options={"crf": "18", "preset": "ultrafast"})
        stream.height, stream.width = frames[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(rotation)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = (
                40 * number if times is None else round(1000 * times[number]),
                Fraction(1, 1000),
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def with_sound(path, frames, codecs=("h264", "aac"), rotation=0):
    """A video at 25 frames a second with a tone, and a place in its metadata."""
    with av.open(str(path), "w") as container:
        container.metadata.update(location="+51.5074-000.1278/", comment="private")
        video, sound = container.add_stream(codecs[0], 25), container.add_stream(codecs[1], 48_000, layout="mono")
        (video.height, video.width), video.bit_rate = frames[0].shape[:2], 4_000_000
        video.set_display_rotation(rotation)
        for number, pixels in enumerate(frames):
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")))
            tone = av.AudioFrame.from_ndarray(
                np.sin(np.arange(1920, dtype=np.float32) * np.pi / 48)[None], "flt", "mono"
            )
            tone.sample_rate, tone.pts = 48_000, 1920 * number
            container.mux(sound.encode(tone))
        container.mux(video.encode() + sound.encode())
    return path


def enface(*arguments):
    """Run the command in this process."""
    result = CliRunner().invoke(app, command_first([str(each) for each in arguments]), catch_exceptions=False)
    return _outcome(arguments, result.exit_code, result.stdout, result.stderr)


def enface_process(*arguments, **environment):
    command = [sys.executable, "-m", "enface", *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment}, timeout=300)
    return _outcome(arguments, run.returncode, run.stdout, run.stderr)


def _outcome(arguments, status, out, err):
    assert "Traceback" not in err, err
    lines = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out.splitlines()
    return SimpleNamespace(status=status, lines=lines, out=out, err=err)


def cfp(person, view="frontal", number=1):
    return data_with("cfp") / "cfp" / f"{person:03}" / view / f"{number:02}.jpg"


def studio(person, view="smiling_front", size=300):
    """A London photo at the size of a camera's frame."""
    with Image.open(london(person, view)) as photo:
        return np.asarray(photo.convert("RGB").resize((size, size), Image.Resampling.BOX))
