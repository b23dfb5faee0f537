"""The library holds Head A, who is enrolled, a stranger's group, and one photo of Head B."""

import pytest
from playwright.sync_api import expect

from tests.support import rendered
from tests.web.page.visits import PHONE

AT_FIRST = {"Head A": 3, None: 3}


def groups(library):
    return {each.name: len(each.faces) for each in library.index.group().groups}


@pytest.fixture
def page(visit, library):
    visit.page.goto(f"{library.url}/#library")
    return visit.page


def open_group(visit, title):
    visit.front.locator(".tile", has_text=title).press("Enter")
    expect(visit.front.locator("h1")).to_contain_text(title)


def undo(visit, summary):
    expect(visit.button("Undo")).to_have_attribute("title", f"Undo {summary}")
    visit.button("Undo").press("Enter")
    expect(visit.notice).to_have_text(f"Took back {summary}.")


def test_a_group_is_named_and_corrected_by_keyboard_and_each_step_undone(visit, library, page):
    open_group(visit, "Group")
    visit.button("Name…").press("Enter")
    page.keyboard.type("<b>Dee</b>\n")
    expect(visit.front.locator("h1")).to_have_text("<b>Dee</b>")
    expect(visit.button("Name…")).to_be_focused()

    tiles = visit.front.locator(".tile")
    tiles.first.focus()
    page.keyboard.press("End")
    page.keyboard.press("Space")
    page.keyboard.press("Shift+Tab")
    expect(visit.button("Undo")).to_be_focused()
    visit.button("Not this person").press("Enter")
    expect(visit.notice).to_have_text("1 face: taken out.")
    expect(tiles).to_have_count(2)
    expect(tiles.last).to_be_focused()
    assert groups(library) == {"Head A": 3, "<b>Dee</b>": 2}

    undo(visit, "taking 1 face out of <b>Dee</b>’s group")
    undo(visit, "calling 3 faces <b>Dee</b>")
    assert groups(library) == AT_FIRST


def test_a_face_that_is_no_longer_ignored_has_its_name_again(visit, library, page):
    face = library.index.group().ungrouped[0].id
    library.index.name("Bea", faces=face)
    library.index.ignore(face)
    page.reload()
    visit.click("Ignored (1)")
    visit.click("Tick all")
    visit.click("Stop ignoring")
    expect(visit.front.locator(".tile", has_text="Bea")).to_be_visible()


def test_naming_asks_with_pictures_before_it_merges(visit, library, page):
    expect(page.locator(".tile")).to_have_count(2)
    visit.click("Tick all")
    visit.front.get_by_label("Search by name").fill("head")
    expect(visit.front).to_contain_text("the search hides 1")
    visit.click("Name…")
    visit.click("Name")
    expect(visit.front.locator("img")).to_have_count(6)
    visit.click("Cancel")
    assert groups(library) == AT_FIRST

    visit.front.get_by_label("Search by name").fill("")
    open_group(visit, "Group")
    visit.click("Name…")
    page.keyboard.type("head a\n")
    expect(visit.front.locator("img")).to_have_count(6)
    visit.click("Merge")
    expect(visit.front.locator(".tile")).to_have_count(6)
    undo(visit, "calling 6 faces Head A")
    visit.go("Library")
    expect(visit.front).to_contain_text("2 groups.")
    assert groups(library) == AT_FIRST


@pytest.mark.parametrize("typed", ["o’strauß", "Ｏ'Strauss", "O'Strau\u00adss"])
def test_a_name_that_only_reads_like_anothers_asks_before_it_merges(visit, library, page, typed):
    library.index.name("O'Strauss", faces=library.index.group().ungrouped[0].id)
    page.reload()
    open_group(visit, "Group")
    visit.click("Name…")
    visit.front.get_by_label("Name", exact=True).fill(typed)
    visit.click("Name")
    expect(visit.front).to_contain_text("They become one group, called O'Strauss.")


def test_a_group_that_was_never_enrolled_is_forgotten(visit, library, page):
    open_group(visit, "Group")
    visit.click("Forget…")
    expect(visit.front).to_contain_text("3 faces will be erased")
    expect(visit.front).to_contain_text("didn't recognise may stay")
    expect(visit.front.locator("img")).to_have_count(3)
    visit.click("Forget")
    expect(visit.front).to_contain_text("1 group.")
    assert groups(library) == {"Head A": 3}


def test_search_finds_whoever_was_enrolled_from_a_lone_face_or_renamed(visit, library, server, page):
    server.people.enroll("Zoë", rendered("Head B"))
    server.people.rename("Head A", "Ada")
    page.reload()
    for query, name in (("zoe", "Zoë"), ("ada", "Ada")):
        visit.front.get_by_label("Search by name").fill(query)
        expect(visit.front.locator(".tile")).to_contain_text([name])
        expect(visit.front.locator(".tile")).to_contain_text(["Enrolled"])
    visit.front.get_by_label("Search by name").fill("nobody")
    expect(visit.front).to_contain_text("No group has a name like “nobody”.")


def test_a_group_with_a_moved_file_is_enrolled_but_only_with_consent(visit, library, server, page):
    (library.photos / "stranger 0.jpg").unlink()
    open_group(visit, "Group")
    visit.click("Enrol…")
    visit.front.get_by_label("Name", exact=True).fill("Dee")
    visit.click("Enrol")
    expect(visit.front.get_by_label("has agreed")).to_be_focused()
    visit.fill_in()
    visit.click("Enrol")
    expect(visit.front.locator("h1")).to_have_text("Dee")
    assert server.people.record("Dee").person.photos == 2


def test_on_a_phone_the_actions_stay_in_view_and_back_goes_one_step(visit, library, page):
    page.set_viewport_size({**PHONE, "height": 300})
    open_group(visit, "Head A")
    visit.front.locator(".tile").last.evaluate("(tile) => tile.scrollIntoView({ block: 'end' })")
    expect(visit.button("Name…")).to_be_in_viewport()
    visit.click("Files")
    expect(page.locator("dialog[open] li")).to_have_count(3)  # the screen behind it has three too
    page.go_back()
    expect(visit.front.locator("h1")).to_have_text("Head A")

    visit.front.locator(".tile").first.press("Enter")
    visit.click("Next")
    expect(visit.front).to_contain_text("2 of 3")
    page.keyboard.press("Escape")
    expect(visit.front.locator(".tile").nth(1)).to_be_focused()
    page.go_back()
    expect(visit.front.locator(".tile", has_text="Head A")).to_be_focused()


def test_forgetting_on_people_shows_the_librarys_faces_too(visit, library, server, page):
    visit.go("People")
    visit.click("Forget Head A")
    expect(visit.front.locator("img")).to_have_count(3)
    visit.click("Forget")
    expect(visit.notice).to_have_text("Head A is erased, with 3 faces.")
    assert "Head A" not in server.people
