"""The picture of the manual's Identify page: `python -m benchmarks.identify_picture`."""

import numpy as np

from benchmarks.manual_pictures import Panels, draw
from enface import Gallery
from enface.workflows.drawing import annotated
from tests.support import rendered

SHOWN_YAWS = (0, 45, 85)


def identify() -> Panels:
    panels = {}
    with Gallery(":memory:") as people:
        people.enroll("Ada", rendered("Head A"))
        tracker = people.tracker()
        for number, yaw in enumerate(range(0, 90, 5)):
            frame = np.hstack([rendered("Head A", -yaw), rendered("stranger", yaw // 3)])
            faces = tracker.update(frame, number / 10)
            if yaw in SHOWN_YAWS:
                matches = [each.match for each in faces]
                panels[f"{number / 10:.1f} s"] = annotated(frame, matches, numbers=[each.track for each in faces])
    return panels


if __name__ == "__main__":
    draw({"identify": identify})
