"""dlib's Chinese whispers, on SFace's embeddings. It runs in dlib's own environment."""

import json
import sys

import dlib
import numpy as np

given = np.load(sys.argv[1])
vectors = [dlib.vector(row.tolist()) for row in given["sface"]]
print(json.dumps([list(dlib.chinese_whispers_clustering(vectors, float(each))) for each in given["distances"]]))
