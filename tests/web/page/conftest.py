"""The page in real Chromium. Set ENFACE_SCREENSHOTS to a folder to look at each test's last state."""

import shutil

import cv2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import need, rendered
from tests.web.page.visits import PATIENCE_MS, Visit

expect.set_options(timeout=PATIENCE_MS)
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Each yaw of the film, and for how many frames the head stays there.
TURN = [(0, 3), (20, 1), (42, 1), (60, 1), (80, 4), (42, 1), (0, 1), (-42, 1), (-80, 4), (-42, 1)]


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """Its camera plays a film of the stranger, who turns to each side."""
    need(chromium := shutil.which("chromium"), "chromium on PATH")
    frames = (
        (b"FRAME\n" + cv2.cvtColor(rendered("stranger", yaw), cv2.COLOR_RGB2YUV_I420).tobytes()) * count
        for yaw, count in TURN
    )
    film = tmp_path_factory.mktemp("camera") / "camera.y4m"
    film.write_bytes(b"YUV4MPEG2 W360 H360 F5:1 Ip A1:1 C420jpeg\n" + b"".join(frames))
    camera = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={film}",
    ]
    software = ["--enable-unsafe-swiftshader", "--disable-gpu-compositing", "--disable-gpu-rasterization"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, *camera, *software])


@pytest.fixture(scope="package")
def tab(browser):
    """One for all tests, since a new one costs more than most of them. Its clock is 14 hours ahead of UTC."""
    page = browser.new_page(reduced_motion="reduce", timezone_id="Pacific/Kiritimati")
    page.set_default_timeout(PATIENCE_MS)
    return page


@pytest.fixture
def visit(tab, server, request):
    """Afterwards, nothing may have gone wrong in the page, or been asked of another host."""
    visit = Visit(tab, server.url)
    yield visit
    visit.snap(request.node.name)
    visit.leave()
    assert not visit.problems
