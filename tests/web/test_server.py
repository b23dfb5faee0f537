"""Who may call the server, and how it stands up to load and to nonsense."""

import select
import socket
import subprocess
import sys
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from benchmarks.load import run_load
from enface.web.guard import MAX_BODY_BYTES
from enface.web.server import PLACES_PER_JOB
from tests.support import enface
from tests.web.serving import serving

TOKEN = "a-token-of-some-length"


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
        address = ("127.0.0.1", urlsplit(server.url).port)
        sockets = [open_sockets.enter_context(socket.create_connection(address)) for _ in range(PLACES_PER_JOB + 1)]
        for each in sockets:
            each.send(slow.encode())
        assert select.select(sockets, [], [], 60)[0]  # the one too many is answered, so the others have their places
        busy = get("/api/list", headers=allowed)
        assert (busy.status_code, busy.headers["retry-after"], get("/healthz").status_code) == (429, "1", 200)
        open_sockets.close()
        assert any(get("/api/list", headers=allowed).is_success for _ in range(1000))


def test_many_clients_at_once_lose_nothing(process):
    load = run_load(process, clients=32, seconds=3)
    assert set(load.statuses) <= {200, 429}
    assert (load.lost, load.health_failures, load.enrolled > 0) == (0, 0, True)


def test_no_name_reaches_the_log(process):
    assert [process.client.post("/api/forget", data={"name": "Head C"}).status_code for _ in range(2)] == [200, 404]
    assert len(process.log.read_text().splitlines()) == 1


def test_schemathesis_finds_no_server_error(process, tmp_path):
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance,status_code_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{process.url}/openapi.json", "--checks", checks]
    run = subprocess.run(
        [*command, "--max-examples", "5", "--seed", "1", "--phases", "coverage,fuzzing", "--request-timeout", "120"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in process.log.read_text()
    assert run.returncode == 0, run.stdout
    assert f"Tested: {len(process.client.get('/openapi.json').json()['paths'])}" in run.stdout
