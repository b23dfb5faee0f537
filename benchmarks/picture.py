"""Draw the pictures of the README and of the heads' and papers' pages: `python -m benchmarks.picture`.

They show what the product gives for rendered heads.
"""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.tables import ROOT
from enface import Gallery, Head, Pose, frontalize, reconstruct, redact
from enface.geometry.camera import View
from enface.head.parts import joined
from enface.head.rendering import BACKDROP, over
from enface.support.arrays import Pixels
from enface.workflows.drawing import annotated
from tests.support import rendered

SIZE = 360
SMILE = {"mouthSmileLeft": 0.7, "mouthSmileRight": 0.7, "jawOpen": 0.2}
EXPRESSIONS = [  # each at a yaw
    (20, {"jawOpen": 0.7, "browInnerUp": 0.6}),
    (0, {"eyeBlinkLeft": 1.0, "mouthSmileLeft": 0.5}),
    (-15, SMILE),
    (-10, {"eyeLookInLeft": 0.8, "eyeLookOutRight": 0.8, "mouthPucker": 0.6}),
]


def wearing(head: Head, yaw: float, expression: dict[str, float]) -> Pixels:
    mesh = joined(part.wearing(expression, head.mesh.texture) for part in head.model.parts.values())
    view = View.framing(Pose(yaw), np.array([0, -22.0, 40]), (SIZE, SIZE), SIZE / 290)
    return over(mesh.render(view, (SIZE, SIZE)), BACKDROP)


def save_panels(name: str, rows: list[dict[str, Pixels]], inches: float) -> None:
    """Write rows of titled pictures. The pictures of a row are equally tall."""
    widths = [[picture.shape[1] / picture.shape[0] for picture in row.values()] for row in rows]
    heights = [inches / sum(row) + 0.35 for row in widths]
    figure = Figure((inches, sum(heights)), layout="constrained")
    strips = figure.subfigures(len(rows), squeeze=False, height_ratios=heights).flat
    for strip, row, ratios in zip(strips, rows, widths, strict=True):
        panels = strip.subplots(1, len(row), squeeze=False, width_ratios=ratios).flat
        for axes, (title, picture) in zip(panels, row.items(), strict=True):
            axes.imshow(picture)
            axes.set_title(title, loc="left")
            axes.set_axis_off()
    figure.savefig(ROOT / "docs" / name, dpi=100)


def draw_readme(head: Head) -> None:
    enrolled = {name: rendered(name) for name in ("Head A", "Head B")}
    scene = np.hstack([rendered("Head A", -80), rendered("stranger", 15), rendered("Head B", 55, 8)])
    with Gallery(":memory:") as gallery, tempfile.TemporaryDirectory() as folder:
        for name, photo in enrolled.items():
            gallery.enroll(name, photo)
        Image.fromarray(scene).save(original := Path(folder) / "scene.png")
        [copy] = redact(original, Path(folder) / "copies", gallery=gallery, keep_enrolled=True)
        first = {
            "Enrol from one photo each": np.hstack([*enrolled.values()]),
            'Name them at any angle, or say "unknown"': np.asarray(annotated(scene, gallery.identify(scene))),
        }
        heads = [head.render(60, 0, SIZE), *(wearing(head, *each) for each in EXPRESSIONS[:2])]
        second = {
            "Get a 3D head that moves": np.hstack(heads),
            "Hide everyone who didn't agree": np.asarray(Image.open(copy.copy)),
        }
    save_panels("demo.png", [first, second], 11)


def main() -> None:
    photos = [rendered("Head A", yaw, size=640) for yaw in (0, 35, -35)]
    head = reconstruct(photos)
    draw_readme(head)
    sides = np.hstack([head.render(yaw, 0, SIZE) for yaw in (0, 45, 90, 180)])
    faces = np.hstack([wearing(head, *each) for each in EXPRESSIONS])
    save_panels("heads.png", [{"Photos": np.hstack(photos), "The head": sides}, {"Its rig": faces}], 10)
    views = {
        title: np.asarray(frontalize(photos[1], method=method, size=SIZE).convert("RGB"))
        for title, method in {"waveletface": "waveletface", "eigenface": "eigenface", "The default": None}.items()
    }
    save_panels("papers.png", [{"The photo": photos[1], **views}], 9)


if __name__ == "__main__":
    main()
