"""Reading and validating a .glb file, by the specification alone."""

import json
import struct

import numpy as np

VALIDATE = """
require('gltf-validator').validateBytes(require('fs').readFileSync(process.argv[1]))
  .then(report => console.log(JSON.stringify(report.issues)))
"""
WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}


def read_glb(path):
    """Return the file's tree, and a reader of its accessors of floats."""
    content = path.read_bytes()
    [length] = struct.unpack_from("<I", content, 12)
    tree = json.loads(content[20 : 20 + length])

    def numbers(index):
        accessor = tree["accessors"][index]
        start = 28 + length + tree["bufferViews"][accessor["bufferView"]].get("byteOffset", 0)
        width = WIDTHS[accessor["type"]]
        return np.frombuffer(content, "<f4", width * accessor["count"], start).reshape(-1, width).copy()

    return tree, numbers
