import base64
import re
from itertools import combinations

import numpy as np
import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect

import enface
from enface.web.guard import MAX_BODY_BYTES
from tests.support import encoded, london, rendered, write_video
from tests.web.page.visits import DESKTOP, PHONE, file
from tests.web.serving import serving_here

LONG_NAMES = {
    "Head A": "Maximiliana Wolfeschlegelsteinhausenbergerdorff",
    "Head B": "Łukasz Grzegorz Brzęczyszczykiewicz",
    "Head C": "María de los Ángeles O'Neil",
}
BOXES = "(all) => all.map((each) => each.getBoundingClientRect().toJSON())"


def names(visit):
    return visit.page.locator(".matches [data-part=name]")


def overlap(first, second):
    return all(
        min(first[b], second[b]) - max(first[a], second[a]) > 1 for a, b in (("left", "right"), ("top", "bottom"))
    )


def test_several_files_each_get_their_answer_in_words(visit, tmp_path):
    page = visit.open("identify")
    clip = write_video(tmp_path / "clip.mp4", [rendered("Head A")] * 2 + [rendered("Head C")] * 2)
    visit.choose(
        file("junk.jpg", b"junk"),
        file("pair.jpg", np.hstack([rendered("Head B", 40, 0, 12), rendered("stranger")])),
        file("wall.jpg", np.zeros((64, 64, 3), np.uint8)),
        file("clip.mp4", clip.read_bytes()),
    )
    expect(names(visit)).to_have_text(["Head B", "Unknown", "Head A"])
    expect(page.locator("h2")).to_contain_text(["junk.jpg", "pair.jpg", "wall.jpg", "clip.mp4", "mp4, at 0:00.0"])
    expect(visit.front).to_contain_text("4 faces found. 1 file not read.")
    expect(visit.failure).to_contain_text("Not an image")
    expect(page.locator(".result", has_text="wall.jpg").get_by_text("No face was found.")).to_be_visible()
    cards = page.locator(".matches > li")
    expect(cards.nth(1)).to_contain_text("Nobody who is enrolled is close enough.")
    expect(cards.nth(2)).to_contain_text("Almost certainly this person.")
    assert "yaw" not in cards.first.inner_text()
    cards.first.scroll_into_view_if_needed()
    expect(cards.first.locator(".portrait img")).to_be_visible()
    cards.first.get_by_text("Scores and angles").click()
    expect(cards.first.get_by_text("A name needs")).to_be_visible()


def test_five_people_in_a_row_have_five_whole_labels_tied_to_their_cards(visit, server):
    for old, new in LONG_NAMES.items():
        server.people.rename(old, new)
    page = visit.open("identify")
    row = [rendered("Head C"), rendered("stranger"), rendered("Head A"), rendered("stranger", 20), rendered("Head B")]
    visit.choose(file("row.jpg", np.hstack([pixels[:, 60:300] for pixels in row])))
    expected = [LONG_NAMES["Head C"], "Unknown", LONG_NAMES["Head A"], "Unknown", LONG_NAMES["Head B"]]
    labels = page.locator(".labels button")
    for texts in (labels, page.locator(".matches h3")):
        expect(texts).to_have_text([f"{number}{name}" for number, name in enumerate(expected, 1)])
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        faces, marks = page.locator(".box").evaluate_all(BOXES), page.locator(".box .number, .labels button")
        assert [face["left"] for face in faces] == sorted(face["left"] for face in faces)
        assert not any(overlap(*pair) for pair in combinations(faces + marks.evaluate_all(BOXES), 2))
        assert all(0 <= mark["left"] < mark["right"] <= size["width"] for mark in marks.evaluate_all(BOXES))
        assert labels.evaluate_all("(all) => all.every((each) => each.scrollWidth <= each.clientWidth)")
        visit.snap(f"five-{size['width']}")
    labels.nth(4).click()
    expect(page.locator(".matches > li").nth(4)).to_be_focused()
    expect(page.locator(".box.current")).to_contain_text(["5"])


@pytest.mark.parametrize("kind", ["WEBP", "HEIF"])
def test_a_turned_photo_is_measured_upright_with_the_box_on_the_face(visit, kind):
    pillow_heif.register_heif_opener()
    upright = Image.fromarray(np.pad(rendered("Head A"), ((0, 60), (300, 0), (0, 0)), mode="edge"))
    (exif := Image.Exif())[274] = 6
    page = visit.open("identify")
    visit.choose(file("turned", encoded(upright.rotate(90, expand=True), kind, exif=exif.tobytes())))
    expect(names(visit)).to_have_text(["Head A"])
    [picture, box] = page.locator(".picture img, .box").evaluate_all(BOXES)
    [face] = enface.find_faces(page.locator(".picture img").screenshot())
    drawn = [
        box[side] - picture[origin] for side, origin in zip(["left", "top", "right", "bottom"], "xyxy", strict=True)
    ]
    assert (face.box, face.pose.roll) == (pytest.approx(drawn, abs=8), pytest.approx(0, abs=5))


