"""Each flow in real Chromium. Set ENFACE_SCREENSHOTS to a folder to look at them."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import enface
from tests.support import encoded, need, rendered
from tests.web.serving import serving

expect.set_options(timeout=60_000)
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera shows the stranger, who pauses at each of five angles."""
    need(chromium := shutil.which("chromium"), "chromium on PATH")
    film = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    film.write_bytes(b"".join(encoded(rendered("stranger", yaw), quality=92) * 25 for yaw in (0, 42, 80, -42, -80)))
    camera = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={film}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=[*QUIET, *camera, "--enable-unsafe-swiftshader"]
        )


@pytest.fixture
def visit(browser, request):
    """Opens a page. Afterwards, nothing may have gone wrong in it or been asked of another host."""
    problems, pages = [], []

    def opened(url, **options):
        page = browser.new_page(**{"viewport": {"width": 1150, "height": 800}, **options})
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        page.on("request", lambda asked: "//127.0.0.1:" in asked.url or problems.append(asked.url))
        page.goto(url)
        pages.append(page)
        return page

    yield opened
    for number, page in enumerate(pages):
        snap(page, f"{request.node.name}-{number}")
        page.close()
    assert not problems


def snap(page, name):
    if folder := os.environ.get("ENFACE_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


def files(*pictures):
    return [
        {"name": f"{number}.jpg", "mimeType": "image/jpeg", "buffer": encoded(each)}
        for number, each in enumerate(pictures)
    ]


def test_a_first_visit_enrols_dropped_photos_with_consent(visit, tmp_path):
    with serving(tmp_path / "new.db") as server:
        page = visit(f"{server.url}/#people")
        page.get_by_role("link", name="Enrol the first person.").click()
        dropped = page.evaluate_handle(
            "photos => { const data = new DataTransfer();"
            " photos.forEach((bytes, n) => data.items.add(new File([new Uint8Array(bytes)], `${n}.jpg`)));"
            " return data; }",
            [
                list(encoded(each))
                for each in (rendered("Head A"), rendered("Head A", 35), np.zeros((64, 64, 3), np.uint8))
            ],
        )
        page.dispatch_event("#enrol-drop", "drop", {"dataTransfer": dropped})
        expect(page.locator("#enrol-photos")).to_contain_text("2.jpg: no face")
        expect(page.locator("#enrol-angles .covered")).to_have_text(["front", "left three-quarter"])
        page.get_by_label("Name", exact=True).fill("Head A")
        page.get_by_label("How they agreed").fill("signed the form")
        page.keyboard.press("Enter")
        assert server.client.get("/api/list").json() == []  # not without the tick
        page.get_by_label("has agreed").check()
        snap(page, "enrol")
        page.get_by_role("button", name="Enrol", exact=True).click()
        expect(page.locator("#enrol-status")).to_contain_text("Head A is enrolled, with 2 photos")
        assert "signed the form" in server.client.get("/api/list").json()[0]["consent"]


def test_the_camera_guides_an_enrolment_and_then_names_the_person(visit, gallery_file):
    with serving(gallery_file) as server:
        page = visit(server.url, color_scheme="dark")
        page.locator("#enrol-camera").click()
        expect(page.locator("#enrol-photos li").nth(1)).to_be_visible()
        snap(page, "camera")
        expect(page.locator("#enrol-angles .covered")).to_have_count(5)
        page.get_by_label("Name", exact=True).fill("Filmed")
        page.get_by_label("has agreed").check()
        page.get_by_role("button", name="Enrol", exact=True).click()
        expect(page.locator("#enrol-status")).to_contain_text("Filmed is enrolled, with 5 photos.")
        page.get_by_role("link", name="Identify").click()
        page.locator("#identify-camera").click()
        expect(page.locator("#identify-results h2")).to_have_text("Filmed")
        page.get_by_role("button", name="Stop the camera").click()


def test_identify_names_explains_and_reports_errors(visit, server):
    page = visit(f"{server.url}/#identify")
    page.locator("#identify-drop input").set_input_files({"name": "x.jpg", "mimeType": "image/jpeg", "buffer": b"junk"})
    expect(page.locator("#identify-status.failed")).to_contain_text("not an image")
    page.locator("#identify-drop input").set_input_files(
        files(np.hstack([rendered("Head B", 40, 0, 12), rendered("stranger")]))
    )
    expect(page.locator("#identify-results h2")).to_have_count(2)
    assert sorted(page.locator("#identify-results h2").all_inner_texts()) == ["Head B", "Unknown"]
    expect(page.locator("#identify-results")).to_contain_text("Nobody is close enough")
    expect(page.locator("#identify-results")).to_contain_text("Head B, at this pose")


def test_the_head_turns_by_keyboard_and_mouse_and_downloads(visit, server):
    page = visit(f"{server.url}/#head")
    page.locator("#head-person").select_option("Head B")
    expect(canvas := page.locator("#head-stage canvas")).to_be_visible()

    def yaw():
        return enface.find_faces(Image.open(io.BytesIO(canvas.screenshot())))[0].pose.yaw

    assert yaw() == pytest.approx(25, abs=6)
    for _ in range(5):
        canvas.press("ArrowRight")
    assert yaw() == pytest.approx(-25, abs=6)
    canvas.drag_to(canvas, source_position={"x": 300, "y": 200}, target_position={"x": 200, "y": 200})
    assert yaw() == pytest.approx(25, abs=6)
    page.locator("#head-drop input").set_input_files(files(rendered("Head C", 20)))
    for button, start in (("Download the head", b"glTF"), ("Download the front view", b"\x89PNG")):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        assert download.value.path().read_bytes().startswith(start)


def test_people_on_a_phone_behind_a_token(visit, gallery_file):
    with serving(gallery_file, "--token", token := "a-token-of-some-length") as server:
        page = visit(f"{server.url}/#people", viewport={"width": 360, "height": 720})
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        name = "<img src=x onerror=alert(1)> Zoë"
        page.get_by_role("button", name="Rename Head A").click()
        page.get_by_label("New name").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("#people-list strong")).to_have_text([name, "Head B", "Head C"])
        snap(page, "people")
        page.get_by_label("Search").fill("zoe")
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").click()
        assert download.value.path().read_bytes().startswith(b"PK")
        page.locator("#people-list").get_by_role("button", name="Forget").click()
        page.get_by_role("dialog").get_by_role("button", name="Forget").click()
        expect(page.locator("#people-status")).to_contain_text("is erased")
        for link in ("Identify", "Head", "Enrol"):
            page.get_by_role("link", name=link, exact=True).click()
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
