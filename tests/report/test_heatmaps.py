from playwright.sync_api import expect

from mocnn.documents.cards import PICTURES
from mocnn.documents.pictures import Pictures
from tests.support.reports import class_names, search_of, thumbnail


def page_with_heat_maps(show):
    store, state = search_of(class_names(3))
    key = state.ready_models()["best"].file(PICTURES)
    pictures = store.load(key, Pictures)
    for each in pictures.mistakes:
        each.heatmap = thumbnail(0)
    store.save(key, pictures)
    return show(state, pictures_from=store)


def test_a_heat_map_lies_over_its_mistake(show):
    heatmap, photo = page_with_heat_maps(show).locator(".mistakes figure").first.locator("img").all()
    assert heatmap.bounding_box() == photo.bounding_box()


def test_the_heat_maps_can_be_switched_off(show):
    page = page_with_heat_maps(show)
    expect(page.locator(".heatmap").filter(visible=True)).to_have_count(12)
    page.get_by_label("Heat maps").uncheck()
    expect(page.locator(".heatmap").filter(visible=True)).to_have_count(0)
