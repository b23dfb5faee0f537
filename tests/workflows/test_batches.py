import numpy as np
import pytest

from enface import Engine, Gallery
from enface.json_lines import MethodName
from enface.workflows.batches import FailedResult, PhotoResult, VideoResult, identify_files
from tests.support import KNOWN, rendered, saved, write_video


def scores_of(matches):
    return [{each.name: each.score for each in match.candidates} for match in matches]


@pytest.mark.parametrize(("method", "jobs"), [*((method, 2) for method in MethodName), ("fusion", 1)])
def test_files_taken_together_get_the_answers_that_each_gets_alone(gallery_file, tmp_path, method, jobs):
    crowd = np.hstack([rendered(name, 30) for name in KNOWN])
    pictures = [crowd, np.zeros((90, 90, 3), np.uint8), rendered("Head B", 80), crowd, rendered("Head C"), crowd]
    photos = [saved(tmp_path / f"{number}.jpg", picture) for number, picture in enumerate(pictures)]
    video = write_video(tmp_path / "clip.mp4", [rendered("Head A")] * 2)
    paths = [photos[0], tmp_path / "missing.jpg", video, *photos[1:], *photos]
    with Gallery(gallery_file, engine=Engine(jobs=jobs)) as gallery:
        results = list(identify_files(gallery.identifier(method, 0.01, 3), paths))
        alone = {photo: scores_of(gallery.identify(photo, method=method)) for photo in photos}
    assert [result.path for result in results] == paths
    assert [type(result) for result in results[:4]] == [PhotoResult, FailedResult, VideoResult, PhotoResult]
    assert [len(alone[photo]) for photo in photos] == [3, 0, 1, 3, 1, 3]
    for result in results[:1] + results[3:]:
        assert scores_of(result.found) == [pytest.approx(scores, abs=1e-5) for scores in alone[result.path]]
