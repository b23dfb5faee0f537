"""axe-core on each screen and dialog, full of content: light on a desktop, and dark at a width of 320 pixels."""

import os
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import need, rendered, write_video
from tests.web.page.visits import DESKTOP, PHONE, file
from tests.web.serving import expire

VIOLATIONS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 100)} ${node.failureSummary}`))"""
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll("nav, dialog")]
  .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.tagName)"""


@pytest.fixture
def audit(visit):
    script = Path(os.environ.get("NODE_PATH", "")) / "axe-core" / "axe.min.js"
    need(script.is_file(), "axe-core on NODE_PATH")

    def audited(name):
        page = visit.page
        visit.settle()
        if not page.evaluate("'axe' in window"):
            page.evaluate(script.read_text())
        for size, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            visit.snap(f"{name}-{size['width']}-{scheme}")
            assert (page.evaluate(VIOLATIONS), page.evaluate(OVERFLOWING)) == ([], []), (name, scheme)

    return audited


def test_enrol(visit, audit):
    visit.open()
    visit.choose(
        file("left.jpg", rendered("Head A", 35)),
        file("other.jpg", rendered("stranger")),
        file("junk.jpg", b"junk"),
        file("group.jpg", np.hstack([rendered("Head B"), rendered("Head A")])),
    )
    visit.fill_in("Head")
    expect(visit.front.get_by_text("Enrol, including")).to_be_visible()
    audit("enrol")


def test_identify(visit, audit, tmp_path):
    visit.open("identify")
    visit.choose(file("pair.jpg", np.hstack([rendered("Head B", 40), rendered("stranger")])), file("junk.jpg", b"junk"))
    expect(visit.failure).to_be_visible()
    audit("identify")
    visit.click("Enrol this face")
    audit("enrol-dialog")
    visit.click("Close")
    clip = write_video(tmp_path / "clip.mp4", [np.hstack([rendered("Head A"), rendered("stranger")])] * 3)
    visit.choose(file("clip.mp4", clip.read_bytes()))
    expect(visit.front.locator(".tile")).to_have_count(2)
    audit("video")


def test_the_library(visit, audit, library):
    visit.page.goto(f"{library.url}/#library")
    visit.front.get_by_label("Tick Group").check()
    audit("library")
    visit.click("Head A 3 faces Enrolled")
    audit("group")
    visit.front.locator(".tile").first.click()
    expect(visit.front.locator(".box")).to_be_visible()
    audit("in-its-photo")


def test_people_a_person_and_a_head(visit, audit, server):
    expire(server.people, "Head B")
    page = visit.open("people")
    visit.click("Export Head A")
    expect(visit.notice).to_contain_text("exported")
    audit("people")
    visit.click("Head A")
    expect(page.locator("canvas")).to_be_visible()
    audit("person")
    visit.click("Merge into…")
    visit.click("Head C")
    visit.click("Merge")
    expect(visit.failure).to_be_visible()
    audit("merge")
    visit.click("Cancel")
    visit.go("Head")
    expect(visit.button("Head C")).to_be_visible()
    audit("head")
