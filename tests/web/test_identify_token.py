"""The identify token learns neither how many people a gallery holds, nor when anyone expired."""

from datetime import date, timedelta

import pytest

from enface import errors
from enface.recognition.calibration import Calibration
from tests.support import KNOWN, encoded, rendered, write_video
from tests.web.serving import expire, serving_here

FULL = "full-token-of-some-length"
KIOSK = "kiosk-token-of-some-length"
FIELDS = {"identify": {}, "track": {"camera": "door"}, "verify_as": {"name": "Head A"}}


@pytest.fixture
def ask(server):
    with serving_here(server.people, FULL, KIOSK) as running:

        def post(route, upload=None, token=KIOSK, **fields):
            response = running.client.post(
                f"/api/{route}",
                files={"photo": upload or encoded(rendered("Head A"))},
                data=FIELDS.get(route, {}) | fields,
                headers={"Authorization": f"Bearer {token}"},
            )
            return response.status_code, response.json()

        yield post


def test_its_answers_are_the_same_whatever_the_gallerys_size(ask, server, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [rendered("Head A")] * 2).read_bytes()

    def answers(camera):
        found = [ask(route, upload) for route in ("identify", "preview/identify") for upload in (None, clip)]
        for rate in (0.01, 0.0001, 1e-5, 2e-8, 4e-8, 1e-12):
            found.append(ask("identify", false_accept_rate=rate))
            found.append(ask("verify_as", false_accept_rate=rate))
            found.append(ask("track", false_accept_rate=rate, camera=camera, time=0))
        return found

    among_three = answers("first")
    server.people.forget("Head B")
    server.people.forget("Head C")
    assert answers("second") == among_three
    assert ask("identify")[1][0]["name"] == "Head A"
    assert ask("identify", token=FULL)[1][0]["threshold"] > 0


def test_an_empty_gallery_answers_as_any_other(ask, server):
    stranger = encoded(rendered("stranger"))
    among_three = ask("identify", stranger)
    for name in KNOWN:
        server.people.forget(name)
    assert ask("identify", stranger) == among_three


def test_the_lowest_rate_that_the_gallery_supports_cannot_be_found_by_trying(ask, monkeypatch):
    monkeypatch.setattr(Calibration, "lowest_rate", 0.001)  # so three people need 0.003
    refusals = [ask("identify", false_accept_rate=rate) for rate in (0.002, 0.004, 0.009)]
    assert refusals == refusals[:1] * 3
    assert refusals[0][1]["error"] == "unsupported_rate"
    assert not any(character.isdigit() for character in refusals[0][1]["message"])
    assert "3 people" in ask("identify", token=FULL, false_accept_rate=0.002)[1]["message"]


def test_someone_who_expired_is_like_someone_who_was_never_here(ask, server):
    expire(server.people, "Head A")
    assert ask("verify_as") == ask("verify_as", name="Nobody")
    assert str(date.today() - timedelta(1)) in ask("verify_as", token=FULL)[1]["message"]


def test_it_is_not_told_where_the_gallery_is(ask, server, monkeypatch):
    def damaged(*_):
        raise errors.BadGalleryError(f"{server.gallery} is damaged")

    monkeypatch.setattr(server.people, "identifier", damaged)
    status, answer = ask("identify")
    assert (status, answer["error"]) == (424, "bad_gallery")
    assert str(server.gallery) not in answer["message"]
