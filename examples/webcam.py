"""Name the people before a camera, and print each change.

python examples/webcam.py people.db            the first camera, until Ctrl-C
python examples/webcam.py people.db clip.mp4   a file, in its place
"""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import cv2
import numpy as np

import enface


def frames(clip: str | None) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each frame as RGB, with its time in seconds."""
    capture, started = cv2.VideoCapture(clip or 0), time.monotonic()
    if not capture.isOpened():
        sys.exit(f"can't open {clip or 'the camera'}")
    try:
        while (frame := capture.read()[1]) is not None:
            seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if clip else time.monotonic() - started
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), seconds
    finally:
        capture.release()


def watch(location: str, clip: str | None = None) -> None:
    with enface.Gallery(location, must_exist=True) as gallery:
        tracker, names = gallery.tracker(), {}
        for frame, seconds in frames(clip):
            faces = tracker.update(frame, time=seconds)
            for face in faces:
                if (face.track, face.name) not in names.items():
                    print(f"{seconds:6.2f} s  track {face.track}: {face.name or 'unknown'}, yaw {round(face.pose.yaw)}")
            names = {face.track: face.name for face in faces}


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    try:
        with suppress(KeyboardInterrupt):
            watch(*sys.argv[1:])
    except enface.EnfaceError as error:
        sys.exit(str(error))