def test_an_unknown_face_is_enrolled_with_consent(visit, server):
    visit.open("identify")
    visit.choose(file("pair.jpg", np.hstack([rendered("Head B"), rendered("stranger")])))
    visit.click("Enrol this face")
    expect(visit.front.get_by_label("Face 2 from the left")).to_be_checked()
    visit.front.get_by_label("Name", exact=True).fill("Dee")
    visit.click("Enrol")
    expect(visit.front.get_by_label("has agreed")).to_be_focused()
    visit.fill_in()
    visit.click("Enrol")
    expect(names(visit)).to_have_text(["Head B", "Dee"])
    assert server.people.record("Dee").person.consent.startswith("Agreed on")


def test_a_file_past_the_limit_is_refused_in_words(visit):
    page = visit.open("identify")
    page.locator(".drop").evaluate(
        """(zone, size) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(size)], "long.mp4"));
          zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        MAX_BODY_BYTES + 1,
    )
    expect(visit.failure).to_contain_text("too large to send, at over 67 MB")


def test_a_recorded_turning_head_is_named_at_profile_through_the_tracker(visit, server):
    server.people.enroll("Filmed", [rendered("stranger", yaw) for yaw in (0, 42, 80, -42, -80)])
    page = visit.open("identify")
    visit.click("Use the camera")
    expect(page.locator(".matches > li")).to_contain_text(re.compile(r"Filmed.*yaw -?[78]\d°", re.DOTALL))
    visit.click("Stop the camera")
    assert set(visit.asked) <= {"", "track", "thumbnail", "portrait"}


def test_a_slow_answer_never_replaces_a_later_one(visit):
    visit.open("identify")
    with visit.holding("preview/identify") as arrived:
        visit.choose(file("first.jpg", rendered("Head A")))
        arrived()
        visit.choose(file("second.jpg", rendered("Head B")))
    expect(visit.front).to_contain_text("1 face found.")
    expect(names(visit)).to_have_text(["Head B"])


def test_a_file_that_is_chosen_while_the_camera_runs_gets_its_own_answer(visit):
    page = visit.open("identify")
    visit.show_to_camera(rendered("Head A"))
    visit.click("Use the camera")
    expect(names(visit)).to_have_text(["Head A"])
    with visit.holding("track") as arrived:
        arrived()
        visit.choose(file("chosen.jpg", rendered("Head B")))
        expect(names(visit)).to_have_text(["Head B"])
        assert visit.camera_states() == ["ended"]
    page.evaluate("fetch('healthz').then(() => new Promise(requestAnimationFrame))")  # room for a late answer
    expect(names(visit)).to_have_text(["Head B"])
    expect(page.locator("h2")).to_have_text(["chosen.jpg"])


def test_stopping_just_after_the_person_changes_leaves_the_name_of_who_is_measured(visit, server):
    page = visit.open("identify")
    visit.show_to_camera(rendered("Head A"))
    visit.click("Use the camera")
    expect(names(visit)).to_have_text(["Head A"])
    page.evaluate("""() => {
      const [results, source] = [document.querySelector("[data-part=results]"), (image) => image.src.split(",")[1]];
      const stop = [...document.querySelectorAll("button")].find((each) => each.textContent === "Stop the camera");
      window.seen = [];
      new MutationObserver((_, observer) => {
        const [image, name] = [".picture img", "[data-part=name]"].map((each) => results.querySelector(each));
        if (!image) return;
        seen.push([source(image), name?.textContent]);
        if (seen.at(-1)[1] !== "Head B") return;
        observer.disconnect();  // a second click, when the card's thumbnail comes, would start the camera again
        stop.click();
      }).observe(results, { childList: true, subtree: true });
    }""")
    visit.show_to_camera(rendered("Head B"))
    expect(visit.button("Use the camera")).to_be_visible()
    expect(names(visit)).to_have_text(["Head B"])
    for picture, name in page.evaluate("seen")[-2:]:  # the frames on both sides of the change
        assert server.people.identify(base64.b64decode(picture))[0].name == name


@pytest.mark.parametrize(("screen", "command"), [("identify", "track"), ("enrol", "preview/enroll")])
def test_leaving_stops_the_camera_while_the_server_is_busy(visit, screen, command):
    page = visit.open(screen)
    visit.show_to_camera(rendered("Head A"))
    with visit.holding(command) as arrived:
        visit.click("Use the camera")
        arrived()
        visit.go("People")
        expect(page.get_by_label("Search")).to_be_visible()
        assert visit.camera_states() == ["ended"]
    page.go_back()
    expect(visit.button("Use the camera")).to_be_visible()


def test_a_camera_that_is_granted_after_the_user_has_left_is_turned_off(visit):
    page = visit.open("identify")
    visit.show_to_camera(rendered("Head A"))
    page.evaluate("() => { window.cameraGranted = new Promise((resolve) => (window.grant = resolve)); }")
    visit.click("Use the camera")
    visit.go("People")
    expect(page.get_by_label("Search")).to_be_visible()
    page.evaluate("grant()")
    assert (visit.camera_states(), "track" in visit.asked) == (["ended"], False)


def test_an_unplugged_camera_is_named_and_after_an_outage_the_camera_resumes(visit):
    page = visit.open("identify")
    visit.show_to_camera(rendered("Head A"))
    visit.click("Use the camera")
    expect(names(visit)).to_have_text(["Head A"])
    page.evaluate("cameraTracks[0].stop(), cameraTracks[0].dispatchEvent(new Event('ended'))")
    expect(visit.failure).to_have_text("The camera was disconnected.")
    expect(page.locator(".result")).to_have_count(0)
    with visit.outage():
        visit.click("Use the camera")
        expect(visit.failure).to_contain_text("doesn't answer")
        assert visit.camera_states() == ["ended", "live"]
    expect(names(visit)).to_have_text(["Head A"])  # with no click
    expect(visit.failure).to_have_count(0)


def test_a_busy_server_is_asked_again(visit):
    page = visit.open("identify")
    busy = {"status": 429, "headers": {"Retry-After": "0"}, "json": {"error": "busy", "message": "busy"}}
    page.route("**/api/preview/identify", lambda route: route.fulfill(**busy), times=2)
    visit.choose(file("a.jpg", rendered("Head A")))
    expect(names(visit)).to_have_text(["Head A"])


def test_someone_who_is_forgotten_is_gone_from_identify(visit):
    page = visit.open("identify")
    visit.choose(file("a.jpg", rendered("Head A")))
    with visit.outage("head"):
        visit.click("See their page")
        visit.click("Forget")
        with visit.holding("forget") as arrived:
            visit.click("Forget")
            arrived()
            page.go_back()
            expect(page.locator("h1")).to_have_text("Identify")
            expect(page.locator("dialog")).to_have_count(0)
            expect(names(visit)).to_have_text(["Head A"])  # the server has not been told yet
    expect(visit.notice).to_have_text("Head A is erased.")
    expect(names(visit)).to_have_text(["Unknown"])
    expect(page.locator("main")).not_to_contain_text("Head A")


def test_a_frame_is_marked_when_the_server_pauses_and_when_the_camera_stops(visit):
    page = visit.open("identify")
    visit.show_to_camera(rendered("Head A"))
    visit.click("Use the camera")
    expect(verdict := page.get_by_text("Almost certainly")).to_be_visible()
    with visit.holding("track") as arrived:
        arrived()
        expect(page.get_by_text("This is not live")).to_be_visible()
        expect(verdict).to_be_hidden()
    expect(verdict).to_be_visible()
    visit.click("Stop the camera")
    expect(page.locator(".stale")).to_contain_text("The camera has stopped.")
    expect(verdict).to_be_hidden()


def test_the_head_and_the_score_follow_a_face_that_turns(visit):
    page = visit.open("identify")
    visit.show_to_camera(rendered("Head A"))
    visit.click("Use the camera")
    page.get_by_text("Scores and angles").click()
    expect(scores := page.locator("[data-part=scores]")).to_contain_text("Head A")
    expect(portrait := page.locator(".portrait img")).to_be_visible()
    before = scores.inner_text(), portrait.get_attribute("src")
    visit.show_to_camera(rendered("Head A", 45))
    expect(scores).not_to_have_text(before[0])
    expect(portrait).not_to_have_attribute("src", before[1])
    [face] = enface.find_faces(base64.b64decode(portrait.get_attribute("src").partition(",")[2]))
    assert face.pose.yaw == pytest.approx(45, abs=12)


def test_an_unknown_faces_details_mention_nobody_who_is_unlike_it(visit):
    page = visit.open("identify")
    visit.choose(file("a.jpg", london(1, "neutral_front").read_bytes()))
    page.get_by_text("Scores and angles").click()
    expect(page.locator(".matches > li")).to_contain_text("yaw")
    expect(page.locator(".matches > li")).not_to_contain_text("Head")
    assert "portrait" not in visit.asked


def test_a_video_shows_progress_is_cancelled_and_gives_who_is_on_screen_when(visit, tmp_path):
    pairs = [("Head A", "stranger")] * 8 + [("Head B", "stranger")] * 8
    clip = write_video(tmp_path / "clip.mp4", [np.hstack([*map(rendered, pair)]) for pair in pairs])
    page = visit.open("identify")
    page.route("**/api/progress", lambda route: route.fulfill(json={"share": 0.25}))
    with visit.holding("preview/identify"):
        visit.choose(file("clip.mp4", clip.read_bytes()))
        expect(page.get_by_role("progressbar")).to_have_js_property("value", 0.25)
        visit.click("Cancel")
        expect(visit.failure).to_have_text("Cancelled.")
    with visit.holding("preview/identify") as arrived:
        visit.click("Try clip.mp4 again")
        arrived()
        expect(visit.failure).to_have_count(0)
    expect(page.locator(".tile strong")).to_have_count(3)
    page.locator(".tile", has_text=re.compile(r"Head B0:00.3–0:00.6")).click()
    expect(names(visit)).to_have_text(["Head B", "Stranger A"])
    expect(page.locator(".box")).to_have_count(2)
    visit.go("People")
    page.go_back()
    expect(page.locator(".tile strong")).to_have_count(3)
    assert visit.asked.count("preview/identify") == 2


def test_a_videos_summary_loses_whoever_was_forgotten_elsewhere_and_outlasts_a_cancel(visit, server, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [rendered("Head A")] * 2)
    page = visit.open("identify")
    visit.choose(file("clip.mp4", clip.read_bytes()))
    expect(people := page.locator(".tile strong")).to_have_text(["Head A"])
    visit.go("People")
    visit.click("Forget Head C")
    visit.click("Forget")
    expect(visit.notice).to_contain_text("erased")
    with visit.holding("preview/identify") as arrived:
        visit.go("Identify")
        arrived()
        visit.click("Cancel")
        expect(people).to_have_text(["Head A"])
    visit.go("People")
    server.people.forget("Head A")
    visit.go("Identify")
    expect(people).to_have_text(["Stranger A"])


def test_the_identify_token_gets_only_what_works_and_can_be_changed(visit, server):
    page = visit.page
    with serving_here(server.people, full := "the-token-for-everything", kiosk := "the-token-for-a-kiosk") as guarded:
        page.goto(guarded.url)
        for token in ("a wrong one", kiosk):
            page.get_by_label("Token", exact=True).fill(token)
            page.keyboard.press("Enter")
            expect(visit.failure).to_have_text([] if token == kiosk else ["That isn't this server's token."])
        expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Identify"])
        visit.choose(file("pair.jpg", np.hstack([rendered("Head B"), rendered("stranger")])))
        expect(names(visit)).to_have_text(["Head B", "Unknown"])
        expect(visit.front.get_by_role("button")).to_have_text(
            ["Choose files", "Use the camera", "1Head B", "2Unknown"]
        )
        visit.snap("kiosk")
        with visit.holding("preview/identify") as arrived:
            page.route("**/api/preview/identify", lambda route: route.continue_(), times=1)
            visit.choose(file("b.jpg", rendered("Head B")), file("a.jpg", rendered("Head A")))
            arrived()
            visit.click("Cancel")
            expect(visit.failure).to_have_text("Cancelled.")
            expect(names(visit)).to_have_text(["Head B"])
        assert set(visit.asked) <= {"", "preview/identify", "progress"}
        page.get_by_role("button", name="Change the token").click()
        page.get_by_label("Token", exact=True).fill(full)
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="People")).to_be_visible()


def test_in_a_crowd_no_box_lies_over_a_number(visit):
    page = visit.open("identify")
    face = rendered("stranger", size=160)[42:122, 45:115]
    visit.choose(file("crowd.jpg", np.pad(np.tile(face, (3, 5, 1)), ((30, 30), (30, 30), (0, 0)), "edge")))
    expect(page.locator(".box").nth(9)).to_be_visible()
    on_top = page.locator(".box .number").evaluate_all("""(all) => all.map((each) => {
      each.scrollIntoView({ block: "center" });
      const { left, top, width, height } = each.getBoundingClientRect();
      return document.elementFromPoint(left + width / 2, top + 0.8 * height) === each;
    })""")
    assert all(on_top)


def test_results_outlast_a_refused_camera_and_errors_go_when_the_server_returns(visit):
    page = visit.open("identify")
    page.route("**/healthz", down := lambda route: route.abort())
    with visit.outage(), page.expect_request("**/healthz"):
        visit.choose(file("a.jpg", rendered("Head A")))
        expect(visit.front).to_contain_text("1 file not read.")
    page.unroute("**/healthz", down)
    expect(names(visit)).to_have_text(["Head A"])
    expect(visit.failure).to_have_count(0)
    page.evaluate("() => { navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotAllowedError' }); }")
    visit.click("Use the camera")
    expect(visit.failure).to_contain_text("not allowed")
    expect(names(visit)).to_have_text(["Head A"])
