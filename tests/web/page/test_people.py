"""The list, a person's page, and the head."""

import pytest
from playwright.sync_api import expect

import enface
from tests.support import rendered
from tests.web.page.visits import PHONE, file
from tests.web.serving import expire, serving_here


def listed(visit):
    return visit.page.locator(".people .link")


def pad_the_list(visit, server, count):
    """Put so many made-up lines before the real ones."""
    fillers = [{"name": f"Filler {number:05}", "photos": 1} for number in range(count)]

    def answer(route):
        route.fulfill(json=fillers + [person.as_json() for person in server.people.people()])

    visit.page.route("**/api/list", answer)


def downloaded(visit, button):
    with visit.page.expect_download() as download:
        visit.click(button)
    return download.value.path().read_bytes()


def test_the_list_shows_faces_and_marks_who_has_expired(visit, server):
    expire(server.people, "Head B")
    page = visit.open("people")
    rows = page.locator(".people > li")
    expect(rows.locator("img")).to_have_count(2)
    assert server.people.identify(rows.last.locator("img").screenshot())[0].candidates[0].name == "Head C"
    expect(rows.filter(has_text="Expired").locator(".link")).to_have_text(["Head B"])
    visit.click("Head B")
    expect(visit.front).to_contain_text("never named")
    expect(visit.front.get_by_role("button")).to_have_text(["Export", "Forget"])
    assert "head" not in visit.asked


def test_ten_thousand_people_cost_one_screenful(visit, server):
    pad_the_list(visit, server, 9997)
    page = visit.open("people")
    expect(visit.front).to_contain_text("Showing 50 of 10,000 people.")
    page.get_by_label("Search").fill("head c")
    expect(listed(visit)).to_have_text(["Head C"])
    expect(page.locator(".people img")).to_be_visible()
    assert visit.asked.count("thumbnail") <= 10
    page.get_by_label("Search").fill("")
    visit.click("Show more")
    expect(listed(visit)).to_have_count(100)
    expect(listed(visit).nth(50)).to_be_focused()


def test_search_ignores_accents_and_the_kind_of_apostrophe(visit, server):
    for old, new in {"Head A": "Łukasz Żółć", "Head B": "O'Neil", "Head C": "Søren D’Arcy-Weiß"}.items():
        server.people.rename(old, new)
    page = visit.open("people")
    wanted = {"lukasz": "Łukasz", "o’neil": "O'Neil", "ZOLC luk": "Łukasz", "d'arcy weiss": "Søren", "oneil": "O'Neil"}
    for query, name in wanted.items():
        page.get_by_label("Search").fill(query)
        expect(listed(visit)).to_have_count(1)
        expect(listed(visit)).to_contain_text(name)


