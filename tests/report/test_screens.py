"""One finished search, on a desktop and on a phone, with few classes and with many."""

import re
from itertools import product
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from mocnn.engine import summarise
from tests.support.reports import CAVEAT, class_names, search_of


@pytest.fixture(scope="module", params=product(["desktop", "phone"], [3, 200]), ids=str)
def opened(show, request):
    screen, count = request.param
    classes = class_names(count)
    store, state = search_of(classes)
    page = show(state, screen, pictures_from=store)
    return SimpleNamespace(page=page, screen=screen, classes=classes, front=summarise(state).front)


def right_edge(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"]


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def points(page, name):
    index = page.evaluate("name => frontPlot.data.findIndex(trace => trace.name === name)", name)
    uid = page.evaluate("index => frontPlot._fullData[index].uid", index)
    return page.locator(f"#plot-front .scatterlayer .trace{uid} .point")


def test_what_matters_fits_the_screen(opened):
    page, width = opened.page, opened.page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    cells = page.locator("tr[data-id]").last.locator("td").all()
    expect(cells[0]).to_have_text(f"{opened.front[-1].accuracy:.2%}")
    for each in (*cells, page.locator(".matrix"), page.locator(".classes").first):
        assert right_edge(each) <= width


def test_charts_let_the_page_scroll(opened):
    page = opened.page
    page.locator("#plot-front").evaluate("plot => plot.scrollIntoView()")
    start, box = page.evaluate("scrollY"), page.locator("#plot-front").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + 300
    if opened.screen == "phone":
        finger = page.context.new_cdp_session(page)
        finger.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
        for step in range(50, 250, 50):
            finger.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [{"x": x, "y": y - step}]})
        finger.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
    else:
        page.mouse.move(x, y)
        page.mouse.wheel(0, 200)
    page.wait_for_function("start => scrollY > start + 100", arg=start)


def test_a_candidate_is_chosen_and_copied_by_keyboard(opened):
    page, second = opened.page, opened.front[1]
    page.get_by_role("link", name="The front").focus()
    for key in ("Enter", "Tab", "Tab", "Tab", "Space"):  # to the section, its table, the first row, the second
        page.keyboard.press(key)
    expect(page.locator("tr:has(:checked)")).to_have_attribute("data-id", second.id)
    assert centre(points(page, "Chosen")) == pytest.approx(centre(points(page, "Front").nth(1)), abs=2)

    for key in [*["Tab"] * len(opened.front), "Enter"]:  # past the other rows and the text
        page.keyboard.press(key)
    expect(page.locator("#copy")).to_have_text("Copied")
    expect(page.locator("#copy")).to_be_in_viewport()
    assert page.evaluate("navigator.clipboard.readText()") == (
        f"  models:\n    - {{name: best}}\n    - {{name: {second.id}, candidate: {second.id}}}\n"
    )


@pytest.mark.parametrize("way", ["button", "key", "same row"])
def test_the_panel_can_be_closed(opened, way):
    page = opened.page
    page.reload()
    row = page.locator("tr[data-id] label").first
    row.click()
    expect(page.locator("#choice")).to_be_visible()
    if way == "key":
        page.keyboard.press("Escape")
    else:
        (row if way == "same row" else page.get_by_role("button", name="Close")).click()
    expect(page.locator("#choice")).to_be_hidden()


def test_a_tooltip_leaves_most_of_the_plot_in_sight(opened):
    page, best = opened.page, opened.front[-1]
    points(page, "Front").last.hover(force=True)
    tooltip = page.locator("#plot-front .hovertext")
    shape = str(best.architecture) if opened.screen == "desktop" else ""
    expect(tooltip).to_have_text(re.compile(rf"^{best.id}{re.escape(shape)}{best.accuracy:.2%} at [\d.]+[kM] FLOPs$"))
    box, plot = tooltip.bounding_box(), page.locator("#plot-front").bounding_box()
    assert box["width"] * box["height"] < 0.1 * plot["width"] * plot["height"]


