"""A user at the page, and the means to make its server slow or absent."""

import base64
import os
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.support import encoded

PATIENCE_MS = int(os.environ.get("ENFACE_TEST_PATIENCE_MS", 120_000))
DESKTOP, PHONE = {"width": 1150, "height": 800}, {"width": 320, "height": 640}
# A camera that shows whichever picture it was last given.
SHOW_TO_CAMERA = """async (source) => {
  const picture = Object.assign(new Image(), { src: source });
  await picture.decode();
  window.shownToCamera = picture;
  window.cameraTracks ??= [];
  navigator.mediaDevices.getUserMedia = async () => {
    const canvas = Object.assign(document.createElement("canvas"), { width: picture.width, height: picture.height });
    const stream = canvas.captureStream();
    setInterval(() => canvas.getContext("2d").drawImage(shownToCamera, 0, 0), 100);
    cameraTracks.push(...stream.getTracks());
    await window.cameraGranted;
    return stream;
  };
}"""


def file(name, content):
    """`content` is a file's bytes, or pixels."""
    content = content if isinstance(content, bytes) else encoded(content)
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


class Visit:
    def __init__(self, page, url):
        self.page, self.url, self.problems, self.asked = page, url, [], []
        self._listeners = {"pageerror": self._failed, "console": self._logged, "request": self._requested}
        for event, listener in self._listeners.items():
            page.on(event, listener)
        page.set_viewport_size(DESKTOP)
        page.emulate_media(color_scheme="light")

    def open(self, screen=""):
        self.page.goto(f"{self.url}/#{screen}")
        return self.page

    def open_person(self, name):
        """Their head is not fitted, which is slow."""
        self.page.route("**/api/head", lambda route: route.abort())
        self.open("people")
        self.click(name)
        expect(self.button("Export")).to_be_visible()
        return self.page

    def go(self, tab):
        self.page.get_by_role("navigation").get_by_role("link", name=tab).click()

    def leave(self):
        self.page.goto(f"{self.url}/icon.svg")  # another origin would cost a new process
        self.page.unroute_all(behavior="ignoreErrors")
        for event, listener in self._listeners.items():
            self.page.remove_listener(event, listener)

    @property
    def front(self):
        """The open dialog, or else the screen."""
        return self.page.locator("dialog[open], body:not(:has(dialog[open])) main").last

    @property
    def notice(self):
        return self.page.locator("#notice")

    @property
    def failure(self):
        return self.front.locator("[data-kind=failed]")

    def button(self, name):
        return self.front.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).click()

    def choose(self, *files):
        self.front.locator("input[type=file]").set_input_files(files)

    def fill_in(self, name=None):
        if name:
            self.front.get_by_label("Name", exact=True).fill(name)
        self.front.get_by_label("has agreed").check()

    def settle(self):
        expect(self.page.locator("[data-kind=busy], .note:text-is('Reading…')")).to_have_count(0)

    def show_to_camera(self, pixels):
        self.page.evaluate(SHOW_TO_CAMERA, f"data:image/jpeg;base64,{base64.b64encode(encoded(pixels)).decode()}")

    def camera_states(self):
        return self.page.evaluate("cameraTracks.map((track) => track.readyState)")

    @contextmanager
    def outage(self, command="**"):
        self.page.route(pattern := f"**/api/{command}", handler := lambda route: route.abort())
        yield
        self.page.unroute(pattern, handler)

    @contextmanager
    def holding(self, command):
        """Hold up requests until the block ends. Yields a function that waits for the first."""
        held, holds = [], True

        def arrived():
            for _ in range(PATIENCE_MS // 20):
                if held:
                    return
                self.page.wait_for_timeout(20)  # Playwright runs handlers only while it is called
            raise AssertionError(f"the page never asked for {command}")

        self.page.route(f"**/api/{command}", lambda route: held.append(route) if holds else route.fallback())
        yield arrived
        holds = False
        for route in held:
            route.fallback()

    def snap(self, name):
        if folder := os.environ.get("ENFACE_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)

    def _failed(self, error):
        self.problems.append(error)

    def _logged(self, message):
        if "Content Security" in message.text:
            self.problems.append(message.text)

    def _requested(self, request):
        self.asked.append(request.url.partition("/api/")[2])
        if "//127.0.0.1:" not in request.url:
            self.problems.append(request.url)
