"""A clip's head moves in the viewer."""

from playwright.sync_api import expect

import enface
from tests.support import rendered, write_video


def test_a_clips_head_plays_and_pauses(visit, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [rendered("Head A", yaw) for yaw in (-30, -15, 0, 15, 30)], range(5))
    page = visit.open("head")
    page.emulate_media(reduced_motion="reduce")
    visit.choose({"name": "clip.mp4", "mimeType": "video/mp4", "buffer": clip.read_bytes()})
    expect(visit.button("Play")).to_be_visible()

    def yaw_after(milliseconds):
        """Play for so long, by a clock of our own."""
        page.evaluate("performance.now = () => 0")
        visit.click("Play")
        page.evaluate(f"performance.now = () => {milliseconds}; new Promise(requestAnimationFrame)")
        visit.click("Pause")
        return enface.find_faces(page.locator("canvas").screenshot())[0].pose.yaw

    assert yaw_after(100) < -20
    assert yaw_after(3700) > 20
