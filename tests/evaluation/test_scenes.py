"""The `scenes` protocol's counting, and what is found in its validation photos."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.finding import OfflineEngine
from enface import Engine
from enface.errors import BadArgumentError
from enface.evaluation.scenes import FLAGS, Labels, scene_figures, scene_labels
from tests.support import data_with, enface, rendered, saved


def test_each_face_is_found_once_and_a_box_on_any_label_is_not_false():
    boxes = np.array([[0, 0, 40, 40], [100, 0, 140, 40], [200, 0, 210, 10], [300, 0, 340, 40.0]])
    flags = dict.fromkeys(FLAGS, np.ones(4, bool)) | {"invalid": np.arange(4) == 3, "turned": np.arange(4) == 1}
    found = np.array([[2, 2, 40, 40, 0.9], [0, 0, 38, 38, 0.8], [200, 0, 210, 10, 0.7], [500, 0, 540, 40, 0.6]])
    figures = scene_figures({Path("a"): Labels(boxes, flags)}, {Path("a"): found}, "")
    assert {each.measure: each.value for each in figures[:5]} == {
        "faces found": 50,
        "turned faces found": 0,
        "occluded faces found": 50,
        "false faces a photo": 1,
        "average precision, easy": pytest.approx(100 * (1 + 2 / 3) / 4),
    }


def test_the_command_reports_on_a_folder_and_only_its_owner_reads_that(tmp_path):
    saved(tmp_path / "test/a.jpg", rendered("Head A"))
    header = f"file,x0,y0,x1,y1,{','.join(FLAGS)}\n"
    (tmp_path / "faces.csv").write_text(
        f"{header}test/a.jpg,110,100,250,280,0,0,0,1,1,1\ntest/a.jpg,0,0,40,40,0,0,0,1,1,1\n"
    )
    run = enface("evaluate", "scenes", tmp_path, "-o", tmp_path / "report", "--json")
    assert (run.status, run.lines[0]["measure"], run.lines[0]["value"]) == (0, "faces found", 50)
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "report").iterdir()} == {0o600}
    (tmp_path / "faces.csv").write_text(f"{header}test/a.jpg,left\n")
    with pytest.raises(BadArgumentError, match="numbers"):
        scene_labels(tmp_path)


@pytest.mark.parametrize(("kind", "least"), [(Engine, 82), (OfflineEngine, 70)])
def test_most_faces_of_real_scenes_are_found_and_few_others(kind, least):
    labels, engine = scene_labels(data_with("scenes"), validation=True), kind()
    found = {path: np.reshape([(*face.box, 1) for face in engine.faces_in(path)], (-1, 5)) for path in labels}
    figures = {each.measure: each.value for each in scene_figures(labels, found, "")}
    assert (figures["faces found"] > least, figures["false faces a photo"] < 0.15) == (True, True)
