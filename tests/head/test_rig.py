import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import enface
from enface.errors import BadArgumentError
from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose
from enface.head.export.cameras import centred_view
from enface.models.generic_head import generic_head
from tests.head.glb import VALIDATE, read_glb
from tests.support import enface as run
from tests.support import need, rendered, saved

SIDED = """browDown browOuterUp cheekSquint eyeBlink eyeLookDown eyeLookIn eyeLookOut eyeLookUp eyeSquint eyeWide jaw
mouth mouthDimple mouthFrown mouthLowerDown mouthPress mouthSmile mouthStretch mouthUpperUp noseSneer"""
MIDDLE = """jawForward jawOpen mouthClose mouthFunnel mouthPucker mouthRollLower mouthRollUpper mouthShrugLower
mouthShrugUpper browInnerUp cheekPuff"""
ARKIT = {*(name + side for name in SIDED.split() for side in ("Left", "Right")), *MIDDLE.split()}
PHOTOS = [rendered("Head B", 5), np.pad(rendered("Head B", 35, 10, 20), ((20, 130), (330, 10), (0, 0)), "edge")]


@pytest.fixture(scope="module")
def head():
    return enface.reconstruct(PHOTOS)


@pytest.fixture(scope="module")
def glb(head, tmp_path_factory):
    """The file's tree, and the skin's vertices and morph targets."""
    head.save(path := tmp_path_factory.mktemp("rig") / "head.glb", rig=True)
    tree, numbers = read_glb(path)

    def vectors(attributes):
        return numbers(attributes["POSITION"])

    [primitive] = tree["meshes"][0]["primitives"]
    targets = dict(zip(tree["meshes"][0]["extras"]["targetNames"], map(vectors, primitive["targets"]), strict=True))
    return tree, vectors(primitive["attributes"]), targets


def test_the_targets_have_arkits_names_and_sides(glb):
    _, neutral, targets = glb
    assert set(targets) == ARKIT
    for name in ("eyeBlinkLeft", "mouthSmileLeft", "browDownLeft"):
        assert (
            neutral[np.linalg.norm(targets[name], axis=1).argmax(), 0] > 0.01
        )  # a head that faces +z has its left at +x
    assert -0.06 < targets["jawOpen"][:, 1].min() < -0.015
    assert targets["jawLeft"][:, 0].mean() > 0


def test_the_parts_are_named(glb):
    names = [mesh["name"] for mesh in glb[0]["meshes"]]
    assert names == ["skin", "eyeLeft", "eyeRight", "eyeSockets", "teeth", "gums", "mouth"]


def test_the_file_opens_with_the_heads_own_expression(head, glb):
    tree, neutral, targets = glb
    opened = neutral + np.tensordot(tree["meshes"][0]["weights"], list(targets.values()), 1)
    assert KDTree(opened * [1000, -1000, -1000]).query(head.mesh.vertices[:-3])[0].max() < 0.01


def test_each_camera_puts_the_head_on_its_photo(head, glb):
    tree, neutral, targets = glb
    landmarks = KDTree(neutral * [1000, -1000, -1000]).query(head.neutral[generic_head().landmarks])[1]
    for photo, node in zip(PHOTOS, (node for node in tree["nodes"] if "camera" in node), strict=True):
        lens, (height, width) = tree["cameras"][node["camera"]]["perspective"], photo.shape[:2]
        posed = neutral + sum(weight * targets[name] for name, weight in node["extras"]["expression"].items())
        x, y, z = Rotation.from_quat(node["rotation"]).inv().apply(posed[landmarks] - node["translation"]).T
        across, up = np.array([x / lens["aspectRatio"], y]) / -z / np.tan(lens["yfov"] / 2)
        drawn = np.column_stack([(1 + across) * width - 1, (1 - up) * height - 1]) / 2
        assert np.linalg.norm(drawn - enface.pose(photo, points=True)[0].points, axis=1)[17:].mean() < 1.5
        assert lens["znear"] < -z.max() < -z.min() < lens["zfar"]


@settings(max_examples=15)
@given(st.floats(0, 4000), st.floats(0, 3000), st.floats(0.3, 4), st.floats(-90, 90))
def test_a_face_anywhere_in_a_photo_has_a_centred_camera(x, y, pixels_per_mm, yaw):
    view = View(Camera(1200 * pixels_per_mm, (x, y)), Pose(yaw).rotation, np.array([0, 0, 1200.0]))
    points = generic_head().dense_points
    centred = centred_view(view, (4001, 3001), points)
    assert centred.camera.centre == (2000, 1500)
    assert np.linalg.norm((centred.project(points) - view.project(points))[:, :2], axis=1).mean() < 1.8 * pixels_per_mm


@pytest.mark.parametrize("rig", [False, True])
def test_the_glb_passes_the_khronos_validator(head, tmp_path, rig):
    need(shutil.which("node") and "NODE_PATH" in os.environ, "node, with gltf-validator on NODE_PATH")
    head.save(tmp_path / "head.glb", rig=rig)
    issues = json.loads(subprocess.check_output(["node", "-e", VALIDATE, tmp_path / "head.glb"]))
    assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues


def test_only_a_glb_is_rigged(head, tmp_path):
    with pytest.raises(BadArgumentError, match="glb"):
        head.save(tmp_path / "head.obj", rig=True)
    photo = saved(tmp_path / "front.jpg", PHOTOS[0])
    assert run("reconstruct", photo, "-o", tmp_path / "head.ply", "--rig").status == 2
    assert list(tmp_path.iterdir()) == [photo]
    assert run("reconstruct", photo, "-o", tmp_path / "head.glb", "--rig").status == 0
    assert b"eyeBlinkLeft" in (tmp_path / "head.glb").read_bytes()
