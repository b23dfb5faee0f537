"""Draw the manual's pictures from what the product gives for rendered heads.

`python -m benchmarks.manual_pictures [NAME ...]` writes docs/NAME.png. Each picture is a function that returns its
panels, so another module can draw its own with `draw({"name": function})`.
"""

import argparse
from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.figure import Figure

from benchmarks.tables import ROOT
from enface import Gallery
from enface.support.arrays import Pixels
from enface.workflows.drawing import annotated
from tests.support import rendered

Panels = Mapping[str, Pixels]  # from left to right, by their captions
WIDTH_INCHES = 9.0
CAPTION_LINE_INCHES = 0.3


def start() -> Panels:
    photos = [rendered("Head A", yaw) for yaw in (0, 35, -35)]
    visitors = np.hstack([rendered("Head A", 70), rendered("stranger", -15)])
    with Gallery(":memory:") as people:
        people.enroll("Ada", photos)
        named = annotated(visitors, people.identify(visitors))
    return {"enroll Ada front.jpg left.jpg right.jpg": np.hstack(photos), "identify visitor.jpg": named}


def gallery() -> Panels:
    photos = {
        "front.jpg": rendered("Head A"),
        "left.jpg": rendered("Head A", 35),
        "right.jpg": rendered("Head A", -35),
        "mistake.jpg": rendered("Head B", 20),
    }
    with Gallery(":memory:") as people:
        refused = people.review("Ada", photos.values()).photos
    return {
        f"{name}\n{f'refused: {refused[index].code}' if index in refused else 'stored as Ada'}": photo
        for index, (name, photo) in enumerate(photos.items())
    }


def save_panels(name: str, panels: Panels) -> None:
    """Write the panels side by side, at one height, to docs/NAME.png."""
    widths = [np.shape(pixels)[1] / np.shape(pixels)[0] for pixels in panels.values()]
    caption_lines = max(len(caption.splitlines()) for caption in panels)
    height = WIDTH_INCHES / sum(widths) + CAPTION_LINE_INCHES * caption_lines
    figure = Figure((WIDTH_INCHES, height), layout="constrained")
    [row] = figure.subplots(1, len(panels), width_ratios=widths, squeeze=False)
    for axes, (caption, pixels) in zip(row, panels.items(), strict=True):
        axes.imshow(pixels)
        axes.set_title(caption, loc="left", fontsize=11)
        axes.set_axis_off()
    figure.savefig(ROOT / f"docs/{name}.png", dpi=100)


def draw(pictures: Mapping[str, Callable[[], Panels]]) -> None:
    """Save the pictures that the command line names, or else all."""
    parser = argparse.ArgumentParser(description="Draw the manual's pictures.")
    parser.add_argument("only", nargs="*", help=f"any of {', '.join(pictures)}")
    for name in parser.parse_args().only or pictures:
        save_panels(name, pictures[name]())


if __name__ == "__main__":
    draw({"start": start, "gallery": gallery})
