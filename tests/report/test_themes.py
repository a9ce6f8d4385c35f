"""The light and the dark theme, against the contrasts that WCAG asks for: 4.5 for text, and 3 for marks."""

import pytest
from PIL import ImageColor
from playwright.sync_api import expect

from mocnn.report.style import PALETTE, SCALE, SERIES
from tests.support.reports import class_names, search_of

each_theme = pytest.mark.parametrize("theme", [0, 1], ids=["light", "dark"])


def luminance(colour):
    shares = (channel / 255 for channel in ImageColor.getrgb(colour))
    red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(*colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


@each_theme
def test_text_is_legible_on_each_of_its_grounds(theme):
    grounds = {
        "ink": ["paper", "wash", "chosen", "warning", "right", "wrong"],
        "quiet": ["paper", "wash", "chosen"],
        "blue": ["paper"],
        "green": ["paper"],
    }
    for text, names in grounds.items():
        for ground in names:
            assert contrast(PALETTE[text][theme], PALETTE[ground][theme]) >= 4.5, (text, ground)


@each_theme
def test_every_mark_of_a_plot_stands_out(theme):
    for colour in (PALETTE["grey"][theme], PALETTE["orange"][theme], *SERIES, *SCALE):
        assert contrast(colour, PALETTE["paper"][theme]) >= 3, colour


def test_the_page_and_its_plots_follow_the_systems_theme(show):
    page = show(search_of(class_names(3))[1])
    for scheme, theme in (("dark", 1), ("light", 0)):
        page.emulate_media(color_scheme=scheme)
        paper, ink = (f"rgb{ImageColor.getrgb(PALETTE[name][theme])}" for name in ("paper", "ink"))
        expect(page.locator("body")).to_have_css("background-color", paper)
        expect(page.locator("#plot-front .main-svg").first).to_have_css("background-color", paper)
        expect(page.locator("#plot-front .xtitle")).to_have_css("fill", ink)
