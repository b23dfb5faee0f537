"""Draw the picture of the manual's Redact page: `python -m benchmarks.redaction_picture`."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.manual_pictures import Panels, draw
from enface import Gallery, redact
from enface.imaging.reading import read_photo
from enface.json_lines import Cover
from tests.support import rendered, saved


def covers() -> Panels:
    pair = np.hstack([rendered("Head A", -15)[:, 40:-40], rendered("stranger", 20)[:, 40:-40]])
    panels = {}
    with Gallery(":memory:") as gallery, tempfile.TemporaryDirectory() as folder:
        gallery.enroll("Ada", rendered("Head A"))
        photo = saved(Path(folder) / "group.jpg", pair)
        for cover in Cover:
            [result] = redact(photo, Path(folder) / cover, gallery=gallery, keep="Ada", cover=cover)
            panels[f"--keep Ada --cover {cover}"] = read_photo(result.copy).pixels
    return panels


if __name__ == "__main__":
    draw({"redact": covers})
