import onnxruntime
import pytest

import enface
from tests.support import KNOWN, rendered


@pytest.mark.skipif("CUDAExecutionProvider" not in onnxruntime.get_available_providers(), reason="needs a GPU")
def test_the_gpu_gives_the_cpus_answers(rendered_gallery):
    photos = [rendered(name, yaw) for name in KNOWN for yaw in (0, 40, -80)]

    def matches(device):
        with enface.Gallery(rendered_gallery, engine=enface.Engine(device)) as gallery:
            return [gallery.identify(photo)[0] for photo in photos]

    for on_gpu, on_cpu in zip(matches("cuda"), matches("cpu"), strict=True):
        assert (on_gpu.name, on_gpu.score) == (on_cpu.name, pytest.approx(on_cpu.score, abs=0.025))
        assert on_gpu.pose.error_from(on_cpu.pose) < 0.1
