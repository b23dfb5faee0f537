"""dlib's Chinese whispers, on SFace's embeddings and on those of its own network. It runs in dlib's own environment."""

import json
import sys

import dlib
import face_recognition_models
import numpy as np

given = np.load(sys.argv[1])
network = dlib.face_recognition_model_v1(face_recognition_models.face_recognition_model_location())


def described(pixels, points):
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    shape = dlib.full_object_detection(dlib.rectangle(left, top, right, bottom), [dlib.point(*at) for at in points])
    return network.compute_face_descriptor(pixels, shape)


def whispers(vectors, distances):
    return [list(dlib.chinese_whispers_clustering(vectors, float(distance))) for distance in distances]


marked = given["points"].round().astype(int) if len(given["on_own"]) else []
own = [described(given[f"pixels {n}"], points) for n, points in enumerate(marked)]
sface = [dlib.vector(row.tolist()) for row in given["sface"]]
print(json.dumps({"sface": whispers(sface, given["on_sface"]), "own": whispers(own, given["on_own"])}))
