"""Made clips whose truth is known: Pointing'04's turning heads move over scenes."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import av
import cv2
import numpy as np

from enface.faces.face import Face
from enface.faces.measurement import HEAD_CENTRE
from enface.imaging.video import Clip
from enface.support.arrays import Array, Floats, Pixels

SIZE, RATE, SHOT_FRAMES = (960, 540), 25, 100
FACE_HEIGHTS, SPEEDS, PAN_SPEED = (40.0, 200.0), (3.0, 14.0), 4.0  # pixels, and pixels a frame
PILLAR_WIDTHS = (40, 130)
SHUTTER = 0.5  # of a frame's time
# Unless it is told otherwise, x264 gives other bytes on each run on some processors.
ENCODING = {"crf": "23", "preset": "veryfast", "threads": "1", "x264-params": "cpu-independent=1"}

Turn = Mapping[int, Face]  # one person's faces, by pan


@dataclass(frozen=True, eq=False)
class TrueFace:
    walker: str  # unique in a clip
    box: Floats  # within the frame, as enface's are
    visible: float  # the share of the box that is in the frame, with nothing before it


def walker_clip(shots: Sequence[tuple[Pixels, Mapping[str, Turn]]], seed: int) -> tuple[Clip, list[list[TrueFace]]]:
    """Return an H.264 clip with a cut between each scene and its walkers and the next, and each frame's truth."""
    random, truth = np.random.default_rng(seed), []
    with av.open(file := io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("h264", RATE, options=ENCODING)
        stream.width, stream.height = SIZE
        for scene, turns in shots:
            for pixels, faces in _shot(scene, turns, random):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
                truth.append(faces)
        container.mux(stream.encode())
    return Clip(file.getvalue()), truth


def _shot(
    scene: Pixels, turns: Mapping[str, Turn], random: np.random.Generator
) -> Iterator[tuple[Pixels, list[TrueFace]]]:
    """Walkers cross the middle of the frame at about one height, so they meet. A pillar stands before them all."""
    (width, height), frames = SIZE, np.arange(SHOT_FRAMES)
    reach = int(PAN_SPEED * SHOT_FRAMES)
    camera = np.cumsum(PAN_SPEED * np.sin(frames / 20 + random.uniform(0, 7))).astype(int) + reach
    backdrop = np.asarray(cv2.resize(scene, (width + 2 * reach, height)), np.uint8)
    pillar = reach + int(random.uniform(0.25, 0.65) * width) + np.array([0, random.integers(*PILLAR_WIDTHS)])
    paths = {}
    for name in turns:
        speed, middle = random.uniform(*SPEEDS) * random.choice([-1, 1]), random.uniform(0.2, 0.8) * SHOT_FRAMES
        size = np.exp(random.uniform(*np.log(FACE_HEIGHTS)) + random.normal(0, 0.002) * (frames - middle))
        y = height * random.uniform(0.35, 0.6) + 0.05 * size * np.sin(frames / 2.2 + random.uniform(0, 7))
        pan = 15 * np.round(random.uniform(2, 6) * np.sin(frames / random.uniform(12, 30) + random.uniform(0, 7)))
        paths[name] = (reach + width / 2 + speed * (frames - middle) - camera, y, size.clip(*FACE_HEIGHTS), pan)
    for frame in frames.tolist():
        picture, owner = backdrop[:, camera[frame] :][:, :width].copy(), np.full((height, width), -1)
        boxes = {}
        for number, name in enumerate(sorted(paths, key=lambda each: paths[each][2].mean())):
            x, y, size, pan = (each[frame] for each in paths[name])
            face, blur = turns[name][int(pan)], SHUTTER * abs(np.gradient(paths[name][0])[frame])
            boxes[name] = number, _drawn(picture, owner, number, face, np.array([x, y]), size, round(blur))
        left, right = (pillar - camera[frame]).clip(0, width)
        picture[:, left:right], owner[:, left:right] = backdrop[::-1, camera[frame] :][:, left:right], -1
        yield picture, [_true_face(name, box, owner == number) for name, (number, box) in boxes.items()]


def _drawn(picture: Pixels, owner: Array, number: int, face: Face, at: Floats, size: float, blur: int) -> Floats:
    """Lay a head on the picture, mark its pixels as this walker's, and return its face's box."""
    corners = face.region.from_photo(np.reshape(face.box, (2, 2)))
    zoom, centre, alpha = size / np.ptp(corners[:, 1]), corners.mean(axis=0), np.zeros(face.pixels.shape[:2], np.uint8)
    x, y, _ = face.landmarks.photo_from_head(HEAD_CENTRE).tolist()
    cv2.ellipse(alpha, ((x, y), (235 * face.pixels_per_mm, 280 * face.pixels_per_mm), 0), 255, -1)
    head = cv2.GaussianBlur(np.dstack([face.pixels, alpha]), (0, 0), max(0.4 / float(zoom), 0.3))
    moved = np.column_stack([zoom * np.eye(2), at - zoom * centre])
    layer = cv2.blur(cv2.warpAffine(head, moved, SIZE), (max(blur, 1), 1))
    share = layer[:, :, 3].astype(np.float32) / 255
    picture[:] = cv2.blendLinear(np.ascontiguousarray(layer[:, :, :3]), picture, share, 1 - share)
    owner[share > 0.5] = number
    return np.ravel(zoom * (corners - centre) + at)


def _true_face(walker: str, box: Floats, visible: Array) -> TrueFace:
    x0, y0, x1, y1 = box.round().astype(int).clip(0)
    return TrueFace(walker, box.clip(0, 2 * SIZE), float(visible[y0:y1, x0:x1].sum() / np.prod(box[2:] - box[:2])))
