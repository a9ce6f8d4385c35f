import re

import pytest
import yaml
from playwright.sync_api import expect

from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause
from mocnn.documents.exchange import Findings, SiteRound
from mocnn.documents.int8 import Int8
from mocnn.documents.survey import Measurement
from mocnn.engine import summarise
from mocnn.local.manifest import load_manifest
from mocnn.report import search
from tests.support.reports import class_names, federation_of, search_of
from tests.support.specs import DIGITS, manifest
from tests.support.world import DATASET, Federation, World, outcome

MARKUP = ["<b>bold</b> &amp; %{z}", "</script><img src=x onerror=alert(1)>"]


def figure(page, name):
    return page.locator(f"header dt:text-is('{name}') + dd")


def copied(page):
    return yaml.safe_load(page.text_content("#entry"))["models"]


def test_a_finished_search(show):
    dataset = DATASET.model_copy(update={"classes": MARKUP, "skipped": 1, "skipped_files": ["<i>a.png</i>: damaged"]})
    world = World(dataset=dataset, models=[{"name": "best"}], search={"generations": 5})
    world.begin()
    world.end(world.running[0], Cause(reason="OutOfMemory", message="<u>too much</u>"))
    status = world.finish()
    page = show(world.state)

    expect(page.locator(".js-plotly-plot")).to_have_count(6)
    expect(page.locator("#plot-front .scatterlayer .trace").first.locator(".point")).to_have_count(status.trained)
    expect(page.locator(".matrix tbody span")).to_have_text(MARKUP)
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
    _, entry = copied(page)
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
    assert page.locator("#plot-front .xtick").count() >= 3
    expect(page.locator(".warning").first).to_contain_text("No network beats always answering the most common class")


def test_a_search_by_latency(show):
    world = World(search={"cost": "latency"}, models=[{"name": "best"}])
    world.finish()
    page = show(world.state)
    expect(page.locator("#plot-front")).to_contain_text("Predicted milliseconds")
    expect(page.locator("#plot-latency .point")).to_have_count(2)
    for text in ("median error is 4.00%", "By FLOPs alone they would be 20.00%", "Measured latency 0.45 ms"):
        expect(page.locator("body")).to_contain_text(text)


def test_progress_counts_trainings_and_names_those_that_run(show):
    world = World(search={"algorithm": "random", "population": 4, "generations": 2}, parallelism=2)
    world.outcome = lambda task: outcome(task).model_copy(update={"train_seconds": 234} if task.kind == "train" else {})
    world.begin()
    for _ in range(5):
        world.step(120)
        world.complete(world.running[0])
        world.step()
        status = world.step()
    page = show(world.state, "phone", now=world.now)

    expect(figure(page, "Trainings done")).to_have_text("5 of 8")
    expect(figure(page, "Time spent")).to_have_text("10 min")
    expect(figure(page, "Expected end")).to_have_text(re.compile(r"in [3-6] min.* 2030-01-01 00:1[3-6] UTC"))
    assert status.running == 2
    older, newer = (each.id for each in world.state.candidates if each.current)
    expect(page.locator("#activities li")).to_contain_text([f"{older} has been running for 2 min", newer])


def test_a_budget_is_given_as_the_reason(show):
    world = World(maxGpuHours=0.1)
    assert world.finish().phase == "Succeeded"
    expect(show(world.state).locator("#reason")).to_contain_text("GpuHoursSpent: The search reached maxGpuHours.")


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_named_variables_a_balanced_metric_and_close_costs(show, screen):
    variables = {"width": {"min": 101, "max": 104}, "<i>kind</i>": {"values": [*MARKUP, "plain"]}}
    space = {"blocks": None, "family": "custom", "model": "<u>nets</u>.py:build", "variables": variables}
    store, state = search_of([*MARKUP, "c"], space=space, search={"algorithm": "random", "metric": "balancedAccuracy"})
    for candidate in state.candidates:
        candidate.result.accuracy = 0.6 + 0.1 * candidate.point[0] + 0.01 * candidate.point[1]
    best = summarise(state).front[-1]
    next(each for each in state.candidates if each.id == best.id).image = "trainer:2"
    card = state.ready_models()["best"].card
    card.asset = state.shape(card.architecture).asset
    card.int8 = Int8(failure=Cause(reason="Int8Inaccurate", message="It lost 4 points."))
    page = show(state, screen, pictures_from=store)

    expect(page.locator("img:not([src^='data:']), b, i, u")).to_have_count(0)
    row = page.locator(f"tr[data-id={best.id}]")
    expect(row.locator("small")).to_have_text("<i>kind</i>=plain width=104")
    expect(row.locator("td").last).to_have_text("trainer:2")
    expect(page.locator("#plot-variables .ytick").last).to_contain_text("<i>kind</i>: plain")
    expect(page.locator("#best-choice")).to_have_text(
        f"<i>kind</i> mattered most: plain was best, about 20.0 points of balanced accuracy above {MARKUP[0]}."
    )
    expect(page.locator("#model-best")).to_contain_text("<u>nets</u>.py:build")
    expect(page.locator("#model-best")).to_contain_text("It has no int8 file. Int8Inaccurate: It lost 4 points.")
    expect(page.locator("body")).not_to_contain_text(re.compile("validation accuracy", re.I), use_inner_text=True)
    expect(page.locator("#plot-front .ytitle")).to_have_text("Validation balanced accuracy")
    assert len(set(page.locator("#plot-front .xtick").all_text_contents())) >= 3
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]

    row.click()
    world = World(space=space, search=state.spec.search.plain(), models=copied(page))
    assert world.finish().models[-1].architecture == best.architecture


