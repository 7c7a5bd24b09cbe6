"""The console in a headless Chromium, which can reach nothing but loopback."""

import base64
import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import PATIENCE

FLAGS = [
    "--disable-background-networking",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DRAG = """([contents, name, type]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(contents), (letter) => letter.charCodeAt(0))], name, { type }));
    return transfer;
}"""

expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def chromium():
    """Playwright runs an event loop in this thread meanwhile, so keep it to one module's tests."""
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium: apt-get install chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


class Console:
    """A tab with storage of its own."""

    def __init__(self, server, browser, **options):
        self.url = server.url
        self._context = browser.new_context(permissions=["clipboard-read"], **options)
        self._context.set_default_timeout(PATIENCE * 1000)
        self._faults = []
        self.page = self._context.new_page()
        self.page.on("pageerror", lambda error: self._faults.append(error.stack))
        self.page.on("console", self._check_message)
        self.page.on("request", self._check_request)

    def _check_message(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self._faults.append(message.text)

    def _check_request(self, request):
        if not request.url.removeprefix("blob:").startswith(f"{self.url}/"):
            self._faults.append(request.url)

    def check(self):
        """That no script has failed, broken the security policy or called another host."""
        faults, self._faults = self._faults, []
        assert not faults

    def close(self):
        self._context.close()
        self.check()

    def open(self, model, view="model"):
        self.page.goto(f"{self.url}/#{urlencode({'model': model, 'view': view})}")
        return self

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    @property
    def answer(self):
        return self.card("Answer")

    def choose(self, option, within=None):
        (within or self.page).get_by_role("radiogroup").get_by_text(option, exact=True).click()

    def type(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)

    def drop(self, contents, name="picture.png", type="image/png", on=None):
        target = (on or self.page).locator(".drop-zone")
        target.wait_for()
        transfer = self.page.evaluate_handle(DRAG, [base64.b64encode(contents).decode(), name, type])
        target.dispatch_event("drop", {"dataTransfer": transfer})

    def run(self):
        self.page.get_by_role("button", name="Run").click()

    def download(self, button):
        with self.page.expect_download() as started:
            button.click()
        return started.value.path()

    def copy(self, language):
        """What the clipboard holds after the snippet in that language is copied."""
        self.choose(language)
        self.page.get_by_role("button", name="Copy").click()
        expect(self.card("The same call").get_by_role("status")).to_have_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")
