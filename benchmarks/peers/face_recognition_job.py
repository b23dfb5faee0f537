"""face_recognition's defaults, from file to answer. It runs in that library's own environment."""

import json
import sys
import time
from pathlib import Path

import face_recognition

paths = sorted(Path(sys.argv[1]).glob("*.jpg"))[:40]
# The time to compare doesn't depend on whose the 100 vectors are.
known = face_recognition.face_encodings(face_recognition.load_image_file(paths[0])) * 100
started = time.perf_counter()
for path in paths:
    for encoding in face_recognition.face_encodings(face_recognition.load_image_file(path)):
        face_recognition.compare_faces(known, encoding)
print(json.dumps({"ms": 1000 * (time.perf_counter() - started) / len(paths)}))
