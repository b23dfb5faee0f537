"""MediaPipe Face Mesh's defaults on a video, decoding included."""

import sys

import cv2
import mediapipe
from rounds import serve


def follow() -> int:
    video, frames = cv2.VideoCapture(sys.argv[1]), 0
    while (frame := video.read()[1]) is not None:
        assert mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).multi_face_landmarks
        frames += 1
    return frames


with mediapipe.solutions.face_mesh.FaceMesh() as mesh:
    serve(follow)
