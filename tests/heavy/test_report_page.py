"""`ergtop report --html` in a real browser."""

import contextlib
import re

import pytest
from harness.browser import Browser
from harness.recordings import make_history
from harness.totals import HOSTILE, History

NOON, ONE, TWO, THREE = (f"2026-03-01T{hour}:00Z" for hour in (12, 13, 14, 15))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with contextlib.closing(Browser(tmp_path_factory.mktemp("browser"))) as started:
        yield started


@pytest.fixture
def history(ergtop, tmp_path):
    return History(make_history(ergtop, tmp_path / "gpus.db", frames=1))


def page(ergtop, history, *args):
    path = history.path.with_name("report.html")
    path.write_text(ergtop.run("report", history.path, "--html", *args).stdout)
    return path.as_uri()


def tags(browser):
    return set(browser("[...document.querySelectorAll('*')].map(e => e.localName)"))


@pytest.mark.parametrize("by", ["user", "job", "container", "command"])
def test_hostile_names_stay_text_even_without_the_pages_policy(ergtop, history, browser, by):
    history.add_hostile(NOON, ONE)
    url = page(ergtop, history, "--by", by)
    browser.send("Page.setBypassCSP", enabled=True)
    browser.open(url, width=390)
    names = browser.texts("#rows tbody th")
    browser.send("Page.setBypassCSP", enabled=False)

    assert len(names) == len(HOSTILE) + 2 and all(name.isprintable() for name in names)
    for name, text in zip(names, HOSTILE, strict=False):
        assert name == text or not text.isprintable() or len(text) > 600
    assert browser.troubles() == [] and browser.requests() == [url]
    assert not tags(browser) & {"script", "img"} and browser.texts("#out, [autofocus]") == []
    assert browser("document.title").endswith(r"on <i>h\x1b[2J")
    assert browser("document.documentElement.scrollWidth") == 390


@pytest.fixture
def afternoon(ergtop, history):
    """60 W for an hour, an hour's gap, and 120 W for an hour."""
    for since, until in ((NOON, ONE), (TWO, THREE)):
        history.watch(since, until)
        history.gpu(since, until)
    history.use(TWO, THREE, user="speech", gpu_mj=60 * 60_000, gpu_ms=60_000, held_ms=0)
    return page(ergtop, history, "--price", "0.30 EUR", "--carbon", 380)


def boxes(browser, selector):
    """Left, right and height, as shares of the first chart."""
    return browser(
        f"""{{const plot = document.querySelector('.plot'), all = plot.getBoundingClientRect();
        [...plot.querySelectorAll('{selector}')].map(e => e.getBoundingClientRect()).map(box => [
            (box.left - all.left) / all.width, (box.right - all.left) / all.width,
            box.height / all.height])}}"""
    )


@pytest.mark.parametrize("width", [320, 1100])
def test_the_chart_is_to_scale_and_leaves_the_gap_empty(browser, afternoon, width):
    browser.open(afternoon, width=width)
    top_wh = float(browser.texts(".plot:not(.low) .y")[-1])
    bars = [box for box in boxes(browser, "g") if box[2] > 0]
    assert [height * top_wh for *_, height in bars] == pytest.approx([5] * 12 + [10] * 12, rel=0.01)
    assert boxes(browser, "rect.gap") == [pytest.approx([1 / 3, 2 / 3, 1], abs=0.01)]
    assert not [box for box in bars if box[1] > 0.34 and box[0] < 0.66]
    assert browser.texts("dd b") == ["180.0", "1.000", "0", "0.0540", "68.40"]
    assert "Gap of 1h00m" in browser.texts(".caveats")[0]
    assert browser("document.documentElement.scrollWidth") == width
    assert browser.troubles() == [] and browser.requests() == [afternoon]


def test_it_follows_a_dark_screen_and_prints_dark_on_white(browser, afternoon):
    def ink(**options):
        browser.open(afternoon, **options)
        return int(re.findall(r"\d+", browser("getComputedStyle(document.body).color"))[1])

    assert ink(dark=True) > 200 and ink() < 60 and ink(dark=True, media="print") < 60
    assert 1 <= len(re.findall(rb"/Type /Page\b", browser.pdf())) <= 2
