"""MediaPipe Face Mesh's defaults on a video, decoding included. It runs in that library's own environment."""

import json
import sys
import time

import cv2
import mediapipe

with mediapipe.solutions.face_mesh.FaceMesh() as mesh:
    for _ in range(2):  # the first pass warms it up
        video, frames, started = cv2.VideoCapture(sys.argv[1]), 0, time.perf_counter()
        while (frame := video.read()[1]) is not None:
            assert mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).multi_face_landmarks
            frames += 1
print(json.dumps({"ms": 1000 * (time.perf_counter() - started) / frames}))
