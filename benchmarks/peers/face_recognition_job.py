"""face_recognition's defaults, from file to answer, on every fifth photo of a folder."""

import sys
from pathlib import Path

import face_recognition
from rounds import serve

paths = sorted(Path(sys.argv[1]).iterdir())[::5]
# The time to compare doesn't depend on whose the 100 vectors are.
known = face_recognition.face_encodings(face_recognition.load_image_file(paths[0])) * 100


def identify() -> int:
    for path in paths:
        for encoding in face_recognition.face_encodings(face_recognition.load_image_file(path)):
            face_recognition.compare_faces(known, encoding)
    return len(paths)


serve(identify)
