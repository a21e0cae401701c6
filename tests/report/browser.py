"""A report in Chromium."""

import shutil
from contextlib import contextmanager

import pytest

from tests import sessions


@contextmanager
def opened(report, folder, width):
    """Yields the page, and the addresses that it asked for. A screenshot is left in the folder."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        sessions.unavailable("Chromium is not installed")
    (folder / "report.html").write_text(report.html, encoding="utf-8")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page = browser.new_page(viewport={"width": width, "height": 900})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((folder / "report.html").as_uri())
        page.screenshot(path=folder / "report.png", full_page=True)
        yield page, requests
        browser.close()
