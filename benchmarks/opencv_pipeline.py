"""OpenCV's YuNet and SFace, as its tutorial runs them. It runs in the peer's own environment.

Arguments: the two models, a JSON list of [path, longest side, padding], and the file for the embeddings.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

yunet, sface, listing, output = sys.argv[1:]
cv2.setNumThreads(1)
detector, recogniser = cv2.FaceDetectorYN.create(yunet, "", (320, 320), 0.6), cv2.FaceRecognizerSF.create(sface, "")
photos = json.loads(Path(listing).read_text())
embeddings = np.full((len(photos), 128), np.nan)
for row, (path, side, padding) in zip(embeddings, photos, strict=True):
    picture = cv2.imread(path)
    zoom = side / max(picture.shape)
    picture = cv2.resize(
        picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    )
    picture = cv2.copyMakeBorder(picture, *[padding] * 4, cv2.BORDER_CONSTANT)
    detector.setInputSize(picture.shape[1::-1])
    if (faces := detector.detect(picture)[1]) is not None:
        largest = max(faces, key=lambda face: face[2] * face[3])
        row[:] = recogniser.feature(recogniser.alignCrop(picture, largest))[0]
np.save(output, embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))
