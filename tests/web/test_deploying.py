"""A server that is left running: the kiosk's token, its metrics, and how it shares its cores."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from enface import embed
from enface.web.work import Scheduler
from tests.support import KNOWN, encoded, enface, rendered, write_video
from tests.web.serving import serving_here

FULL, KIOSK = ({"Authorization": f"Bearer {role}-token-of-some-length"} for role in ("full", "kiosk"))
NAMING = {f"/api/{each}" for each in ("identify", "track", "verify_as", "preview/identify", "progress")}


@pytest.fixture
def guarded(server, library):
    tokens = (each["Authorization"].split()[1] for each in (FULL, KIOSK))
    with serving_here(server.people, *tokens, library.index) as running:
        running.app.add_api_route("/added/later", lambda: "secret")
        yield running.client


def until(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never came about")


def test_every_route_is_closed_to_the_identify_token_but_those_that_name(guarded):
    document = guarded.get("/openapi.json").json()
    routes = [(path, *each) for path, operations in document["paths"].items() for each in operations.items()]
    assert (len(routes) > 25, {each["scheme"] for each in document["components"]["securitySchemes"].values()}) == (
        True,
        {"bearer"},
    )
    for path, method, operation in [*routes, ("/added/later", "get", {"security": [{"token": []}]})]:
        statuses = [guarded.request(method, path, headers=each).status_code for each in ({}, KIOSK, FULL)]
        if path != "/healthz":
            assert (statuses[0], statuses[1] != 403, statuses[2] in (200, 422)) == (401, path in NAMING, True), path
            assert ({"identify_token": []} in operation["security"]) == (path in NAMING)


def test_the_identify_tokens_answers_hold_nothing_of_anyone_else(guarded, tmp_path):
    pair = np.hstack([rendered("Head A"), rendered("stranger")])
    photo, clip = encoded(pair), write_video(tmp_path / "clip.mp4", [pair] * 3).read_bytes()
    asked = [(path, upload, {}) for path in ("identify", "preview/identify") for upload in (photo, clip)]
    for path, upload, fields in [*asked, ("track", photo, {"camera": "door"})]:
        texts = [
            guarded.post(f"/api/{path}", files={"photo": upload}, data=fields, headers=each).text
            for each in (FULL, KIOSK)
        ]
        assert [["Head A" in text, "Head C" in text] for text in texts] == [[True, True], [True, False]]
    lines = guarded.post("/api/identify", files={"photo": photo}, headers=KIOSK).json()
    assert [(line["score"], line["candidates"]) for line in lines if not line["name"]] == [(None, [])]
    claims = [{"name": "Head A"}, {"name": "Head C"}, {"name": "Head C", "false_accept_rate": 0.9}]
    own = {"photo": encoded(rendered("Head A"))}
    true, false, loose = (guarded.post("/api/verify_as", files=own, data=each, headers=KIOSK).json() for each in claims)
    assert (true["same"], false["same"], false["score"], loose["error"]) == (True, False, None, "forbidden")


def test_the_two_tokens_must_differ(rendered_gallery):
    run = enface("serve", "--token", "x" * 16, "--identify-token", "x" * 16, "-g", rendered_gallery)
    assert (run.status, "must differ" in run.err) == (2, True)


def test_metrics_count_requests_and_answers_and_hold_no_name(guarded):
    guarded.post(
        "/api/identify", files={"photo": encoded(np.hstack([rendered("Head A"), rendered("stranger")]))}, headers=KIOSK
    )
    guarded.get("/api/Head A", headers=FULL)
    text = guarded.get("/metrics", headers=FULL).text
    values = {
        (s.name, *sorted(s.labels.values())): s.value for f in text_string_to_metric_families(text) for s in f.samples
    }
    counted = [("enface_requests_total", "/api/identify", "200"), ("enface_request_seconds_count", "/api/identify")]
    counted += [("enface_answers_total", "named"), ("enface_answers_total", "below_threshold")]
    assert ([values[each] for each in counted], values["enface_queue",]) == ([1, 1, 1, 1], 0)
    assert not any(name in text for name in KNOWN)


def test_embed_gives_the_librarys_vector(server):
    [line] = server.client.post("/api/embed", files={"photo": (photo := encoded(rendered("Head A")))}).json()
    [own] = embed(photo)
    assert (line["vector"], line["model"]) == (pytest.approx(own.vector.tolist()), own.model)


def test_a_photo_passes_waiting_videos_and_work_ends_when_its_client_leaves(server, tmp_path, monkeypatch):
    """Each video is held at its third frame until it is abandoned, so nothing here depends on speed."""
    scheduler, before_frame = server.app.state.scheduler, Scheduler.before_frame

    def held(self, job, loop):
        until(lambda: job.frames < 3 or job.is_abandoned)
        before_frame(self, job, loop)

    monkeypatch.setattr(Scheduler, "before_frame", held)
    clip = write_video(tmp_path / "clip.mp4", [rendered("Head A")] * 30).read_bytes()
    body, clients = httpx.Request("POST", server.url, files={"photo": clip}), []
    for number in range(4):
        head = f"POST /api/identify HTTP/1.1\r\nEnface-Job: {number}\r\n"
        head += "".join(f"{name}: {value}\r\n" for name, value in body.headers.items())
        clients.append(socket.create_connection(("127.0.0.1", urlsplit(server.url).port)))
        clients[-1].sendall(f"{head}\r\n".encode() + body.read())
    until(lambda: [job.frames for job in list(scheduler.videos)] == [3] * 4)
    jobs = list(scheduler.videos)
    assert (
        server.client.post("/api/identify", files={"photo": encoded(rendered("Head B"))}).json()[0]["name"] == "Head B"
    )
    assert server.client.post("/api/progress", data={"job": "2"}).json() == {"share": 0.1}
    for client in clients:
        client.close()
    until(lambda: not scheduler.videos)
    assert max(job.frames for job in jobs) < 30


def test_videos_that_take_turns_get_the_answer_of_one_alone(server, tmp_path):
    clip = {"photo": write_video(tmp_path / "clip.mp4", [rendered("Head A")] * 20).read_bytes()}
    alone = server.client.post("/api/identify", files=clip).json()
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: server.client.post("/api/identify", files=clip).json(), range(3)))
    assert [[line["name"] for line in each] for each in answers] == [[line["name"] for line in alone]] * 3


def test_the_library_serves_only_what_was_indexed(library, server):
    faces = library.client.get("/api/library").json()["ungrouped"]
    shown = library.client.post("/api/library/photo", data={"face": faces[0]}).json()
    path = library.photos / "Head B 0.jpg"
    assert shown["path"] == str(path)
    path.unlink()
    path.symlink_to(library.photos / "Head A 0.jpg")
    for face, error in ((faces[0], "unreadable_image"), (999, "no_such_photo"), (str(path), "bad_argument")):
        assert library.client.post("/api/library/face", data={"face": face}).json()["error"] == error
    assert server.client.get("/api/library").status_code == 404


def test_forgetting_reaches_the_index_that_is_served(library):
    assert library.client.post("/api/forget", data={"name": "Head A"}).is_success
    found = library.index.group()
    assert not any("Head A" in path.name for path, faces in zip(found.sources, found.photos, strict=True) if faces)
