import re
from datetime import datetime, timedelta, timezone

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import KNOWN, encoded, rendered, write_video
from tests.web.page.visits import file

DROP = """(photos) => {
  const data = new DataTransfer();
  photos.forEach((bytes, place) => data.items.add(new File([new Uint8Array(bytes)], `${place}.jpg`)));
  return data;
}"""
SOMEONE_ELSE = "someone other than"
INCLUDING = "Enrol, including the 2 marked photos"


def thumbnails(visit):
    return visit.front.get_by_role("list", name="Photos to enrol").get_by_role("listitem")


def blurred(name):
    return cv2.GaussianBlur(rendered(name), (0, 0), 7)


def held(server):
    return {person.name: person.photos for person in server.people.people()}


def test_a_first_visit_enrols_dropped_photos_with_consent(visit, server):
    for name in KNOWN:
        server.people.forget(name)
    page = visit.open("people")
    page.get_by_role("link", name="Enrol the first person.").click()
    photos = [rendered("Head A"), rendered("Head A", 35), np.zeros((64, 64, 3), np.uint8)]
    dropped = page.evaluate_handle(DROP, [list(encoded(photo)) for photo in photos])
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(thumbnails(visit).last).to_contain_text("2.jpgNo face was found.")
    expect(page.locator(".angles .covered")).to_have_text(["front", "left three-quarter"])
    page.get_by_label("Name", exact=True).fill("Head A")
    page.get_by_label("How they agreed").fill("signed the form")
    page.keyboard.press("Enter")
    expect(page.get_by_label("has agreed")).to_be_focused()  # not without the tick
    visit.go("People")  # a look elsewhere loses nothing
    visit.go("Enrol")
    visit.fill_in()
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("Head A is enrolled, with 2 photos. Still lacking: right three-quarter")
    expect(thumbnails(visit)).to_have_count(0)
    assert server.people.people()[0].consent.endswith(": signed the form")


def test_adding_to_a_person_says_so_and_keeps_their_consent(visit, server):
    server.people.amend("Head B", expires="2999-01-01")
    page = visit.open()
    visit.choose(file("more.jpg", rendered("Head B", 15)))
    expect(visit.front).to_contain_text("This person seems to be in the gallery already, as Head B; use that name.")
    visit.fill_in("head b")
    visit.click("Head B")
    expect(visit.front).to_contain_text("This adds to Head B, who has 3 photos.")
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("with 4 photos")
    expect(page.get_by_label("has agreed")).not_to_be_checked()
    person = server.people.record("Head B").person
    assert (person.consent, str(person.expires)) == ("rendered", "2999-01-01")


def test_a_poor_photo_is_marked_and_enrolled_only_if_that_is_overruled(visit, server):
    page = visit.open()
    expect(page.locator("footer")).to_contain_text("Names come from fusion.")
    visit.choose(file("blurred.jpg", blurred("stranger")))
    expect(thumbnails(visit)).to_contain_text("blurred, dark or covered")
    visit.fill_in("Dee")
    visit.click("Enrol, including the marked photo")
    expect(visit.notice).to_contain_text("Dee is enrolled, with 1 photo.")
    assert held(server)["Dee"] == 1


def test_consent_has_the_users_own_date(visit, server):
    page = visit.open()
    moment = datetime(2030, 1, 2, 1, 0, tzinfo=timezone(timedelta(hours=14)))  # still the 1st in UTC
    page.evaluate("(now) => { Date = class extends Date { constructor(at = now) { super(at); } }; }", moment)
    visit.choose(file("new.jpg", rendered("stranger")))
    visit.fill_in("Dee")
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("Dee is enrolled")
    assert server.people.record("Dee").person.consent == "Agreed on 2030-01-02"


