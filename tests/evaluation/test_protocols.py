"""Short runs of the protocols, on training people alone. `make benchmark` runs them whole."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image

from enface import Engine
from enface.evaluation import datasets, open_set, recognition
from enface.evaluation.artist_heads import load_artist_head
from enface.evaluation.heads import VIEWS, WIDE_YAWS, drawn_head_distances, faces_at, found_yaws, surface_distances
from enface.evaluation.results import Figure
from enface.evaluation.synthetic import synthetic
from enface.papers.multi_view import Waveletface
from enface.papers.single_view import Eigenface
from tests.support import data_with


@pytest.fixture(scope="module")
def engine():
    return Engine(jobs=1)


def linked(data, folder, samples):
    """Return a data folder that holds only these photos."""
    for sample in samples:
        (link := folder / sample.path.relative_to(data)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(sample.path.resolve())
    return folder


def as_orl(engine, folder, people):
    """Write photos as ORL's are: grey, 92 × 112 and tightly cropped. ORL's own people are all for testing."""
    for person, photos in enumerate(people, 1):
        (folder / "orl" / f"s{person}").mkdir(parents=True)
        for number, sample in enumerate(photos, 1):
            crop = engine.faces_in(sample.path)[0].upright_crop()[:, 10:-10]
            Image.fromarray(crop).convert("L").save(folder / "orl" / f"s{person}" / f"{number}.pgm")


def training(samples):
    return [sample for sample in samples if sample.training]


def values(evaluation):
    return {(figure.measure, figure.method): figure.value for figure in evaluation.figures}


def test_the_splits_are_the_documented_ones(data):
    for samples, training, test in (
        (datasets.london(data), 68, 34),
        (datasets.pointing(data), 7, 8),
        (datasets.fairface(data), 4978, 1856),
    ):
        people = {(sample.person, sample.training) for sample in samples}
        assert [sum(kind == wanted for _, kind in people) for wanted in (True, False)] == [training, test]


def test_waveletface_beats_chien_on_photos_like_orls(data, engine, tmp_path):
    level = [s for s in training(datasets.pointing(data)) if s.tilt == 0 and abs(s.pan) <= 30]
    as_orl(engine, tmp_path, datasets.by_person(level).values())
    evaluation = recognition.orl(engine, tmp_path, {"waveletface": engine.recogniser("waveletface")}, rounds=2)
    found = values(evaluation)
    assert found["rank-1, all rounds", "waveletface"] >= max(98, found["rank-1, all rounds", "Chien"])
    assert [row["gallery"] for row in evaluation.scores] == ["round 1"] * 70 + ["round 2"] * 70


def test_fusion_and_pose_keep_their_bars_on_pointing(data, engine, tmp_path):
    probes = recognition.pointing_probes(datasets.pointing(data), training=True)
    mugshots = [s for s in training(datasets.pointing(data) + datasets.london(data)) if s.is_mugshot][:17]
    folder = linked(data, tmp_path, mugshots + probes[::4])
    found = values(recognition.pointing(engine, folder, {"fusion": engine.recogniser("fusion")}, training=True))
    assert found["rank-1, pan 00° to 45°", "fusion"] >= 99
    assert found["rank-1, pan 60°", "fusion"] >= 90
    assert found["rank-1, pan 75° and 90°", "fusion"] >= 90
    assert found["yaw error, pan to 45°", "pose"] <= 8
    assert found["pitch error, pan to 45°", "pose"] <= 12
    assert found["least rise in mean yaw from one pan to the next", "pose"] > 0


def test_rolled_tells_the_gain_of_each_step_apart(data, engine, tmp_path):
    views = ("neutral_front", "smiling_front", "smiling_left_3quarter")  # alignment in 2D helps only the front
    london = [s for s in datasets.london(data) if s.person <= "london 014" and s.view in views]
    first, *_, last = [s for s in training(datasets.pointing(data)) if s.is_mugshot]
    as_orl(engine, linked(data, tmp_path, [*london, first]), [[last]])
    found = values(recognition.rolled(engine, tmp_path, {"eigenface": engine.recogniser("eigenface")}, training=True))
    plain, flat, generic, recovered = (
        found["rank-1, London", method]
        for method in ("plain eigenfaces", "eigenface, no 3D", "eigenface, generic head", "eigenface")
    )
    assert plain < flat < min(generic, recovered)
    assert recovered >= 90
    assert found["rank-1 gained over the generic head, London", "eigenface"] == pytest.approx(recovered - generic)


def test_london_and_strangers_count_each_probe_once(data, engine, tmp_path):
    london = [s for s in datasets.london(data) if s.person <= "london 002" and s.view != "smiling_left_profile"]
    for sample in london:  # under the ids of test people
        (link := tmp_path / "london" / sample.view / f"2{sample.path.name[1:]}").parent.mkdir(
            parents=True, exist_ok=True
        )
        link.symlink_to(sample.path.resolve())
    linked(data, tmp_path, [next(s for s in datasets.pointing(data) if s.is_mugshot)])
    (tmp_path / "fairface").mkdir()
    (tmp_path / "fairface/a.jpg").symlink_to(training(datasets.fairface(data))[0].path.resolve())
    (tmp_path / "fairface/labels.csv").write_text("file,age,gender,race\na.jpg,a,g,r\n")
    methods = {"waveletface": engine.recogniser("waveletface")}

    closed = recognition.london(engine, tmp_path, methods)
    assert Counter(row["gallery"] for row in closed.scores) == {"one photo": 2 * 8, "three photos": 2 * 6}
    assert values(closed)["rank-1, three photos, three-quarter", "waveletface"] == 100
    counts = {figure.measure: figure.count for figure in open_set.strangers(engine, tmp_path, methods).figures}
    assert (counts["named rightly, London, profile"], counts["strangers named, London, front"]) == (3, 2)
    assert (counts["strangers named, FairFace"], counts["strangers named, made dark"]) == (1, 6 + 1)


def mean_distances(measured):
    return {name: np.mean([each[name] for each in measured]) for name in measured[0]}


@pytest.fixture(scope="module")
def artist_heads():
    return [load_artist_head(sample.path) for sample in training(datasets.valid_heads(data_with("heads")))[::5]]


def test_three_views_fit_artists_heads_better_than_the_generic_one(engine, artist_heads):
    found = mean_distances(
        [surface_distances(mesh, faces_at(engine, mesh, VIEWS["three views"])) for mesh in artist_heads[::2]]
    )
    assert found["three views"] < min(2, 0.8 * found["generic head"])


def test_the_single_view_recovery_doesnt_lose_to_the_generic_head_on_artists_heads(engine, artist_heads):
    found = mean_distances(
        [surface_distances(mesh, faces_at(engine, mesh, [0]), [Eigenface()]) for mesh in artist_heads]
    )
    assert found["single-view paper"] <= found["generic head"]


def test_the_single_view_recovery_beats_the_generic_head_by_a_fifth_on_our_own(engine):
    found = mean_distances([drawn_head_distances(engine, [Eigenface()], seed) for seed in range(5000, 5005)])
    assert found["single-view paper"] < 0.8 * found["generic head"]


def test_the_yaw_of_artists_heads_is_found_to_full_profile_even_behind_long_hair(engine, artist_heads):
    found = [found_yaws(faces_at(engine, mesh, WIDE_YAWS)) for mesh in artist_heads[::3]]
    assert np.mean([abs((seen or 0) - true) for each in found for true, seen in each.items()]) < 5


def test_the_synthetic_scores_are_the_trials_behind_the_figures():
    evaluation = synthetic([Waveletface()], rounds=1)
    for figure in evaluation.figures:
        rows = [row for row in evaluation.scores if (row["measure"], row["method"]) == (figure.measure, figure.method)]
        assert np.mean([row["value"] for row in rows]) == pytest.approx(figure.value)


def test_intervals_resample_people_not_photos():
    alike = Figure.mean_of("", "", [(str(person), person % 2) for person in range(10) for _ in range(100)])
    assert (alike.value, alike.interval[0] <= 30, alike.interval[1] >= 70) == (50, True, True)
