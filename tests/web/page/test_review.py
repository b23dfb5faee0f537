"""Correcting a redacted copy on the page. Each download is read back."""

from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from enface.imaging.reading import read_photo
from enface.imaging.video import Clip
from tests.support import rendered, write_video
from tests.web.page.test_accessibility import audit  # noqa: F401 - a fixture
from tests.web.page.visits import file


def pair():
    return np.hstack([rendered("Head B"), rendered("stranger")])


def reviewing(visit, upload, choice="Hide all who aren't enrolled"):
    page = visit.open("identify")
    visit.choose(upload)
    visit.click(choice)
    expect(page.locator(".review .mark").first).to_be_visible()
    return page


def drag(page, start, end):
    """Drag over the picture, between two points that are given in shares of its size."""
    picture = page.locator(".review .picture")
    expect(picture).to_have_attribute("aria-busy", "false")
    picture.scroll_into_view_if_needed()
    box = picture.bounding_box()
    for (across, down), press in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=3)
        press()


def downloaded(visit):
    with visit.page.expect_download() as download:
        visit.click("Download the copy")
    return Path(download.value.path()).read_bytes()


def is_grey(pixels):
    return bool(np.abs(pixels.astype(int) - 129).max() < 5)


def test_a_photo_is_shown_corrected_and_downloaded(visit, server, audit):  # noqa: F811
    page = reviewing(visit, file("pair.jpg", pair()))
    expect(summary := page.locator("[data-part=summary]")).to_have_text("1 cover. Kept visible: Head B.")
    assert [each.name for each in server.people.identify(downloaded(visit))] == ["Head B"]
    page.get_by_role("combobox").select_option("solid")
    visit.click("Hide Head B")
    page.get_by_role("button", name="Show face").click()
    drag(page, (0.01, 0.02), (0.1, 0.2))
    expect(summary).to_have_text("2 covers. Kept visible: 1 unnamed face.")
    expect(page.get_by_role("button", name="Remove cover")).to_be_focused()
    page.keyboard.press("Shift+ArrowRight")
    copy = downloaded(visit)
    assert [each.name for each in server.people.identify(copy)] == [None]
    assert is_grey(read_photo(copy).pixels[12:68, 12:76])
    assert is_grey(read_photo(page.locator(".review .picture img").screenshot()).pixels[25:75, 25:75])
    audit("review")


def test_a_click_changes_a_whole_track_and_a_drag_covers_a_span(visit, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [pair()] * 5)
    page = reviewing(visit, file("clip.mp4", clip.read_bytes()), "Hide every face")
    page.get_by_role("combobox").select_option("solid")
    page.get_by_role("button", name="Show face").first.click()
    page.get_by_role("slider").fill("1")
    drag(page, (0.01, 0.02), (0.1, 0.2))
    page.get_by_role("slider").fill("3")
    visit.click("Ends here")
    expect(page.get_by_text("Your cover 1: 0:00.0–0:00.1")).to_be_visible()
    frames = [frame.pixels for frame in Clip(downloaded(visit)).frames()]
    assert [is_grey(frame[12:68, 12:68]) for frame in frames] == [False, True, True, True, False]
    assert {sum(is_grey(frame[150:210, left : left + 60]) for left in (150, 510)) for frame in frames} == {1}


def test_a_doubtful_place_is_outlined_and_hidden_by_a_click(visit):
    def with_a_doubt(route):
        answer = route.fetch().json()
        doubt = {"path": "pair.jpg", "box": [10, 10, 70, 70], "hide": False, "name": None, "ellipse": True}
        route.fulfill(json={**answer, "doubtful": [doubt], "unsure": ["Head C"]})

    visit.page.route("**/api/preview/redact", with_a_doubt)
    page = reviewing(visit, file("pair.jpg", pair()))
    expect(visit.front).to_contain_text("1 dashed place may be a face.")
    expect(visit.front).to_contain_text("Named, but not surely enough to be kept: Head C.")
    page.get_by_role("combobox").select_option("solid")
    assert not is_grey(read_photo(downloaded(visit)).pixels[30:50, 30:50])
    page.get_by_role("button", name="Hide doubtful place").click()
    assert is_grey(read_photo(downloaded(visit)).pixels[30:50, 30:50])


def test_a_finger_drags_a_cover_downwards_too(visit):
    page = reviewing(visit, file("pair.jpg", pair()))
    expect(picture := page.locator(".review .picture")).to_have_attribute("aria-busy", "false")
    picture.scroll_into_view_if_needed()
    box = picture.bounding_box()
    touches = page.context.new_cdp_session(page)
    for step in range(8):
        point = {"x": box["x"] + 10 + 3 * step, "y": box["y"] + 10 + 12 * step}
        touches.send(
            "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]}
        )
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    touches.detach()
    expect(page.get_by_role("button", name="Remove cover")).to_be_visible()


def test_an_added_cover_lasts_to_the_last_frame_though_the_count_is_too_high(visit, tmp_path, monkeypatch):
    monkeypatch.setattr("enface.web.api.redaction.EVEN_STILLS", 2)
    monkeypatch.setattr(Clip, "count_frames", lambda *_, **__: 6)  # as VP8's invisible frames make it
    clip = write_video(tmp_path / "clip.mp4", [pair()] * 4)
    page = reviewing(visit, file("clip.mp4", clip.read_bytes()), "Hide every face")
    page.get_by_role("combobox").select_option("solid")
    drag(page, (0.01, 0.02), (0.1, 0.2))
    assert [is_grey(frame.pixels[12:68, 12:68]) for frame in Clip(downloaded(visit)).frames()] == [True] * 4


def test_someone_who_is_forgotten_by_another_program_is_hidden_before_the_download(visit, server):
    page = reviewing(visit, file("pair.jpg", pair()))
    visit.settle()
    server.people.forget("Head B")
    visit.click("Download the copy")
    expect(visit.front).to_contain_text("no longer enrolled, and is now hidden")
    expect(page.locator("[data-part=summary]")).to_have_text("2 covers. Kept visible: nobody.")
    page.get_by_role("combobox").select_option("solid")
    assert is_grey(read_photo(downloaded(visit)).pixels[150:210, 150:210])


def test_closing_the_page_is_questioned_until_the_corrections_are_downloaded(visit):
    is_questioned = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"
    page = reviewing(visit, file("pair.jpg", pair()))
    visit.click("Add a cover")
    assert page.evaluate(is_questioned)
    downloaded(visit)
    visit.settle()
    assert not page.evaluate(is_questioned)


def test_a_copy_outlasts_another_file_and_another_screen_and_hides_whoever_is_forgotten(visit, server):
    page = reviewing(visit, file("pair.jpg", pair()))
    page.route("**/api/progress", lambda route: route.fulfill(json={"share": 0.25}))
    with page.expect_download(), visit.holding("redact") as arrived:
        visit.click("Download the copy")
        arrived()
        visit.choose(file("other.jpg", rendered("Head A")))
        expect(page.get_by_role("progressbar", name="The copy")).to_have_js_property("value", 0.25)
        visit.go("People")
    expect(visit.notice).to_have_text("The copy of pair.jpg is downloaded.")
    server.people.forget("Head B")
    visit.go("Identify")
    expect(page.locator("[data-part=summary]")).to_have_text("2 covers. Kept visible: nobody.")
