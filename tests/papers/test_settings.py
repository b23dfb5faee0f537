"""The papers can be varied, and a user's own method evaluated beside them."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import enface
from enface.errors import BadArgumentError
from enface.evaluation.run import run_evaluation
from enface.papers import multi_view, single_view
from enface.papers.multi_view import s6_synthetic
from enface.papers.multi_view.s3_mblpe import deformed_head, fit_faces
from enface.recognition.recogniser import Recogniser
from tests.support import KNOWN, ROOT, rendered, saved
from tests.support import enface as run


@pytest.fixture(scope="module")
def faces():
    return {name: [enface.find_faces(rendered(name, yaw))[0] for yaw in (0, 25, -20)] for name in KNOWN}


def scores(method, faces):
    recogniser = Recogniser.load(method)
    matcher = recogniser.matcher([recogniser.template(each[:2]) for each in faces.values()])
    return np.array([matcher(recogniser.probe(each[2])) for each in faces.values()])


@pytest.mark.parametrize(
    "change",
    [
        {"wavelet_levels": 2},
        {"wavelet_levels": 4},
        {"lda_size": 20},
        {"mirror_from_degrees": 15},
        {"sigma_e_mm": 8},
        {"prior": None},
        {"wavelet": "db2"},
        {"classifier": "nn"},
        {"classifier": "nfs"},
        {"adjusts_each_axis": True},
    ],
    ids=str,
)
def test_each_multi_view_setting_changes_the_scores_and_still_ranks_rightly(faces, change):
    varied = scores(multi_view.Waveletface(multi_view.Settings(**change)), faces)
    assert list(varied.argmax(axis=1)) == [0, 1, 2]
    assert np.abs(varied - scores(multi_view.Waveletface(), faces)).max() > 1e-3


@pytest.mark.parametrize("settings", [single_view.Settings(examples=8), single_view.PRINTED], ids=["8", "printed"])
def test_the_single_view_settings_change_the_head(faces, settings):
    heads = (enface.reconstruct(faces["Head A"][0], method=single_view.Eigenface(each)) for each in (None, settings))
    assert 0.1 < np.abs(np.subtract(*(head.neutral for head in heads))).mean() < 15


@pytest.mark.parametrize(
    "change",
    [{"wavelet_levels": 9}, {"lda_size": 2.5}, {"sigma_e_mm": "wide"}, {"wavelet": "morl"}, {"classifier": "svm"}],
)
def test_a_setting_out_of_range_is_refused(change):
    with pytest.raises(BadArgumentError, match=next(iter(change))):
        replace(multi_view.PRINTED, **change)


def test_a_seed_repeats_or_varies_a_short_run():
    first, again, other = (run("evaluate", "synthetic", "--rounds", 1, "--seed", seed, "--json") for seed in (3, 3, 4))
    assert first.lines == again.lines != other.lines
    assert {line["count"] for line in first.lines} == {1}


@pytest.mark.parametrize("options", ["synthetic --rounds 0", "synthetic --seed -1", "london . --rounds 2"])
def test_rounds_and_seeds_that_mean_nothing_are_refused(options):
    refusal = run("evaluate", *options.split())
    assert refusal.status == 2
    assert options.split()[-2].lstrip("-") in refusal.err


def test_without_the_prior_a_second_view_helps_much_and_a_fifth_little():
    def error(views):
        random = np.random.default_rng(views)
        return np.mean(
            [s6_synthetic.pose_error(random, s6_synthetic.FACES[2], views, multi_view.PRINTED) for _ in range(20)]
        )

    one, two, four, eight = map(error, (1, 2, 4, 8))
    assert one - two > 2 * abs(four - eight)
    assert four < 0.6 * one


def test_the_multi_view_head_is_mblpes(faces):
    head = enface.reconstruct(faces["Head A"], method="waveletface")
    assert head.neutral == pytest.approx(deformed_head(fit_faces(faces["Head A"]).points))
    assert [pose.yaw for pose in head.poses] == pytest.approx([0, 25, -20], abs=4)


def test_the_fitted_mesh_is_drawn_on_the_photos_and_on_probes(tmp_path):
    fitted, probe = (saved(tmp_path / f"{yaw}.jpg", rendered("Head A", yaw)) for yaw in (0, 40))
    options = ["--method", "waveletface", "--draw", tmp_path / "drawn", "--probe", probe]
    assert run("reconstruct", fitted, "-o", tmp_path / "head.glb", *options).status == 0
    for name in ("0.jpg", "40.jpg"):
        red, _, blue = np.asarray(Image.open(tmp_path / "drawn" / name), int).transpose(2, 0, 1)
        assert np.mean((blue > red + 15)[200:330, 200:330]) > 0.05 > np.mean((blue > red + 15)[:, :40])


def test_the_example_evaluates_its_own_method(tmp_path):
    for name in KNOWN:
        for yaw in (0, 20):
            saved(tmp_path / name / f"{yaw}.jpg", rendered(name, yaw))
    printed = subprocess.check_output([sys.executable, ROOT / "examples/own_method.py", tmp_path, "folders"], text=True)
    labels = ["gradients", "waveletface", "waveletface, wavelet_levels=4, lda_size=30"]
    assert printed.splitlines() == [f"100.00%  {label}" for label in labels]
    with pytest.raises(BadArgumentError, match="method"):
        run_evaluation(enface.Engine(), "folders", tmp_path, methods=[object()])
