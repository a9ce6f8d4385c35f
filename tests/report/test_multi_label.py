"""The report of a search whose images have any number of classes."""

import pytest
from playwright.sync_api import expect

from tests.support.reports import class_names, multi_label_search_of


@pytest.fixture
def opened(show):
    def opened(classes=("cat", "dog", "lynx"), screen="desktop", *, pictures=True):
        store, state = multi_label_search_of(list(classes))
        return show(state, screen, pictures_from=store if pictures else None)

    return opened


def test_the_score_is_never_called_an_accuracy(opened):
    text = opened().locator("body").inner_text()
    assert "Best validation mean average precision" in text
    assert "accuracy" not in text.casefold()


def test_images_are_counted_once_however_many_labels_they_have(opened):
    expect(opened().locator("#images")).to_contain_text("400 train, 100 validation, 120 test.")


def test_the_worst_class_comes_first_and_an_untested_one_last(opened):
    rows = opened().locator(".thresholds tbody tr")
    expect(rows.first.locator("> *")).to_have_text(["lynx", "60", "89.9%", "75.0%", "90.0%", "35.0%"])
    expect(rows.last.locator("> *")).to_have_text(["cat", "0", "–", "–", "–", "35.0%"])


@pytest.mark.parametrize(
    ("gallery", "caption"),
    [
        (".misses", "Labelled dog, lynx, but missed dog at 2%"),
        (".false-alarms", "Labelled with no class, but found dog at 97%"),
        ("#suspects", "Labelled dog, lynx, but it puts dog at 2%"),
    ],
)
def test_a_picture_says_which_class_is_in_question(opened, gallery, caption):
    expect(opened().locator(f"{gallery} figcaption").first).to_have_text(f"{caption} IMG_0000.jpg")


def test_long_names_fit_a_phone(opened):
    page = opened(class_names(200), "phone")
    expect(page.locator(".thresholds tbody tr")).to_have_count(200)
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_a_class_name_stays_text(opened):
    page = opened(["cat", "dog", "<img src=x onerror=alert(1)>"])
    expect(page.locator(".thresholds tbody th").first).to_have_text("<img src=x onerror=alert(1)>")


def test_without_pictures_the_classes_stay_and_no_file_is_named(opened):
    page = opened(pictures=False)
    expect(page.locator(".thresholds tbody tr")).to_have_count(3)
    assert "IMG_0000" not in page.content()
