"""The pages in Chromium. These run with `-m browser`, and fail if it is not on the PATH."""

import shutil
from pathlib import Path

import pytest
from helpers.showcase import MAKERS, SCRIPT, shown

import fiberscope

pytestmark = pytest.mark.browser

# Text of a picture that is cut off at its edge, lies on other text, or is too small to read.
FLAWS = """() => [...document.querySelectorAll("svg")].flatMap(picture => {
    const frame = picture.getBoundingClientRect();
    const texts = [...picture.querySelectorAll("text")].map(text => [text, text.getBoundingClientRect()]);
    const overlap = (a, b) => Math.min(
        Math.min(a.right, b.right) - Math.max(a.left, b.left), Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top));
    return texts.filter(([text, box], place) =>
        box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1
        || box.bottom > frame.bottom + 1 || box.height < 8
        || texts.slice(0, place).some(([, other]) => overlap(box, other) > 2)
    ).map(([text]) => text.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or pytest.fail("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    page, events = browser.new_page(offline=True), []
    for kind in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(kind, lambda event: events.append(event))

    def open_result(name):
        fiberscope.save_html(shown(name), tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_result
    page.close()
    assert not events


@pytest.mark.parametrize("name", MAKERS)
def test_a_page_is_readable_on_a_desktop_a_phone_and_paper(name, visit):
    page = visit(name)
    assert page.locator("svg").count() == len(fiberscope.plots(shown(name))) > 0
    for width, media in ((1280, "screen"), (375, "screen"), (700, "print")):
        page.set_viewport_size({"width": width, "height": 740})
        page.emulate_media(media=media)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".verdict p").first.bounding_box()["y"] < 400
        assert page.evaluate(FLAWS) == []
    assert page.pdf().startswith(b"%PDF")


def test_a_script_in_a_name_stays_text(visit):
    page = visit("hostile")
    assert page.locator("script, img").count() == 0
    assert SCRIPT in page.locator("h1").inner_text()


def test_a_picture_is_saved_from_the_page(visit):
    page = visit("xor")
    with page.expect_download() as download:
        page.locator("a[download='fibers.svg']").click()
    assert Path(download.value.path()).read_text("utf-8") == fiberscope.plots(shown("xor"))["fibers"].svg
