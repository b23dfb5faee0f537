"""MediaPipe's finer mesh on photos or clips. Arguments: an .npz to write, and the files.

It holds `points`, (photos or frames, 478, 3) with NaN where no face is found, and the CPU `seconds` that they took.
"""

import sys
import time

import cv2
import mediapipe
import numpy as np

MARGIN = 0.25  # around a photo, since its detector misses a face that fills one


def points_in(mesh, picture):
    height, width = picture.shape[:2]
    faces = mesh.process(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)).multi_face_landmarks
    return faces[0].landmark if faces else None, (width, height, width)


cv2.setNumThreads(1)
target, *paths = sys.argv[1:]
are_clips = paths[0].endswith(".mp4")
found = []
with mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=not are_clips, refine_landmarks=True) as mesh:
    started = time.process_time()
    for path in paths:
        if are_clips:
            video = cv2.VideoCapture(path)
            while (frame := video.read()[1]) is not None:
                found.append(points_in(mesh, frame))
        else:
            photo = cv2.imread(path)
            margins = [round(MARGIN * len(photo))] * 4
            found.append(points_in(mesh, cv2.copyMakeBorder(photo, *margins, cv2.BORDER_REPLICATE)))
    seconds = time.process_time() - started

points = np.full((len(found), 478, 3), np.nan, np.float32)
for row, (landmarks, size) in zip(points, found, strict=True):
    if landmarks:
        row[:] = np.array([(at.x, at.y, at.z) for at in landmarks]) * size
np.savez(target, points=points, seconds=seconds)
