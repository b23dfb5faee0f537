"""A clip of a head whose motion is known, and the glTF animation that it gives."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import enface
from enface.errors import BadArgumentError
from enface.geometry.pose import Pose
from enface.head.expressions import expression_names, offsets_of
from enface.head.parts import skin_targets
from enface.head.synthetic import photograph
from tests.head.glb import VALIDATE, read_glb
from tests.head.known_head import HEAD
from tests.support import enface as run
from tests.support import need, rendered, saved, write_video

YAWS = np.linspace(-30, 30, 16)
JAWS = np.repeat([0, 0.6, 0], [5, 6, 5])


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """The subject turns and gapes, beside a smaller stranger who turns the other way."""

    def frame(yaw, jaw):
        mesh = replace(HEAD, vertices=HEAD.vertices + offsets_of({"jawOpen": jaw}, skin_targets(HEAD.vertices)))
        stranger = np.pad(rendered("stranger", -round(yaw / 15) * 15, size=160), ((0, 200), (0, 0), (0, 0)), "edge")
        return np.hstack([photograph(mesh, Pose(yaw), 360), stranger])

    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", list(map(frame, YAWS, JAWS)))


@pytest.fixture(scope="module")
def animated(clip):
    path = clip.with_name("head.glb")
    assert run("reconstruct", clip, "-o", path, "--rig", "--animate").status == 0
    return path


def channel(path, node_name, kind):
    """Return the times and the values of one of the animation's channels."""
    tree, numbers = read_glb(path)
    [animation] = tree["animations"]
    target = {"node": [node["name"] for node in tree["nodes"]].index(node_name), "path": kind}
    [sampler] = [animation["samplers"][each["sampler"]] for each in animation["channels"] if each["target"] == target]
    times = numbers(sampler["input"]).ravel()
    return times, numbers(sampler["output"]).reshape(len(times), -1)


def test_the_nose_turns_as_it_did_in_the_clip(animated):
    times, turns = channel(animated, "head", "rotation")
    assert times == pytest.approx(0.04 * np.arange(16), abs=1e-3)
    right, _, forward = Rotation.from_quat(turns).apply([0, 0, 1]).T
    assert np.degrees(np.arctan2(-right, forward)) == pytest.approx(YAWS, abs=5)


def test_the_jaw_opens_when_it_did_and_takes_the_teeth_along(animated):
    jaw = channel(animated, "skin", "weights")[1][:, expression_names().index("jawOpen")]
    assert jaw[7:9].min() > 0.35
    assert jaw[[0, 1, 2, -2, -1]].max() < 0.15
    [teeth] = [mesh for mesh in read_glb(animated)[0]["meshes"] if mesh["name"] == "teeth"]
    of_teeth = channel(animated, "teeth", "weights")[1][:, teeth["extras"]["targetNames"].index("jawOpen")]
    assert of_teeth == pytest.approx(jaw)


def test_the_animation_passes_the_khronos_validator(animated):
    need(shutil.which("node") and "NODE_PATH" in os.environ, "node, with gltf-validator on NODE_PATH")
    issues = json.loads(subprocess.check_output(["node", "-e", VALIDATE, animated]))
    assert issues["numErrors"] + issues["numWarnings"] == 0, issues


def test_another_face_can_be_picked(clip):
    motion = enface.reconstruct(clip, face=2, animate=True).motion
    assert Pose.from_rotation(motion.rotations[0]).yaw > 15 > -15 > Pose.from_rotation(motion.rotations[-1]).yaw


def test_only_one_clip_with_a_rig_is_animated(clip, tmp_path):
    photo = saved(tmp_path / "front.jpg", rendered("Head A"))
    assert "--rig" in run("reconstruct", clip, "-o", tmp_path / "head.glb", "--animate").err
    assert run("reconstruct", photo, "-o", tmp_path / "head.glb", "--rig", "--animate").status == 2
    assert list(tmp_path.iterdir()) == [photo]
    for sources in ([clip, photo], enface.find_faces(photo)):
        with pytest.raises(BadArgumentError, match="one video"):
            enface.reconstruct(sources, animate=True)
