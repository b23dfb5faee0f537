"""deface with its defaults: `deface_job.py ORIGINAL COPY...`.

For each pair it writes the copy, and prints a line of JSON with the box of each cover that it drew.
"""

import json
import sys

from deface import deface


def draw_and_note(frame, score, index, *box, **options):
    covers.append([int(each) for each in box])
    draw(frame, score, index, *box, **options)


draw = deface.draw_det
deface.draw_det = draw_and_note
network = deface.CenterFace()
deface.CenterFace = lambda **_: network  # it is loaded once for all the files
deface.tqdm.tqdm.write = lambda *_: None
for original, copy in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    covers = []
    sys.argv = ["deface", original, "-o", copy]
    deface.main()
    print(json.dumps(covers))
