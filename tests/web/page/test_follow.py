"""The head that follows the camera."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import enface
from tests.support import rendered, write_video


def shown_yaw(page):
    picture = Image.open(io.BytesIO(page.get_by_role("img", name="The 3D head").screenshot()))
    return enface.find_faces(picture)[0].pose.yaw


def test_the_head_follows_the_camera_as_a_mirror_does(visit):
    page = visit.open("head")
    page.get_by_label("An enrolled person").fill("Head A")
    visit.click("Show their head")
    visit.show_to_camera(rendered("Head B", 40))
    visit.click("Use the camera")
    expect(page.get_by_text("The head follows you")).to_be_visible()
    assert -50 < shown_yaw(page) < -30
    visit.show_to_camera(np.full((360, 360, 3), 150, np.uint8))
    expect(page.get_by_text("No face is in view.")).to_be_visible()
    visit.click("Stop the camera")
    assert visit.camera_states() == ["ended"]
    assert abs(shown_yaw(page)) < 8


def test_the_head_stays_with_one_of_two_people_side_by_side(visit):
    def show_pair(left_size, right_size):
        picture = np.full((400, 800, 3), 150, np.uint8)
        picture[:left_size, :left_size] = rendered("Head B", 30, size=left_size)
        picture[:right_size, -right_size:] = rendered("Head B", -30, size=right_size)
        visit.show_to_camera(picture)
        for _ in range(4):
            page.wait_for_event("response")

    page = visit.open("head")
    page.get_by_label("An enrolled person").fill("Head A")
    visit.click("Show their head")
    visit.show_to_camera(np.full((400, 800, 3), 150, np.uint8))
    visit.click("Use the camera")
    expect(page.get_by_text("No face is in view.")).to_be_visible()
    show_pair(376, 360)
    assert shown_yaw(page) < -15
    show_pair(368, 376)
    assert shown_yaw(page) < -15


def test_playing_a_clip_stops_the_camera(visit, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [rendered("Head A", yaw) for yaw in (-5, 0, 5)])
    page = visit.open("head")
    visit.choose({"name": "clip.mp4", "mimeType": "video/mp4", "buffer": clip.read_bytes()})
    visit.show_to_camera(rendered("Head B"))
    visit.click("Use the camera")
    expect(page.get_by_text("The head follows you")).to_be_visible()
    visit.click("Play")
    assert visit.camera_states() == ["ended"]


def test_over_plain_http_the_page_says_why_there_is_no_camera(visit):
    page = visit.open("head")
    page.evaluate("delete Navigator.prototype.mediaDevices; delete Crypto.prototype.randomUUID")
    page.get_by_label("An enrolled person").fill("Head A")
    visit.click("Show their head")
    visit.click("Use the camera")
    expect(visit.failure).to_contain_text("over HTTPS")
