import os
import shutil

import pytest
from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """A phone's screen. Whatever goes wrong in it, or asks for the network, fails the test."""
    context = browser.new_context(offline=True, viewport={"width": 375, "height": 700})
    tab, problems = context.new_page(), []
    tab.on("console", lambda message: message.type == "error" and problems.append((tab.url, message.text)))
    tab.on("pageerror", lambda error: problems.append((tab.url, error)))
    tab.on(
        "request", lambda request: request.url.startswith("http") and problems.append((tab.url, request.url))
    )
    yield tab
    context.close()
    assert not problems


@pytest.fixture
def firefox(tmp_path):
    """As narrow as its window goes, and with no name that it can look up."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")) and not os.environ.get("CI"):
        pytest.skip("Firefox is not installed")
    driver = Marionette(
        bin=path,
        headless=True,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "gecko.log"),
        prefs={"network.dns.disabled": True},
    )
    driver.start_session()
    driver.set_window_rect(width=375, height=700)
    yield driver
    driver.quit()
