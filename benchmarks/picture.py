"""Draw the README's picture from what the product gives for rendered heads: `python -m benchmarks.picture`."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.tables import ROOT
from enface import Gallery, redact
from enface.workflows.drawing import annotated
from tests.support import rendered


def main() -> None:
    enrolled = {name: rendered(name) for name in ("Head A", "Head B")}
    scene = np.hstack([rendered("Head A", -80), rendered("stranger", 15), rendered("Head B", 55, 8)])
    with Gallery(":memory:") as gallery, tempfile.TemporaryDirectory() as folder:
        for name, photo in enrolled.items():
            gallery.enroll(name, photo)
        Image.fromarray(scene).save(original := Path(folder) / "scene.png")
        [copy] = redact(original, Path(folder) / "copies", gallery=gallery, keep_enrolled=True)
        heads = [gallery.head(name).render(yaw, 0, 360) for name, yaw in zip(enrolled, (-45, 45), strict=True)]
        panels = {
            "Enrol from one photo each": np.hstack([*enrolled.values()]),
            'Name them at any angle, or say "unknown"': annotated(scene, gallery.identify(scene)),
            "Get their heads in 3D": np.hstack(heads),
            "Hide everyone who didn't agree": np.asarray(Image.open(copy.copy)),
        }
    figure = Figure((11, 5), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(2, 2, width_ratios=(2, 3)).flat, panels.items(), strict=True):
        axes.imshow(picture)
        axes.set_title(title, loc="left")
        axes.set_axis_off()
    figure.savefig(ROOT / "docs/demo.png", dpi=100)


if __name__ == "__main__":
    main()
