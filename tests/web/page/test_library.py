from playwright.sync_api import expect


def groups(library):
    return {each.name: len(each.faces) for each in library.index.group().groups}


def test_groups_are_named_corrected_and_merged_by_keyboard(visit, library):
    page = visit.page
    page.goto(f"{library.url}/#library")
    expect(page.get_by_role("link", name="Library")).to_be_visible()
    page.locator(".tile", has_text="Group").press("Enter")
    visit.button("Name the group…").press("Enter")
    page.keyboard.type("<b>Dee</b>\n")
    expect(visit.front.locator("h2")).to_have_text("<b>Dee</b>")
    visit.front.get_by_role("checkbox").last.press("Space")
    visit.button("Not <b>Dee</b>").press("Enter")
    expect(visit.front.locator(".tile")).to_have_count(2)
    assert groups(library) == {"Head A": 3, "<b>Dee</b>": 2}
    page.keyboard.press("Escape")
    visit.button("In no group (2)").press("Enter")
    visit.front.get_by_role("checkbox").first.press("Space")
    visit.button("Ignore").press("Enter")
    expect(visit.front.locator(".tile")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(visit.button("Ignored (1)")).to_be_visible()
    for box in page.get_by_role("checkbox").all():
        box.press("Space")
    visit.button("Merge…").press("Enter")
    expect(visit.front.locator("img")).to_have_count(2)
    visit.button("Merge").press("Enter")
    expect(visit.front).to_contain_text("1 group.")
    assert groups(library) == {"Head A": 5}


def test_a_group_is_enrolled_only_with_consent(visit, library, server):
    visit.page.goto(f"{library.url}/#library")
    visit.page.locator(".tile", has_text="Group").click()
    visit.click("Enrol…")
    visit.front.get_by_label("Name", exact=True).fill("Dee")
    visit.click("Enrol")
    expect(visit.front.get_by_label("has agreed")).to_be_focused()
    visit.fill_in()
    visit.click("Enrol")
    expect(visit.front.locator("h2")).to_have_text("Dee")
    assert server.people.record("Dee").person.consent.startswith("Agreed on")