def test_a_point_marks_its_row_and_a_model_its_point(opened):
    page, best = opened.page, opened.front[-1]
    page.reload()  # a tap during the scrolling that an earlier test began would only stop it
    point, row = points(page, "Front").last, page.locator(f"tr[data-id={best.id}]")
    page.locator("#plot-front").evaluate("plot => plot.scrollIntoView()")
    press = point.tap if opened.screen == "phone" else point.click
    press(force=True)
    expect(row.locator("input")).to_be_checked()
    page.mouse.move(0, 0)
    expect(row).to_have_css("background-color", "rgb(226, 237, 252)")
    expect(row.locator(".tag.model")).to_have_text("best")
    expect(page.locator("#plot-front .annotation")).to_have_text("best")
    assert centre(points(page, "Models")) == pytest.approx(centre(point), abs=4)


def test_plots_and_terms_are_explained(opened):
    page, block = opened.page, opened.front[0].architecture.blocks[0]
    expect(page.locator("#plot-front .legendtext")).to_have_text(["Candidates", "Front", "Shortlist", "Models"])
    expect(page.locator("#plot-cost .legendtext")).to_have_text(["Candidates", "Median"])
    expect(page.locator("#plot-curves .legendtext")).to_have_text(["Candidates", "Cheapest", "Most accurate"])
    key = page.locator("#key")
    expect(key).to_contain_text(f"{block} is a block with layers {block.layers}, growthRate {block.growth_rate}.")
    expect(key).to_contain_text("at most one in each step of 1% in accuracy and of 50M FLOPs")
    expect(page.locator("#course")).to_contain_text("The front's score, or hypervolume, is the best accuracy")


def test_a_small_class_that_fails_stands_out(opened):
    page, (first, second, *_, last) = opened.page, opened.classes
    pairs = page.locator(".pairs li")
    expect(pairs.nth(0)).to_have_text(f"{last} was taken for {first} in 4 of 5 images (80%).")
    expect(pairs.nth(1)).to_have_text(f"{first} was taken for {second} in 30 of 1,000 images (3%).")
    expect(page.locator(".classes tbody tr").first.locator("> *")).to_have_text([last, "5", "20.00%", "50.00%"])

    def lightness(title):
        colour = page.get_by_title(title, exact=True).evaluate("cell => getComputedStyle(cell).backgroundColor")
        return sum(map(float, re.findall(r"[\d.]+", colour)))

    assert lightness("4 of 5") < 0.8 * lightness("30 of 1000")


def test_no_class_is_dropped_in_silence(opened):
    page, count = opened.page, len(opened.classes)
    expect(page.locator(".classes tbody tr")).to_have_count(count)
    expect(page.locator(".matrix tbody tr")).to_have_count(min(count, 8))
    expect(page.get_by_text("the 8 classes of the most confused pairs, out of 200")).to_have_count(
        1 if count == 200 else 0
    )
    names = page.locator(".matrix tbody span, .matrix-key li").filter(visible=True)
    expect(names.last).to_have_text(opened.classes[-1])


def test_pictures_have_their_file_names(opened):
    page, (first, *_, last) = opened.page, opened.classes
    for selector, split, verb in ((".mistakes", "test", "taken for"), ("#suspects", "train", "may be")):
        gallery, caption = page.locator(selector), f"Labelled {last}, {verb} {first} at 99% {split}/{last}/IMG_0000.jpg"
        expect(gallery.locator("figcaption").first).to_have_text(caption)
        gallery.locator("summary").press("Enter")
        expect(gallery.locator("img").filter(visible=True)).to_have_count(24)
        expect(gallery.locator("img").last).to_have_js_property("naturalWidth", 96)


def test_the_cards_figures(opened):
    for text in (
        CAVEAT,
        "tiny_net.in1k, whose licence is apache-2.0",
        "0123456789abcdef" * 4,
        "Test accuracy 87.00%; 2.0 MB, which is 3.0 times smaller.",
        "2.10%, the mean gap",
        "It was 8.40% before a temperature of 1.50 was fitted on 200 held-out images.",
    ):
        expect(opened.page.locator("#model-best")).to_contain_text(text)
