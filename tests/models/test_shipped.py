import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest

from enface import Engine, use_device
from enface.errors import MissingDeviceError
from enface.geometry.mesh import vertex_normals
from enface.models.generic_head import generic_head
from enface.models.runtime import Batching, OnnxNetwork
from enface.models.shipped import TRAINED
from tests.support import rendered


def test_the_files_keep_to_their_sizes():
    assert (TRAINED / "generic_head.npz").stat().st_size < 3e6
    assert (TRAINED / "landmarks.onnx").stat().st_size < 8e6
    assert (TRAINED / "detector.onnx").stat().st_size < 3e6
    assert (TRAINED / "restoration.onnx").stat().st_size < 3e6


def test_the_landmark_network_in_8_bits_is_a_copy_of_the_one_in_floats():
    networks = [OnnxNetwork((TRAINED / f"landmarks{form}.onnx").read_bytes(), "cpu") for form in ("", "-8-bit")]
    for yaw in (0, 40, 85):
        exact, quick = (network(rendered("Head A", yaw, size=128)[None])[0] for network in networks)
        assert np.abs(exact - quick)[..., :2].mean() < 0.2


def test_the_generic_head_is_symmetric_and_open_only_at_the_neck():
    head = generic_head()
    assert head.vertices[head.mirror] * [-1, 1, 1] == pytest.approx(head.vertices, abs=1e-4)
    edges = np.sort(np.stack([head.triangles, np.roll(head.triangles, 1, axis=1)], axis=-1).reshape(-1, 2))
    distinct, uses = np.unique(edges, axis=0, return_counts=True)
    assert uses.max() == 2
    assert head.vertices[distinct[uses == 1], 1].min() > 75


def test_the_generic_head_faces_the_camera_with_its_right_eye_on_the_left():
    head = generic_head()
    assert vertex_normals(head.vertices, head.triangles)[head.landmarks[30], 2] < -0.9
    assert head.points[36, 0] < 0 < head.points[45, 0]
    assert head.dense_mirror[[0, 36, 48, 30]].tolist() == [16, 45, 54, 30]


def test_no_triangle_is_flipped_in_the_texture():
    corners = generic_head().corner_uv
    assert len(set(np.sign(np.linalg.det(corners[:, 1:] - corners[:, :1])))) == 1
    assert 0 <= corners.min() < corners.max() <= 1


def test_a_gpu_that_is_absent_is_an_error(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    for choose in (use_device, Engine):
        with pytest.raises(MissingDeviceError):
            choose("cuda")


def test_calls_that_wait_are_run_as_one_batch_and_each_gets_its_own_rows():
    sizes, together = [], threading.Barrier(8)

    def slow_doubling(batch):
        sizes.append(len(batch))
        time.sleep(0.1)
        return [2 * batch]

    def call(number):
        together.wait()
        return batching(np.full(number, number))[0].tolist()

    batching = Batching(slow_doubling)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, range(1, 9))) == [[2 * number] * number for number in range(1, 9)]
    assert len(sizes) < 8
    assert set(sizes) <= {1, 2, 4, 8, 16, 32, 64}
