"""OpenCV's YuNet and SFace judge redacted copies: `redaction_job.py YUNET SFACE ORIGINAL COPY...`.

For each pair it prints a line of JSON, with a list of [x, y, width, height, cosine] for each picture.
"""

import json
import sys

import cv2


def pictures(path):
    if (photo := cv2.imread(path)) is not None:
        yield photo
        return
    video = cv2.VideoCapture(path)
    while (read := video.read())[0]:
        yield read[1]


def judged(original, copy):
    detector.setInputSize(original.shape[1::-1])
    for face in [] if (found := detector.detect(original)[1]) is None else found:
        before, after = (sface.feature(sface.alignCrop(each, face)) for each in (original, copy))
        yield [*face[:4].tolist(), sface.match(before, after)]


detector = cv2.FaceDetectorYN.create(sys.argv[1], "", (320, 320), 0.6)
sface = cv2.FaceRecognizerSF.create(sys.argv[2], "")
for paths in zip(sys.argv[3::2], sys.argv[4::2], strict=True):
    print(json.dumps([list(judged(*pair)) for pair in zip(*map(pictures, paths), strict=True)]))
