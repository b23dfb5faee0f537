"""Draw docs/tracking.png from what `pose --expression` gives for a rendered clip.

`python -m benchmarks.tracking_picture DATA`
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import head_clips
from benchmarks.tables import ROOT
from enface import Engine
from enface.evaluation.eyes import weight_of
from enface.imaging.video import Clip
from enface.imaging.warps import Square, cut_patch
from enface.workflows.drawing import annotated
from training.features.artists import BlinkingHead

HEAD = "heads/valid/Hispanic_M_3.glb"
SEED = 3
SHOWN_FRAMES = (2, 22, 45, 110, 160)
COLOURS = {"yaw": "#2563eb", "pitch": "#c2410c", "roll": "#15803d"}
CLOSE_UP_SIDE = 170  # pixels of a frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    engine = Engine()
    with tempfile.TemporaryDirectory() as folder:
        head_clips.write_clip(BlinkingHead(parser.parse_args().data / HEAD), SEED, clip := Path(folder) / "clip.mp4")
        faces = engine.pose(clip, expression=True, fov=head_clips.FOV)
        frames = [frame for frame in Clip(clip).frames() if frame.number in SHOWN_FRAMES]
    truth = list(head_clips.moments(SEED))
    times = [face.time for face in faces]

    figure = Figure((9, 6), layout="constrained")
    rows = [list(SHOWN_FRAMES), ["angles"] * len(frames), ["blinks"] * len(frames)]
    axes = figure.subplot_mosaic(rows, height_ratios=[1.7, 2, 1])
    for frame in frames:
        face = next(each for each in faces if each.frame == frame.number)
        x, y = np.reshape(face.box, (2, 2)).mean(axis=0)
        close_up = cut_patch(frame.pixels, Square(x, y, CLOSE_UP_SIDE).photo_from_patch(360), (360, 360))
        axes[frame.number].imshow(annotated(close_up, engine.pose(close_up, expression=True)))
        axes[frame.number].set_title(f"{frame.time:.1f} s", fontsize=10)
        axes[frame.number].set_axis_off()
    for angle, colour in COLOURS.items():
        true = [getattr(moment.view.pose, angle) for moment in truth]
        label = "truth" if angle == "yaw" else None
        axes["angles"].plot([moment.time for moment in truth], true, ":", color="#777777", label=label)
        axes["angles"].plot(times, [getattr(face.pose, angle) for face in faces], color=colour, label=angle)
    axes["angles"].set_ylabel("Degrees")
    axes["angles"].legend(ncols=4, frameon=False, loc="upper right")
    axes["blinks"].sharex(axes["angles"])
    for middle in head_clips.blink_times(SEED):
        half = head_clips.BLINK_SECONDS / 2
        axes["blinks"].axvspan(middle - half, middle + half, color="#dddddd")
    axes["blinks"].plot(times, [weight_of([face], "eyeBlink") for face in faces], color="#7e22ce")
    axes["blinks"].set(xlabel="Seconds. The true blinks are grey.", ylabel="eyeBlink")
    figure.savefig(ROOT / "docs/tracking.png", dpi=100)


if __name__ == "__main__":
    main()
