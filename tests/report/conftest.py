from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from mocnn.report import render
from tests.support.servers import program
from tests.support.world import MemoryStore

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True},
}

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    """Opens a report in Chromium, offline. Any request, dialog or script error is a failure."""
    trouble = []
    with sync_playwright() as playwright, ExitStack() as previous:
        browser = playwright.chromium.launch(executable_path=program("chromium"))

        def show(state, screen="desktop", **options):
            previous.close()
            file = tmp_path_factory.mktemp("report") / "report.html"
            options.setdefault("pictures_from", MemoryStore())
            file.write_text(render(state, **options), encoding="utf-8")
            permissions = ["clipboard-read", "clipboard-write"]
            page = previous.enter_context(browser.new_page(offline=True, permissions=permissions, **SCREENS[screen]))
            page.on("pageerror", lambda error: trouble.append(error))
            page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
            page.on(
                "request",
                lambda request: request.url.startswith(("file:", "data:", "blob:")) or trouble.append(request.url),
            )
            page.goto(file.as_uri(), timeout=120_000)
            return page

        yield show
    assert trouble == []
