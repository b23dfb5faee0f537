"""The head that follows the camera."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import enface
from tests.support import rendered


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
