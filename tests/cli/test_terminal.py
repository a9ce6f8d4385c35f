"""The words and figures that a terminal shows."""

import shlex
from pathlib import Path

import pytest

from mocnn.cli.run import next_steps
from mocnn.documents.footprint import Footprint, Shipped
from mocnn.library.progress import Progress, activity
from mocnn.library.views.front import format_front
from mocnn.library.views.models import describe_model
from mocnn.library.views.words import percent, span, validation_interval
from mocnn.local.run import Run
from mocnn.scores.accuracy import wilson
from tests.support.tasks import train_task
from tests.support.world import DATASET, World

QUICK = {"name": "quick", "maxLatency": "900ms", "int8": True}
SPACES = {
    "densenet": {},
    "mobilenet": {"family": "mobilenet", "blocks": None},
    "resnet": {"family": "resnet", "blocks": None},
    "pretrained": {"family": "pretrained", "blocks": None},
    "custom": {
        "family": "custom",
        "model": "nets:build",
        "blocks": None,
        "variables": {"width": {"values": [8, 16]}, "activation": {"values": ["[bold]" + "long" * 20]}},
    },
}


def finished(**changes):
    world = World(dataset=DATASET.model_copy(update={"image_size": 64}), **changes)
    world.finish()
    return world


@pytest.mark.parametrize("family", SPACES)
def test_the_front_fits_100_columns_with_its_latencies_and_whole_ids(family):
    state = finished(space=SPACES[family], models=[QUICK]).state
    for candidate in state.candidates:
        footprint = Footprint(latency=0.0123, size=123_000_000, memory=1)
        candidate.shipped, candidate.result.flops = Shipped(float32=footprint, int8=footprint), 1_230_000
    best = max(state.candidates, key=lambda each: each.result.accuracy)
    table = format_front(state)
    assert "in int8" in table
    assert best.id in table.partition("\n\n")[0]
    assert max(map(len, table.splitlines())) <= 100


@pytest.mark.parametrize(
    ("share", "images", "shown"),
    [(1, 12, "100%"), (11 / 12, 12, "92%"), (351 / 372, 372, "94.4%"), (0.9999, 10_000, "99.9%")],
)
def test_an_accuracy_has_the_digits_that_its_images_bear(share, images, shown):
    assert percent(share, images) == shown


@pytest.mark.parametrize(("share", "images", "shown"), [(1, 12, "75-100%"), (0.95, 10_000, "94.5-95.5%")])
def test_an_interval_is_rounded_outwards(share, images, shown):
    assert span(*wilson(share, images)) == shown


def test_the_shots_of_one_scene_count_once_in_the_fronts_interval():
    bursts = DATASET.model_copy(update={"scenes": {"train": 20, "validation": 5, "test": 2}})
    assert validation_interval(0.9, bursts, "accuracy") == wilson(0.9, 5)


def test_a_models_accuracy_comes_with_its_images_and_interval():
    model = finished(models=[{"name": "best"}]).state.ready_models()["best"]
    assert next(describe_model("best", model)) == "Model best: 88% accuracy on 8 test images (95% interval 50-98%)."


def test_a_status_line_takes_only_the_count_from_a_log():
    log = "epoch 2 of 8: loss 1.9\nepoch 3 of 8: loss 1.8\nINFO: folding\nthe cores are busy, so using 1 of 2 threads\n"
    assert activity(train_task(DATASET), log).partition("(")[2] == "epoch 3 of 8)"


def test_a_notebook_gets_one_plain_line_for_a_step(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter does
    world = World()
    world.step()
    with Progress() as progress:
        for _ in range(10):
            progress.show(world.state, [(world.tasks["prepare-1"].task, "")])
    assert capsys.readouterr().err == "Getting ready. Now reading the images.\n"


@pytest.mark.parametrize(("output", "typed"), [("Jo's $HOME runs", "Jo's $HOME runs"), ("-out", "./-out")])
def test_the_last_line_can_be_pasted_to_fetch_the_model_that_was_added(output, typed):
    world = finished(models=[{"name": "best"}, {"name": "phone", "pick": "cheapest"}])
    *_, last = next_steps(Run(world.store, world.state, world.state, added=["phone"]), Path(output))
    assert shlex.split(last) == ["mocnn", "fetch", typed, "phone"]
