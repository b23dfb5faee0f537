"""The endpoints that the page draws from: previews, and the trackers of live cameras."""

import asyncio
import base64
import gc
import uuid
import weakref

import numpy as np
import pytest

import enface
from enface.web.api import caller, previews
from enface.web.api.live import Trackers
from enface.web.work import BusyError
from tests.support import encoded, rendered, write_video


def content_of(data_url):
    return base64.b64decode(data_url.partition(",")[2])


def test_a_preview_has_the_commands_lines_and_a_thumbnail_of_each_face(server):
    photo = {"photo": encoded(np.hstack([rendered("Head A", 20), rendered("stranger", -20)]))}
    [shown] = server.client.post("/api/preview/identify", files=photo).json()["pictures"]
    for face, line in zip(shown["faces"], server.client.post("/api/identify", files=photo).json(), strict=True):
        thumbnail, sureness = content_of(face.pop("thumbnail")), face.pop("sureness")
        assert face.pop("near")[:1] == [line["name"]] or not line["name"]
        assert {"path": line["path"], **face} == line
        assert enface.find_faces(thumbnail)[0].pose.yaw == pytest.approx(line["pose"]["yaw"], abs=5)
        assert sureness == {"Head A": "almost_certain", None: None}[line["name"]]


def test_a_videos_preview_has_each_person_once_and_counts_what_it_leaves_out(server, tmp_path, monkeypatch):
    frames = [rendered(name) for name in ("stranger", "Head A", "Head B", "Head A") for _ in range(2)]
    clip = {"photo": write_video(tmp_path / "clip.mp4", frames).read_bytes()}
    monkeypatch.setattr(previews, "MAX_PICTURES", 2)
    answer = server.client.post("/api/preview/identify", files=clip).json()
    names = {face["name"]: picture["picture"] for picture in answer["pictures"] for face in picture["faces"]}
    assert (sorted(names), answer["omitted"]) == (["Head A", "Head B"], 1)
    assert [server.people.identify(content_of(picture))[0].name for picture in names.values()] == list(names)
    monkeypatch.setattr(caller, "MAX_VIDEO_FRAMES", 7)
    assert server.client.post("/api/preview/identify", files=clip).json()["error"] == "clip_too_long"


def test_each_camera_has_its_own_tracks_and_a_forgotten_name_goes_at_once(server):
    cameras = {name: uuid.uuid4().hex for name in ("Head A", "Head B")}

    def seen(name, frame):
        fields = {"camera": cameras[name], "time": frame / 10}
        [face] = server.client.post("/api/track", data=fields, files={"photo": encoded(rendered(name))}).json()
        return face["name"], face["track"], face["frame"]

    for frame in range(2):
        assert [seen(name, frame) for name in cameras] == [(name, 1, frame) for name in cameras]
    server.people.forget("Head A")
    assert seen("Head A", 2) == (None, 1, 2)


def test_one_camera_too_many_is_told_to_come_back(server):
    server.app.state.trackers = Trackers(limit=1)
    photo = {"photo": encoded(rendered("Head A"))}
    answers = [server.client.post("/api/track", data={"camera": camera}, files=photo) for camera in "aba"]
    assert [answer.status_code for answer in answers] == [200, 429, 200]
    assert (answers[1].json()["error"], answers[1].headers["retry-after"]) == ("busy", "1")


def test_a_tracker_is_kept_while_in_use_and_freed_when_idle():
    trackers, make = Trackers(limit=1, idle_seconds=0), enface.Engine().tracker

    async def frame(camera):
        async with trackers.borrowed(camera, make) as tracker:
            await asyncio.sleep(0.001)
            return id(tracker), weakref.ref(tracker)

    async def cameras():
        first, second, other = await asyncio.gather(frame("a"), frame("a"), frame("b"), return_exceptions=True)
        assert (first[0], type(other)) == (second[0], BusyError)
        await asyncio.sleep(0.001)
        await frame("b")
        gc.collect()
        assert first[1]() is None

    asyncio.run(cameras())