def test_enrol_anyway_overrules_only_what_is_measured(visit, server):
    server.people.forget("Head C")
    visit.open()
    visit.choose(file("one.jpg", rendered("Head B", 5)), file("two.jpg", rendered("Head C", 25)))
    visit.fill_in("Dee")
    visit.click("Enrol")
    expect(visit.failure).to_contain_text("Nothing was stored")
    expect(thumbnails(visit)).to_contain_text([SOMEONE_ELSE, SOMEONE_ELSE])
    with visit.holding("review"):
        visit.fill_in("Head A")
        expect(visit.button(INCLUDING)).to_be_hidden()
        expect(visit.front).not_to_contain_text(SOMEONE_ELSE)
    visit.fill_in("Dee")
    visit.front.get_by_label("How they agreed").focus()
    visit.click(INCLUDING)
    expect(visit.front).to_contain_text("Dee seems to be in the gallery already, as Head B")  # not shown until now
    assert held(server) == {"Head A": 3, "Head B": 3}
    visit.click(INCLUDING)
    expect(visit.notice).to_contain_text("Dee is enrolled, with 2 photos")


def test_a_doubt_goes_with_the_photo_that_it_is_about(visit, server):
    visit.open()
    visit.fill_in("Head A")
    visit.choose(file("wrong.jpg", rendered("stranger")), file("right.jpg", rendered("Head A", 10)))
    expect(visit.front.locator(".marked")).to_contain_text(["wrong.jpg"])
    visit.click("Remove wrong.jpg")
    visit.settle()
    expect(visit.front.locator(".marked, [data-kind=failed]")).to_have_count(0)
    expect(visit.button("Enrol, including the marked photo")).to_be_hidden()
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("Head A is enrolled, with 4 photos")


def test_a_photo_that_is_added_during_an_enrolment_is_kept(visit, server):
    visit.open()
    visit.choose(file("first.jpg", rendered("stranger")))
    visit.fill_in("Dee")
    with visit.holding("enroll") as arrived:
        visit.click("Enrol")
        arrived()
        visit.click("Enrol")  # an impatient user
        visit.choose(file("second.jpg", rendered("stranger", 42)))
    expect(visit.notice).to_contain_text("Dee is enrolled, with 1 photo.")
    expect(thumbnails(visit)).to_contain_text(["second.jpg"])
    expect(thumbnails(visit)).to_have_count(1)
    assert visit.asked.count("enroll") == 1


def test_photos_are_kept_through_an_outage(visit, server):
    visit.open()
    with visit.outage():
        visit.choose(file("first.jpg", rendered("stranger")))
        expect(thumbnails(visit)).to_contain_text("doesn't answer")
        visit.fill_in("Dee")
        visit.click("Enrol")
        expect(visit.failure.last).to_contain_text("Nothing was stored")
    with visit.outage("enroll"):
        visit.click("Enrol")
        expect(visit.failure.last).to_contain_text("doesn't answer")
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("Dee is enrolled, with 1 photo.")


def test_an_enrolment_that_fails_after_the_user_has_left_says_so(visit, server):
    page = visit.open()
    visit.choose(file("first.jpg", rendered("stranger")))
    visit.fill_in("Dee")
    with visit.outage("enroll"):
        with visit.holding("enroll") as arrived:
            visit.click("Enrol")
            arrived()
            visit.go("People")
            expect(page.get_by_label("Search")).to_be_visible()
        expect(visit.notice).to_contain_text("doesn't answer")
    visit.go("Enrol")
    expect(thumbnails(visit)).to_have_count(1)


def test_the_face_in_a_group_photo_is_picked(visit, server):
    page = visit.open()
    visit.choose(file("group.jpg", np.hstack([rendered("Head B"), rendered("stranger", 20), rendered("Head C")])))
    visit.fill_in("Dee")
    visit.click("Enrol")
    expect(visit.failure).to_contain_text("Pick the face")
    page.get_by_label("Face 3 from the left").check()
    expect(visit.front).to_contain_text("already, as Head C")
    page.get_by_label("Face 2 from the left").check()
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("Dee is enrolled")
    assert server.people.identify(rendered("stranger"))[0].name == "Dee"


def test_a_clip_becomes_its_views(visit, server, tmp_path):
    clip = write_video(tmp_path / "turn.mp4", [rendered("stranger", yaw) for yaw in (0, 0, 20, 20, 42, 42)])
    visit.open()
    visit.choose(file("turn.mp4", clip.read_bytes()))
    visit.fill_in("Dee")
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("Dee is enrolled")
    assert sorted(photo.pose.yaw for photo in server.people.photos("Dee")) == pytest.approx([0, 20, 42], abs=7)


