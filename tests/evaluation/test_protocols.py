"""Short runs of the protocols on real photos. `make benchmark` runs them whole."""

import json
import re

import numpy as np
import pytest
from enface.recognition.choice import Choice

from enface.evaluation import datasets, recognition
from enface.evaluation.artist_heads import load_artist_head
from enface.evaluation.heads import surface_distances, wide_yaws
from enface.evaluation.results import Figure
from tests.support import SEEDS, enface, rendered, saved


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


def test_waveletface_beats_chien_on_orl(data):
    found = values(recognition.orl(data, [Choice.of("waveletface").method()], rounds=2))
    assert found["rank-1, all rounds", "waveletface"] >= max(98, found["rank-1, all rounds", "Chien"])


def test_fusion_and_pose_keep_their_bars_on_pointing(data):
    found = values(recognition.pointing(data, [Choice.of("fusion").method()]))
    assert found["rank-1, pan 00° to 45°", "fusion"] >= 99
    assert found["rank-1, pan 60°", "fusion"] >= 90
    assert found["rank-1, pan 75° and 90°", "fusion"] >= 80
    assert found["yaw error, pan to 45°", "pose"] <= 8
    assert found["pitch error, pan to 45°", "pose"] <= 12
    assert found["least rise in mean yaw from one pan to the next", "pose"] > 0


def test_three_views_fit_artists_heads_better_than_the_generic_one(data):
    men = [sample for sample in datasets.valid_heads(data) if not sample.training and "_M_" in sample.person]
    measured = [surface_distances(load_artist_head(sample.path)) for sample in men[:3]]
    three, generic = (np.mean([each[name] for each in measured]) for name in ("three views", "generic head"))
    assert three < min(2, 0.8 * generic)


def test_the_yaw_of_artists_heads_is_found_to_full_profile_even_behind_long_hair(data):
    found = [wide_yaws(load_artist_head(sample.path)) for sample in datasets.valid_heads(data) if not sample.training]
    assert np.mean([abs((seen or 0) - true) for each in found for true, seen in each.items()]) < 5


def test_intervals_resample_people_not_photos():
    alike = Figure.mean_of("", "", [(str(person), person % 2) for person in range(10) for _ in range(100)])
    assert (alike.value, alike.interval[0] <= 30, alike.interval[1] >= 70) == (50, True, True)


def test_the_users_folders_give_a_report_that_stands_alone(tmp_path):
    for place, name in enumerate(SEEDS):
        for yaw in (0, 15, 30, 40):
            saved(tmp_path / "in" / f"<i>{place}" / f"{yaw}.jpg", rendered(name, yaw))
    saved(tmp_path / "in/<i>0/8.jpg", rendered("Head B"))  # misfiled
    saved(tmp_path / "in/<i>1/9.jpg", np.zeros((64, 64, 3), np.uint8))
    run = enface("evaluate", "folders", tmp_path / "in", "-o", tmp_path, "--method", "fusion", "--json")
    found = {line["measure"]: line["value"] for line in run.lines}
    assert found["rank-1, all"] == pytest.approx(100 * 6 / 8)  # the blank is a miss
    assert (found["named wrongly, all"], found["strangers named, all"]) == (pytest.approx(100 / 8), 0)
    assert len(json.loads((tmp_path / "folders.json").read_text())["charts"]) == 3
    page = (tmp_path / "folders.html").read_text()
    assert ("&lt;i&gt;1" in page, "<i>" in page) == (True, False)
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
