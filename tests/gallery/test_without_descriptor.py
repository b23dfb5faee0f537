"""What is enrolled, merged and tracked while SFace can't be had, and what happens when it comes."""

import time

import cv2
import numpy as np
import pytest
from fastapi.testclient import TestClient

from enface import Engine, Gallery, errors
from enface import loading as models
from enface.models.manifest import SFACE
from enface.web import server
from tests.support import london, studio


@pytest.fixture
def network(monkeypatch):
    """Its `is_up` says whether SFace can be had."""

    class Network:
        is_up = False

    def obtain(model, fetch=models.obtain):
        if model is SFACE and not Network.is_up:
            raise errors.MissingModelError("there is no network")
        return fetch(model)

    monkeypatch.setattr(models, "obtain", obtain)
    monkeypatch.setattr(models, "find", lambda model: obtain(model) if Network.is_up else None)
    return Network


@pytest.fixture
def offline(network):
    with Gallery(":memory:", engine=Engine()) as gallery:
        yield gallery


def names(gallery, *people):
    return [gallery.identify(london(person, "smiling_front"))[0].name for person in people]


def connect(network, gallery):
    network.is_up = True
    assert gallery.engine.models.fetch_missing()


def test_an_odd_photo_names_nobody_before_or_after_it_can_be_checked(network, offline, caplog):
    enrolled = offline.enroll("Ada", [london(2), london(4), london(4, "smiling_front")])
    assert (enrolled.photos, enrolled.unchecked, "nothing could check" in caplog.text) == (3, 3, True)
    assert names(offline, 4, 2) == ["Ada", None]
    connect(network, offline)
    assert names(offline, 4, 2) == ["Ada", None]
    odd, *others = offline.photos("Ada")
    assert (odd.as_json()["unchecked"], odd.photo in caplog.text, any(each.unchecked for each in others)) == (
        True,
        True,
        False,
    )
    assert (offline.enroll("Ada", london(2), force=True).unchecked, names(offline, 2)) == (0, ["Ada"])


def test_three_people_who_were_enrolled_as_one_do_not_share_the_name(network, offline):
    offline.enroll("Ada", [london(person) for person in (1, 2, 4)])
    assert names(offline, 1, 2, 4).count("Ada") <= 1
    connect(network, offline)
    assert names(offline, 1, 2, 4) == [None] * 3
    with pytest.raises(errors.DifferentPeopleError):
        offline.verify_as(london(1), "Ada")


def test_one_photo_needs_no_check_and_force_stands_for_one(offline, caplog):
    assert offline.enroll("Ada", london(4)).unchecked == offline.enroll("Ada", london(2), force=True).unchecked == 0
    assert "nothing could check" not in caplog.text


def test_overruling_a_poor_face_does_not_stand_for_a_check(offline):
    offline.enroll("Ada", london(4))
    blurred = cv2.GaussianBlur(studio(2, size=400), (0, 0), 7)
    assert offline.enroll("Ada", blurred, overrule=[0]).unchecked == 1


def test_a_merge_needs_force(offline):
    offline.enroll("Ada", london(4))
    offline.enroll("A", london(4, "smiling_front"))
    with pytest.raises(errors.MissingModelError, match="nothing can check"):
        offline.merge("A", "Ada")
    assert offline.merge("A", "Ada", force=True).photos == 2
    with pytest.raises(errors.AlreadyEnrolledError, match="Ada"):
        offline.enroll("A", london(4, "smiling_front"))


@pytest.mark.parametrize("view", ["neutral_front", "neutral_left_profile"])
@pytest.mark.parametrize(("known", "stranger"), [(1, 2), (4, 5), (6, 3)])
def test_a_name_does_not_pass_through_a_dissolve(offline, known, stranger, view):
    first, second = studio(known, view), studio(stranger, view)
    offline.enroll("Ada", first)
    tracker, shares = offline.tracker(), np.clip(np.arange(-3, 24) / 20, 0, 1)
    frames = ((first + share * (second.astype(float) - first)).astype(np.uint8) for share in shares)
    seen = [[each.name for each in tracker.update(frame, number / 25)] for number, frame in enumerate(frames)]
    assert (seen[0], seen[-3:]) == (["Ada"], [[None]] * 3)


def test_a_server_says_which_method_answers_and_tries_the_download_again(network, offline, monkeypatch):
    monkeypatch.setattr(server, "RETRY_SECONDS", 0.01)
    with TestClient(server.create_app(offline), base_url="http://127.0.0.1") as client:
        assert client.get("/healthz").json() == {"status": "ok", "method": "waveletface"}
        network.is_up, deadline = True, time.monotonic() + 60
        while client.get("/healthz").json()["method"] != "fusion":
            assert time.monotonic() < deadline
            time.sleep(0.02)