def test_the_camera_guides_a_head_through_five_angles(visit, server):
    page = visit.open()
    page.set_viewport_size({"width": 1366, "height": 650})
    visit.show_to_camera(np.hstack([rendered("Head A"), rendered("Head B")]))
    visit.click("Use the camera")
    # The head obeys each hint, however long the server takes.
    hints = {0: "One person at a time", 42: "slowly to your right", 80: "Further to your right"}
    for yaw, hint in (hints | {-42: "slowly to your left", -80: "Further to your left"}).items():
        expect(page.locator(".guide")).to_contain_text(hint)
        for part in (page.locator(".guide"), page.locator(".angles"), visit.button("Stop the camera")):
            expect(part).to_be_in_viewport(ratio=0.99)
        visit.snap("camera")
        visit.show_to_camera(np.pad(rendered("stranger", yaw), ((0, 0), (180, 180), (0, 0)), mode="edge"))
    expect(visit.front).to_contain_text("Every angle is covered.")
    assert visit.camera_states() == ["ended"]
    visit.fill_in("Filmed")
    visit.click("Enrol")
    expect(visit.notice).to_have_text("Filmed is enrolled, with 5 photos.")
    expect(visit.front).not_to_contain_text("Every angle is covered.")  # of the next person


def test_the_main_button_leaves_someone_elses_photo_out(visit, server):
    server.people.forget("Head C")
    visit.open()
    good = [file(f"{yaw}.jpg", rendered("stranger", yaw)) for yaw in (0, 20)]
    visit.choose(*good, file("other.jpg", rendered("Head C")))
    visit.fill_in("Dee")
    expect(visit.button("Enrol, including the marked photo")).to_be_visible()
    expect(visit.front.locator("button.primary")).to_have_text("Enrol without the marked photo")
    visit.front.locator("button.primary").click()
    expect(visit.notice).to_contain_text("Dee is enrolled, with 2 photos")
    assert server.people.identify(rendered("Head C"))[0].name is None


def test_consent_is_never_carried_to_the_next_name(visit, server):
    page = visit.open()
    visit.choose(file("first.jpg", rendered("stranger")))
    visit.fill_in("Dee")
    page.get_by_label("How they agreed").fill("Dee signed")
    page.get_by_label("Keep until").fill("2999-01-01")
    with visit.holding("enroll") as arrived:
        visit.click("Enrol")
        arrived()
        page.get_by_label("Name", exact=True).fill("Eve")
    expect(visit.notice).to_contain_text("Dee is enrolled")
    expect(page.get_by_label("has agreed")).not_to_be_checked()
    labels = ("Name", "How they agreed optional", "Keep until optional")
    assert [page.get_by_label(label, exact=True).input_value() for label in labels] == ["Eve", "", ""]
    assert server.people.record("Dee").person.consent.endswith("Dee signed")


def test_adding_photos_knows_what_is_held_and_never_brings_back_who_was_forgotten(visit, server):
    visit.open_person("Head A")
    for is_held in (True, False):
        visit.click("Add photos")
        expect(visit.front.locator(".angles .covered")).to_have_count(3)
        visit.choose(file("held.jpg", encoded(rendered("Head A"), "PNG")))
        visit.fill_in()
        visit.settle()
        if not is_held:
            server.people.forget("Head A")
        visit.click("Enrol")
        expect(visit.notice if is_held else visit.failure).to_contain_text(
            "No photo was added" if is_held else "Head A is not in the gallery"
        )
    assert "Head A" not in held(server)


def test_a_blurred_stranger_is_marked_as_both_before_it_can_be_included(visit, server):
    visit.open()
    visit.choose(file("good.jpg", rendered("Head A", 15)), file("blurred.jpg", blurred("stranger")))
    visit.fill_in("Head A")
    expect(thumbnails(visit).last).to_contain_text("blurred, dark or covered")
    expect(thumbnails(visit).last).to_contain_text("doesn't seem to be the Head A")
    visit.snap("both doubts")
    visit.click("Enrol, including the marked photo")
    expect(visit.notice).to_contain_text("Head A is enrolled, with 5 photos")


