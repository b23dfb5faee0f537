"""The picture on the manual's Server page: `python -m benchmarks.page_picture`. It needs `chromium` on the path."""

import io
import shutil

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.tables import ROOT
from enface import Gallery
from tests.support import rendered
from tests.web.page.visits import Visit, file
from tests.web.serving import serving_here

# The photo, each face, and Ada's enrolled photo and head.
ARE_PICTURES_SHOWN = "() => [...document.querySelectorAll('main img')].filter((each) => each.naturalWidth).length >= 5"
COMPILING_MS = 120_000


def main() -> None:
    visitors = np.hstack([rendered("Head A", 70), rendered("stranger", -15)])
    with Gallery(":memory:") as gallery, serving_here(gallery) as server, sync_playwright() as playwright:
        gallery.enroll("Ada", [rendered("Head A", yaw) for yaw in (0, 35, -35)])
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        visit = Visit(browser.new_page(), server.url)
        page = visit.open("identify")
        visit.choose(file("visitor.jpg", visitors))
        page.wait_for_function(ARE_PICTURES_SHOWN, timeout=COMPILING_MS)
        screenshot = Image.open(io.BytesIO(page.screenshot(full_page=True)))
        screenshot.convert("RGB").quantize(256).save(ROOT / "docs/server.png", optimize=True)


if __name__ == "__main__":
    main()