@pytest.mark.parametrize(
    "typed",
    ["", "models:\n- {name: small, pick: knee, maxFlops: 5M, int8: true}\n- {name: 'no', maxBytes: 300K}"],
    ids=["no models", "models"],
)
def test_two_chosen_networks_join_the_present_models_when_pasted(show, tmp_path, typed):
    path, rest = tmp_path / "search.yaml", DIGITS + "space: {family: densenet}\n"
    path.write_text(manifest(rest + typed))
    present = load_manifest(path).spec.models
    world = World(models=present, search={"generations": 3})
    chosen = [member.id for member in world.finish().front[:2]]
    page = show(world.state)
    for each in chosen:
        page.get_by_label(each).check()

    path.write_text(manifest(rest) + page.text_content("#entry"))
    assert load_manifest(path).spec.models == [*present, *(ModelRequest(name=each, candidate=each) for each in chosen)]


def test_choosing_more_models_than_a_search_may_have_is_warned_of(show):
    _, state = search_of(class_names(3), models=[{"name": f"m{number}"} for number in range(15)])
    page = show(state)
    page.locator("tr[data-id]").nth(0).click()
    expect(page.locator("#too-many")).to_be_hidden()
    page.locator("tr[data-id]").nth(1).click()
    expect(page.locator("#too-many")).to_have_text("A search can have at most 16 models, so remove some.")
    expect(page.locator("#too-many")).to_be_visible()


def test_a_pretrained_search_keeps_its_default_models_when_the_entry_is_pasted(show, tmp_path, monkeypatch):
    def measured(architecture):
        flops = architecture.variables["resolution"] ** 2 * (8 - architecture.variables["droppedStages"])
        return Measurement(architecture=architecture, flops=flops, parameters=100)

    monkeypatch.setattr("tests.support.world.measured", measured)
    world = World(space={"blocks": None, "family": "pretrained"}, search={"algorithm": "random", "generations": 1})
    chosen = world.finish().front[0]
    page = show(world.state, "phone")
    expect(page.locator("#key")).to_contain_text("droppedStages is how many of the backbone's last stages are left out")
    row = page.locator(f"tr[data-id={chosen.id}]")
    expect(row.locator("td").first).to_have_text(f"{chosen.accuracy:.2%}")
    row.tap()
    expect(row.locator("td").first).to_be_in_viewport(ratio=1)

    path = tmp_path / "search.yaml"
    path.write_text(manifest(DIGITS + "space: {family: pretrained}") + page.text_content("#entry"))
    world.spec.models = load_manifest(path).spec.models
    models = world.finish().models
    assert [each.name for each in models] == ["best", "knee", chosen.id]
    assert models[-1].architecture == chosen.architecture


def test_a_training_that_validated_once_is_drawn_at_its_last_epoch():
    _, state = search_of(class_names(3), search={"generations": 1})
    for candidate in state.candidates:
        candidate.result.losses, candidate.result.accuracies = [3, 2, 1], [0.9]
    assert {(trace.x0, trace.mode) for trace in search.page(state).plots["curves"].data} == {(3, "markers")}


def test_a_model_that_two_picks_came_to_is_shown_once(show):
    store, state = search_of(class_names(3), models=[{"name": "best"}, {"name": "twin"}, {"name": "no", "maxFlops": 1}])
    page = show(state, pictures_from=store)
    expect(page.locator("#model-twin p")).to_have_text("It is the same network as model best.")
    expect(page.locator("#model-no")).to_contain_text("No network is within the pick's limits")
    expect(page.locator("img")).to_have_count(48)


def test_a_federation_before_its_first_round(show):
    world = Federation()
    world.step()
    expect(show(world.state).locator("body")).to_contain_text("No round is done yet")


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_federation(show, screen):
    state = federation_of(30, reward=lambda rate: rate)
    state.history.rounds[-1].sites["site-2"] = SiteRound(rejection=MARKUP[1])
    state.history.rounds[4].undone = True
    state.history.findings = {"site-1": Findings(skipped=3, notes=1)}
    page = show(state, screen)
    expect(page.locator(".js-plotly-plot")).to_have_count(8)
    expect(page.locator("#plot-metric .legendtext")).to_have_text(["site-1", "site-2", "all"])
    expect(page.locator("#plot-parallel .axis-title")).to_have_count(7)
    expect(page.locator("#plot-importance .bars .point")).to_have_count(5)
    expect(page.locator("body")).to_contain_text(MARKUP[1])
    expect(page.locator("#sites")).to_contain_text("Every figure is of round 2")
    expect(page.locator(".note")).to_contain_text(["site-1 skipped 3 files and has 1 note", "as it was: 5."])
    expect(page.locator("#sites td")).to_have_text(["88.00%", "–", "25.00%", "92.00%", "–", "75.00%"])
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_a_fit_that_explains_nothing_is_not_drawn(show):
    page = show(federation_of(30, reward=lambda rate: rate * 1e9 % 1))
    expect(page.locator("#plot-importance")).to_have_count(0)
    expect(page.locator("body")).to_contain_text("the hyperparameters do not predict their rewards")