def test_a_clip_does_not_outvote_the_photos_or_tick_their_angles(visit, server, tmp_path):
    server.people.forget("Head C")
    clip = write_video(tmp_path / "turn.mp4", [rendered("Head C", yaw) for yaw in (0, 0, 20, 20, 42, 42)])
    page = visit.open()
    photos = [file(f"{yaw}.jpg", rendered("stranger", yaw)) for yaw in (0, -42)]
    visit.choose(*photos, file("turn.mp4", clip.read_bytes()))
    expect(visit.front.locator(".marked")).to_contain_text(["view 1", "view 2", "view 3"])
    expect(page.locator(".angles .covered")).to_have_text(["right three-quarter", "front"])
    visit.fill_in("Dee")
    visit.snap("clip")
    visit.click("Enrol without the 3 marked photos")
    expect(visit.notice).to_contain_text("Dee is enrolled, with 2 photos")
    assert server.people.identify(rendered("Head C"))[0].name is None


@pytest.mark.parametrize("takes_suggestion", [True, False])
def test_correcting_a_refused_name_keeps_the_note_and_the_expiry(visit, server, takes_suggestion):
    page = visit.open()
    visit.choose(file("more.jpg", rendered("Head B", 15)))
    visit.fill_in("head b")
    page.get_by_label("How they agreed").fill("signed again")
    page.get_by_label("Keep until").fill("2999-01-01")
    visit.click("Enrol")
    expect(visit.failure).to_contain_text("Nothing was stored")
    if takes_suggestion:
        visit.click("Head B")
    else:
        page.get_by_label("Name", exact=True).fill("Head B")
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("Head B is enrolled, with 4 photos")
    person = server.people.record("Head B").person
    assert str(person.expires) == "2999-01-01"
    assert re.fullmatch(r"rendered; Agreed on [\d-]+: signed again", person.consent)  # the first consent stays


def test_the_camera_waits_for_a_clear_frame(visit, server):
    page = visit.open()
    visit.choose(file("blurred.jpg", blurred("stranger")))
    expect(thumbnails(visit)).to_contain_text("blurred, dark or covered")
    visit.show_to_camera(blurred("stranger"))
    visit.click("Use the camera")
    expect(page.locator(".guide")).to_contain_text("isn't clear")
    for _ in range(2):  # a head is taken once it has been steady for two frames
        with page.expect_response("**/api/preview/enroll"):
            pass
    expect(thumbnails(visit)).to_have_count(1)
    expect(page.locator(".angles .covered")).to_have_count(0)
    visit.show_to_camera(rendered("stranger"))
    expect(thumbnails(visit)).to_have_count(2)
    expect(page.locator(".angles .covered")).to_have_text(["front"])


def test_a_second_person_under_an_enrolled_name_is_asked_for_another(visit, server):
    page = visit.open()
    visit.choose(*(file(f"{yaw}.jpg", rendered("stranger", yaw)) for yaw in (0, 20)))
    visit.fill_in("Head A")
    expect(visit.failure).to_contain_text("Head A seems to be someone else's name")
    expect(visit.front).not_to_contain_text(SOMEONE_ELSE)
    visit.click("Enrol")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    visit.snap("taken name")
    visit.fill_in("Head A the younger")
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("Head A the younger is enrolled, with 2 photos")
    assert held(server)["Head A"] == 3


def test_closing_the_dialog_asks_before_it_drops_photos(visit):
    page = visit.open_person("Head A")
    dialogs = page.locator("dialog[open]")
    visit.click("Add photos")
    page.keyboard.press("Escape")  # with nothing to lose
    expect(dialogs).to_have_count(0)
    visit.click("Add photos")
    visit.choose(file("more.jpg", rendered("Head A", 15)))
    for _ in range(3):
        page.keyboard.press("Escape")
        expect(visit.front).to_contain_text("Discard 1 photo?")
        visit.snap("discard")
        page.keyboard.press("Escape")
        expect(thumbnails(visit)).to_have_count(1)
    visit.click("Close")
    visit.click("Discard")
    expect(dialogs).to_have_count(0)
    expect(visit.button("Add photos")).to_be_focused()
