import io
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from PIL import Image

from benchmarks.load import run_load
from enface.web.guard import MAX_BODY_BYTES
from enface.web.server import PLACES_PER_JOB
from tests.support import encoded, enface, rendered, saved, write_video
from tests.web.serving import serving

TOKEN = "a-token-of-some-length"


def upload(field, *pictures):
    return [(field, ("photo.jpg", encoded(picture))) for picture in pictures]


def test_the_api_gives_the_command_lines_results(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photo, video = (
        saved(tmp_path / "a.jpg", rendered("Head A", 20)),
        write_video(tmp_path / "a.mp4", [rendered("Head B")] * 2),
    )
    for path in (photo, video):
        files = {"photo": (path.name, path.read_bytes())}
        expected = enface("identify", path.name, "-g", server.gallery, "--json").lines
        assert server.client.post("/api/identify", files=files).json() == expected
        expected = enface("pose", path.name, "--points", "--json").lines
        assert server.client.post("/api/pose", files=files, data={"points": True}).json() == expected
    pair = {"a": photo.read_bytes(), "b": photo.read_bytes()}
    assert [server.client.post("/api/verify", files=pair).json()] == enface("verify", photo, photo, "--json").lines
    assert server.client.get("/api/list").json() == enface("list", "-g", server.gallery, "--json").lines


def test_a_persons_whole_life_and_none_of_it_in_the_log(server):
    post, name = server.client.post, 'Zoë "山田" <b>/..'
    assert (
        post("/api/enroll", data={"name": "first"}, files=upload("photos", rendered("stranger"))).json()["added"] == 1
    )
    assert post("/api/rename", data={"old": "first", "new": name}).is_success
    exported = post("/api/export", data={"name": name})
    assert (
        exported.headers["content-disposition"]
        == "attachment; filename*=UTF-8''Zo%C3%AB%20_%E5%B1%B1%E7%94%B0_%20_b____.zip"
    )
    assert zipfile.ZipFile(io.BytesIO(exported.content)).namelist() == ["person.json", "photo-001.jpg"]
    assert post("/api/head", data={"name": name}).content.startswith(b"glTF")
    assert Image.open(io.BytesIO(post("/api/portrait", data={"name": name, "size": 99}).content)).size == (99, 99)
    assert name.encode() in server.client.get("/api/backup").content
    assert [post("/api/forget", data={"name": name}).status_code for _ in range(2)] == [200, 404]
    assert len(server.log.read_text().splitlines()) == 1


def test_heads_and_portraits_from_uploads(server):
    photos = upload("photos", rendered("Head A"), rendered("Head A", 30))
    assert server.client.post("/api/frontalize", files=photos).content.startswith(b"\x89PNG")
    assert (
        len(
            zipfile.ZipFile(
                io.BytesIO(server.client.post("/api/reconstruct", files=photos, data={"format": "obj"}).content)
            ).namelist()
        )
        == 3
    )


def test_failures_are_4xx_with_a_code_and_a_path_is_not_a_photo(server):
    for options, code in (
        ({"files": {"photo": b"junk"}}, "unreadable_image"),
        ({"data": {"photo": server.gallery}}, "bad_argument"),
    ):
        response = server.client.post("/api/identify", **options)
        assert (response.status_code, response.json()["error"], set(response.json())) == (
            422,
            code,
            {"error", "message"},
        )


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "site.example"},
        {"Host": "localhost.site.example"},
        {"Origin": "http://site.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_website_cannot_reach_the_gallery(server, headers):
    assert server.client.get("/api/list", headers=headers).status_code == 403


def test_the_page_has_a_strict_policy(server):
    policy = server.client.get("/", headers={"Origin": server.url}).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_a_body_past_the_limit_is_refused_as_it_streams(server):
    def endless():
        yield b'--x\r\nContent-Disposition: form-data; name="photo"; filename="a"\r\n\r\n'
        yield from [bytes(2**20)] * (MAX_BODY_BYTES // 2**20 + 2)

    response = server.client.post(
        "/api/identify", content=endless(), headers={"Content-Type": "multipart/form-data; boundary=x"}
    )
    assert (response.status_code, response.json()["error"]) == (413, "body_too_large")


def test_any_other_address_needs_a_token(rendered_gallery):
    run = enface("serve", "--host", "0.0.0.0", "-g", rendered_gallery)
    assert (run.status, "token" in run.err) == (2, True)


def test_a_token_is_checked_and_overload_gets_429(rendered_gallery):
    with serving(rendered_gallery, "--token", TOKEN, "--jobs", "1") as server, ExitStack() as open_sockets:
        get, allowed = server.client.get, {"Authorization": f"Bearer {TOKEN}", "Host": "proxy.example"}
        statuses = [
            get("/api/list", headers=each).status_code for each in ({}, {"Authorization": "Bearer wrong"}, allowed)
        ]
        assert statuses == [401, 401, 200]
        slow = f"POST /api/forget HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9\r\n"
        slow += "Content-Type: application/x-www-form-urlencoded\r\n\r\n"
        for _ in range(PLACES_PER_JOB):
            open_sockets.enter_context(socket.create_connection(("127.0.0.1", urlsplit(server.url).port))).send(
                slow.encode()
            )
        time.sleep(0.3)
        busy = get("/api/list", headers=allowed)
        assert (busy.status_code, busy.headers["retry-after"], get("/healthz").status_code) == (429, "1", 200)
        open_sockets.close()
        time.sleep(0.3)
        assert get("/api/list", headers=allowed).status_code == 200


def test_many_clients_at_once_lose_nothing(tmp_path):
    with serving(tmp_path / "load.db") as server:
        load = run_load(server, clients=32, seconds=4)
    assert set(load.statuses) <= {200, 429}
    assert (load.lost, load.health_failures, load.enrolled > 0) == (0, 0, True)


def test_schemathesis_finds_no_server_error(gallery_file, tmp_path):
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance,status_code_conformance"
    with serving(gallery_file) as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", checks]
        run = subprocess.run(
            [*command, "--max-examples", "15", "--seed", "1", "--phases", "coverage,fuzzing"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in server.log.read_text()
    assert run.returncode == 0, run.stdout
    assert "Tested: 15" in run.stdout
