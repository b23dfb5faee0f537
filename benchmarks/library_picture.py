"""The picture on the manual's Library page: `python -m benchmarks.library_picture`."""

import tempfile
from pathlib import Path

from PIL import Image, ImageChops

from enface import Gallery, Pose, group
from enface.head.synthetic import photograph, synthetic_head

YAWS_BY_SEED = {103: (-70, -35, 0, 30, 65), 108: (-45, -10, 25, 60), 111: (-30, 5, 40), 120: (10,)}


def main() -> None:
    heads = {seed: synthetic_head(seed) for seed in YAWS_BY_SEED}
    photos = [photograph(heads[seed], Pose(yaw), 360) for seed, yaws in YAWS_BY_SEED.items() for yaw in yaws]
    with Gallery(":memory:") as gallery, tempfile.TemporaryDirectory() as folder:
        gallery.enroll("Ada", photograph(heads[103], Pose(12), 360))
        group(photos, gallery=gallery).save(folder)
        with Image.open(Path(folder) / "contact-sheet.jpg") as sheet:
            ink = ImageChops.invert(sheet.convert("L")).point(lambda level: level > 16)
            sheet.crop((0, 0, ink.getbbox()[2] + 4, sheet.height)).quantize(256).save("docs/library.png", optimize=True)


if __name__ == "__main__":
    main()