def test_a_rename_that_fails_low_in_a_long_list_shows_why_and_keeps_the_focus(visit, server):
    pad_the_list(visit, server, 45)
    page = visit.open("people")
    visit.click("Rename Head C")
    page.keyboard.type("Head B\n")
    expect(visit.failure).to_have_text("Head B is already in the gallery.")
    expect(visit.failure).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("New name")).to_be_focused()
    page.keyboard.press("Escape")
    expect(visit.button("Rename Head C")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.type("Head D\n")
    expect(visit.button("Rename Head D")).to_be_focused()
    expect(visit.button("Rename Head D")).to_be_in_viewport()
    expect(visit.notice).to_have_text("Head C is now Head D.")
    expect(visit.notice).to_be_in_viewport(ratio=1)


def test_the_list_loads_after_an_outage(visit):
    with visit.outage():
        visit.open("people")
        expect(visit.failure).to_contain_text("doesn't answer")
    visit.click("Try again")
    expect(listed(visit)).to_have_count(3)


def test_people_on_a_phone_behind_a_token(visit, server):
    name, page = "<img src=x onerror=alert(1)> Zoë", visit.page
    with serving_here(server.people, token := "a-token-of-some-length") as guarded:
        page.set_viewport_size(PHONE)
        page.goto(f"{guarded.url}/#people")
        page.get_by_label("Token", exact=True).fill("a wrong one")
        page.keyboard.press("Enter")
        expect(visit.failure).to_contain_text("That isn't this server's token.")
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        visit.click("Rename Head A")
        page.get_by_label("New name").fill(name)
        page.keyboard.press("Enter")
        expect(listed(visit)).to_have_text([name, "Head B", "Head C"])
        page.get_by_label("Search").fill("zoe")
        assert downloaded(visit, f"Export {name}").startswith(b"PK")
        visit.click(f"Forget {name}")
        visit.click("Forget")
        expect(visit.notice).to_have_text(f"{name} is erased.")
        expect(page.get_by_label("Search")).to_be_focused()


def test_a_persons_photos_are_added_and_removed(visit, server):
    page = visit.open_person("Head A")
    photos = page.get_by_role("list", name="Photos held").get_by_role("listitem")
    expect(photos).to_contain_text(["right three-quarter", "front", "left three-quarter"])
    expect(photos.locator("img")).to_have_count(3)
    assert "Head" not in page.url + page.title()
    source = photos.first.locator("img").get_attribute("src")
    photos.first.get_by_role("button").click()
    expect(visit.front.locator("img")).to_have_attribute("src", source)
    visit.click("Remove")
    expect(page.locator(".angles .covered")).to_have_text(["front", "left three-quarter"])
    expect(visit.button("Add photos")).to_be_focused()
    visit.click("Add photos")
    visit.choose(file("more.jpg", rendered("Head A", 15)))
    visit.fill_in()
    visit.click("Enrol")
    expect(photos).to_have_count(3)
    assert sorted(photo.pose.yaw for photo in server.people.photos("Head A")) == pytest.approx([0, 15, 30], abs=6)
    assert server.people.record("Head A").person.consent == "rendered"


def test_consent_and_expiry_are_edited(visit, server):
    page = visit.open_person("Head A")
    expect(page.get_by_label("How they agreed")).to_have_value("rendered")
    page.get_by_label("Keep until").fill("2001-01-01")
    visit.click("Save")
    expect(page.locator("form [data-kind=failed]")).to_contain_text("is past")
    page.get_by_label("Keep until").fill("2999-01-01")
    server.people.amend("Head A", consent="changed elsewhere")
    visit.click("Save")
    expect(page.get_by_label("How they agreed")).to_have_value("changed elsewhere")
    page.reload()
    expect(page.get_by_label("Keep until")).to_have_value("2999-01-01")
    page.get_by_label("Keep until").fill("")
    page.get_by_label("How they agreed").fill("signed")
    visit.click("Save")
    expect(visit.notice).to_contain_text("saved")
    assert server.people.record("Head A").person.as_json() == {"name": "Head A", "photos": 3, "consent": "signed"}


def test_a_person_is_renamed_merged_and_forgotten_from_their_page(visit, server):
    server.people.enroll("Again", rendered("Head A", 15), consent="asked", force=True)
    page = visit.open_person("Again")
    visit.click("Rename")
    page.keyboard.type(" Once  more\n")
    expect(page.locator("h1")).to_have_text("Once more")
    visit.click("Merge into…")
    visit.click("Head B")
    expect(visit.front).to_contain_text("can't be undone")
    for name, count in (("Once more", 1), ("Head B", 3)):
        expect(visit.front.locator("figure", has_text=name).locator("img")).to_have_count(count)
    visit.click("Merge")
    expect(visit.failure).to_have_text("Once more and Head B seem to be different people.")
    expect(visit.button("Merge anyway")).to_be_visible()
    page.get_by_label("Their other name").fill("Head A")
    expect(visit.button("Merge anyway")).to_be_hidden()
    visit.click("Merge")
    expect(page.locator("h1")).to_have_text("Head A")
    expect(page.get_by_label("How they agreed")).to_have_value("rendered; asked")
    visit.click("Forget")
    visit.click("Forget")
    expect(listed(visit)).to_have_text(["Head B", "Head C"])
    expect(visit.notice).to_have_text("Head A is erased.")


def test_a_head_loads_after_an_outage_turns_and_downloads(visit):
    page = visit.open("head")
    expect(visit.button("Head B")).to_be_visible()
    page.get_by_label("An enrolled person").focus()
    for key in ("ArrowDown", "ArrowDown", "Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    with visit.outage():
        visit.click("Head B")
        expect(visit.failure).to_contain_text("doesn't answer")
    visit.click("Show their head")
    expect(canvas := page.locator("canvas")).to_be_visible()
    assert visit.asked.count("head") == 2  # the keys asked for none

    def yaw():
        return enface.find_faces(canvas.screenshot())[0].pose.yaw

    assert yaw() == pytest.approx(25, abs=6)
    for _ in range(5):
        canvas.press("ArrowRight")
    assert yaw() == pytest.approx(-25, abs=6)
    canvas.drag_to(canvas, source_position={"x": 300, "y": 200}, target_position={"x": 200, "y": 200})
    assert yaw() == pytest.approx(25, abs=6)
    page.get_by_label("An enrolled person").fill("head a")
    page.keyboard.press("Enter")
    expect(page.get_by_label("An enrolled person")).to_have_value("Head A")
    visit.choose(file("junk.jpg", b"junk"), file("c.jpg", rendered("Head C", 20)))
    expect(visit.front).to_contain_text("junk.jpg is left out. Not an image")
    assert downloaded(visit, "Download the head").startswith(b"glTF")
    assert downloaded(visit, "Download the front view").startswith(b"\x89PNG")


def test_the_list_is_in_a_persons_order_and_keeps_its_search_and_its_place(visit, server):
    for old, new in {"Head A": "Łukasz", "Head B": "Émile", "Head C": "Zed"}.items():
        server.people.rename(old, new)
    pad_the_list(visit, server, 30)
    page = visit.open("people")
    expect(listed(visit).filter(has_not_text="Filler")).to_have_text(["Émile", "Łukasz", "Zed"])
    expect(listed(visit).first).to_have_text("Émile")
    page.get_by_label("Search").fill("e")
    page.route("**/api/head", lambda route: route.abort())
    visit.click("Zed")
    expect(page.locator("h1")).to_have_text("Zed")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("e")
    expect(visit.button("Zed")).to_be_in_viewport()


def test_an_unsaved_expiry_is_mentioned_and_kept(visit, server):
    page = visit.open_person("Head A")
    page.get_by_label("Keep until").fill("2999-01-01")
    visit.go("People")
    expect(visit.notice).to_contain_text("not saved")
    visit.click("Head A")
    expect(page.get_by_label("Keep until")).to_have_value("2999-01-01")
    visit.click("Save")
    expect(visit.notice).to_contain_text("are saved")
    expect(visit.front).not_to_contain_text("not saved")
    assert str(server.people.record("Head A").person.expires) == "2999-01-01"


def test_an_old_search_does_not_hide_who_was_just_enrolled(visit):
    page = visit.open("people")
    page.get_by_label("Search").fill("head b")
    expect(listed(visit)).to_have_text(["Head B"])
    visit.go("Enrol")
    visit.choose(file("new.jpg", rendered("stranger")))
    visit.fill_in("Dee")
    visit.click("Enrol")
    expect(visit.notice).to_contain_text("Dee is enrolled")
    visit.go("People")
    expect(listed(visit)).to_have_text(["Dee", "Head A", "Head B", "Head C"])
    expect(page.get_by_label("Search")).to_have_value("")


def test_a_name_that_will_not_do_is_answered_with_a_step_that_works(visit):
    page = visit.open_person("Head A")
    visit.click("Rename")
    for typed, advice in {"   ": "Type the new name first.", "head b": "choose another name, or merge"}.items():
        page.get_by_label("New name").fill(typed)
        visit.click("Rename")
        expect(visit.failure).to_contain_text(advice)
    visit.click("Cancel")
    visit.click("Merge into…")
    expect(visit.button("Head C")).to_be_visible()
    page.get_by_label("Their other name").fill("head")
    visit.click("Merge")
    expect(visit.failure).to_have_text("“head” fits 2 people. Choose one, or type more of the name.")


def test_a_kiosk_names_a_face_though_it_is_told_no_threshold(visit, server):
    token = "a-kiosks-token-of-some-length"
    with serving_here(server.people, "a-token-of-some-length", token) as guarded:
        visit.page.goto(f"{guarded.url}/#identify")
        visit.page.get_by_label("Token", exact=True).fill(token)
        visit.page.keyboard.press("Enter")
        visit.choose(file("visitor.jpg", rendered("Head A", 15)))
        expect(visit.front).to_contain_text("Scores: Head A")
        expect(visit.front).not_to_contain_text("A name needs")
