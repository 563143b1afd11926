"""The pages in Chromium and Firefox. These run with `-m browser`, and fail if either is not on the PATH."""

import shutil
from pathlib import Path

import pytest
from helpers.firefox import firefox_page
from helpers.showcase import MAKERS, SCRIPT, shown

import fiberscope

pytestmark = pytest.mark.browser

# Text of a picture that is cut off at its edge, lies on other text, or is too small to read.
FLAWS = """() => [...document.querySelectorAll("svg")].flatMap(picture => {
    const frame = picture.getBoundingClientRect();
    const boxOf = text => {  // Firefox pads the client rectangle of a text, so this goes by its own box
        const {x, y, width, height} = text.getBBox(), place = text.getScreenCTM();
        const [a, b] = [new DOMPoint(x, y), new DOMPoint(x + width, y + height)].map(p => p.matrixTransform(place));
        return new DOMRect(Math.min(a.x, b.x), Math.min(a.y, b.y), Math.abs(a.x - b.x), Math.abs(a.y - b.y));
    };
    const texts = [...picture.querySelectorAll("text")].map(text => [text, boxOf(text)]);
    const overlap = (a, b) => Math.min(
        Math.min(a.right, b.right) - Math.max(a.left, b.left), Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top));
    return texts.filter(([text, box], place) =>
        box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1
        || box.bottom > frame.bottom + 1 || box.height < 8
        || texts.slice(0, place).some(([, other]) => overlap(box, other) > 2)
    ).map(([text]) => text.textContent);
})"""


# A picture that sticks out of its figure, its section or the window.
TOO_WIDE = """() => [...document.querySelectorAll("svg")].filter(picture => {
    const right = picture.getBoundingClientRect().right;
    const boxes = [picture.closest("figure"), picture.closest("section"), document.documentElement];
    return boxes.some(box => right > box.getBoundingClientRect().right + 0.5);
}).map(picture => picture.querySelector("title").textContent)"""


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.fail(f"{names[0]} is not on the PATH")


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page(offline=True)
        page.events = []
        for kind in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(kind, lambda event: page.events.append(event))
        yield page


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with firefox_page(program("firefox", "firefox-esr"), tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def visit(request, chromium, tmp_path):
    def open_result(name, browser="chromium"):
        page = request.getfixturevalue(browser)
        fiberscope.save_html(shown(name), tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    chromium.emulate_media(media="screen")
    chromium.events.clear()
    yield open_result
    assert not chromium.events


def assert_readable(page, width):
    page.set_viewport_size({"width": width, "height": 740})
    assert page.evaluate("() => document.documentElement.scrollWidth") <= width
    assert page.evaluate("() => document.querySelector('.verdict p').getBoundingClientRect().top") < 400
    assert page.evaluate(TOO_WIDE) == []
    assert page.evaluate(FLAWS) == []


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
@pytest.mark.parametrize("name", MAKERS)
def test_a_page_is_readable_on_a_desktop_and_on_phones(name, browser, visit):
    page = visit(name, browser)
    assert page.evaluate("() => document.querySelectorAll('svg').length") == len(fiberscope.plots(shown(name))) > 0
    for width in (1280, 390, 320):
        assert_readable(page, width)


@pytest.mark.parametrize("name", MAKERS)
def test_a_page_is_readable_on_paper(name, visit):
    page = visit(name)
    page.emulate_media(media="print")
    assert_readable(page, 700)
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
