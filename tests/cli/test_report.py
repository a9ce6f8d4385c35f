import numpy as np
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause
from mocnn.documents.exchange import History, SiteRound
from mocnn.report import render
from mocnn.report.federation import importance
from mocnn.report.search import variable_effects
from mocnn.store import keys
from tests.support.federation import simulate
from tests.support.servers import program
from tests.support.world import DATASET, Federation, World

MARKUP = ["<b>bold</b> &amp; %{z}", "</script><img src=x onerror=alert(1)>"]


@pytest.fixture
def show(tmp_path):
    """Opens a report in Chromium, offline. Any request, dialog or script error fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, trouble = browser.new_page(offline=True), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:", "blob:")) or trouble.append(request.url),
        )

        def show(state):
            (tmp_path / "report.html").write_text(render(state))
            page.goto((tmp_path / "report.html").as_uri())
            return page

        yield show
        assert trouble == []


def test_a_finished_search(show):
    dataset = DATASET.model_copy(update={"classes": MARKUP, "skipped": 1, "skipped_files": ["<i>a.png</i>: damaged"]})
    world = World(dataset=dataset, models=[{"name": "best"}], search={"generations": 5})
    world.begin()
    world.end(world.running[0], Cause(reason="OutOfMemory", message="<u>too much</u>"))
    status = world.finish()
    page = show(world.state)

    expect(page.locator(".js-plotly-plot")).to_have_count(7)
    expect(page.locator("#plot-front .scatterlayer .trace").first.locator(".point")).to_have_count(status.trained)
    expect(page.locator("#plot-confusion-best .xtick")).to_have_text(MARKUP)
    for text in (
        *MARKUP,
        "<i>a.png</i>: damaged",
        "<u>too much</u>",
        "Test accuracy 87.50%",
        "75.00%",
        f"{status.gpu_hours:.2f}",
    ):
        expect(page.locator("body")).to_contain_text(text)
    expect(page.locator("img, b, i, u")).to_have_count(0)

    best = status.front[-1]
    point = page.locator("#plot-front .scatterlayer .trace").nth(1).locator(".point").last
    point.hover(force=True)
    expect(page.locator("#plot-front .hovertext")).to_contain_text(str(best.architecture))
    point.click(force=True)
    expect(page.locator("#entry")).to_contain_text(best.id)
    (entry,) = yaml.safe_load(page.locator("#entry").text_content())["models"]
    assert ModelRequest(**entry).candidate == best.id


def test_a_search_under_way(show):
    world = World(
        dataset=DATASET.model_copy(update={"counts": DATASET.counts | {"validation": [999, 1]}}),
        models=[{"name": "best"}],
    )
    world.step()
    expect(show(world.state).locator("body")).to_contain_text("No candidate has a result yet")
    world.begin()
    world.complete(world.running[0])
    world.step()
    page = show(world.state)
    expect(page.locator(".js-plotly-plot")).to_have_count(5)
    expect(page.locator(".warning")).to_contain_text("No network beats always answering the most common class")


def test_a_search_by_latency(show):
    world = World(search={"cost": "latency"}, models=[{"name": "best"}])
    world.finish()
    page = show(world.state)
    expect(page.locator("#plot-front")).to_contain_text("Predicted milliseconds")
    expect(page.locator("#plot-latency .point")).to_have_count(2)
    for text in ("median error is 4.00%", "By FLOPs alone they would be 20.00%", "Measured latency 1.25 ms"):
        expect(page.locator("body")).to_contain_text(text)


def test_a_federation(show):
    world = Federation()
    world.step()
    expect(show(world.state).locator("body")).to_contain_text("No round is done yet")
    with simulate(local={"epochs": 0.5}) as server:
        for _ in range(6):
            server.play_round()
    server.record.rounds[-1].sites["site-2"] = SiteRound(rejection=MARKUP[1])
    world.store.save(keys.history("uid"), History(terms=server.terms, rounds=server.record.rounds))
    world.step()
    page = show(world.state)
    expect(page.locator(".js-plotly-plot")).to_have_count(8)
    expect(page.locator("#plot-metric .legendtext")).to_have_text(["site-1", "site-2", "all"])
    expect(page.locator("#plot-parallel .axis-title")).to_have_count(7)
    expect(page.locator("#plot-importance .bars .point")).to_have_count(5)
    expect(page.locator("body")).to_contain_text(MARKUP[1])


def test_importance_finds_what_the_reward_depends_on():
    matters, idle = np.random.default_rng(0).random((2, 60)).tolist()
    shares = importance({"matters": matters, "idle": idle, "fixed": [1] * 60}, [(each - 0.5) ** 2 for each in matters])
    assert shares == pytest.approx({"matters": 1, "idle": 0}, abs=0.05)


def test_variable_effects_recover_a_known_plane():
    points = [(a, 5, b) for a in range(5) for b in (0, 10, 20)]
    effects, explained = variable_effects(points, [0.5 + 0.05 * a - 0.001 * b for a, _, b in points])
    assert effects == pytest.approx({0: 0.2, 2: -0.02})
    assert explained == pytest.approx(1)
