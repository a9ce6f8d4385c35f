import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from mocnn.api.network import Architecture
from mocnn.datasets.held_out import stratified_rows
from mocnn.store import keys
from mocnn_trainer.families.base import Blueprint, Classifier
from mocnn_trainer.recipes import fast
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.device import fastest_precision
from mocnn_trainer.training.muon import Muon, orthogonalised, split_parameters
from mocnn_trainer.training.run import Run
from tests.support.tasks import (
    SMALL,
    context_for,
    interrupted,
    perform,
    planner,
    train_task,
)
from tests.support.world import DATASET


@pytest.mark.parametrize(("images", "epochs"), [(2, 300), (1250, 20), (5000, 10), (10**6, 8)])
def test_the_length_follows_the_datasets_size_within_max_epochs(images, epochs):
    dataset = DATASET.model_copy(update={"counts": DATASET.counts | {"train": [images // 2] * 2}})
    assert planner(dataset, space={"family": "densenet"}).candidate(SMALL).epochs == epochs


def test_a_final_model_trains_on_all_but_a_stratified_slice_of_validation(digits):
    store, dataset = digits
    task = train_task(dataset, held_out=0.5)
    run = Run(task, context_for(task, store))
    images, held_out = run.images, run.held_out_rows - sum(dataset.counts["train"])
    training, validation = (
        np.load(store.root / keys.images(dataset.digest, split)) for split in ("train", "validation")
    )
    served = torch.cat([inputs for inputs, _ in images.in_order(100)]).mul(255).round().permute(0, 2, 3, 1)
    assert np.array_equal(served, np.concatenate([training, np.delete(validation, held_out, axis=0)]))
    held_labels = np.load(store.root / keys.labels(dataset.digest, "validation"))[held_out]
    assert np.bincount(held_labels) == pytest.approx(np.divide(dataset.counts["validation"], 2), abs=2)
    assert (images.labels.bincount().numpy() + np.bincount(held_labels)).tolist() == np.add(
        dataset.counts["train"], dataset.counts["validation"]
    ).tolist()


def test_a_fast_candidate_learns_and_scores_its_last_weights(digits, device, caplog):
    store, dataset = digits
    task = train_task(dataset, epochs=4)
    with caplog.at_level("INFO", "mocnn_trainer"):
        result = perform(task, store, device)
    assert result.accuracy == result.accuracies[-1] > 0.9
    assert len(result.accuracies) == len(result.losses) == 4
    assert [line[:12] for line in caplog.messages if line.startswith("epoch")] == [
        f"epoch {n} of 4" for n in (1, 2, 3, 4)
    ]


@pytest.mark.parametrize("every", [20, 34], ids=["while training", "while validating"])
def test_an_interrupted_fast_candidate_ends_exactly_as_an_uninterrupted_one(digits, monkeypatch, every):
    monkeypatch.setattr(fast, "_STRENGTH_EPOCHS", (0, 6))  # or so short a training would shift and erase nothing
    store, dataset = digits
    task = train_task(dataset, epochs=3, augmentation="cropFlipErase", seed=every)
    whole = perform(task, store)
    pieced, stops = interrupted(task, store, every)
    assert stops >= 2
    assert pieced.losses == whole.losses
    assert pieced.accuracies == whole.accuracies


@pytest.mark.parametrize(("epochs", "strength"), [(1, 0), (5, 0), (12, 0.2), (40, 1), (300, 1)])
def test_a_longer_training_shifts_and_erases_more_images(digits, monkeypatch, epochs, strength):
    store, dataset = digits
    shuffled, strengths = Images.shuffled, []

    def recorded(*arguments, **options):
        strengths.append(options["strength"])
        return shuffled(*arguments, **options)

    monkeypatch.setattr(Images, "shuffled", recorded)
    task = train_task(dataset, epochs=epochs, deadline=1, augmentation="cropErase")
    perform(task, store)
    assert strengths[:1] == [pytest.approx(strength)]


def timed(digits, monkeypatch, task):
    """Each step takes a second. Returns the network, and the share of the schedule at each step."""
    clock, shares, schedule = SimpleNamespace(now=0), [], fast.schedule
    for module in ("epochs", "run"):
        monkeypatch.setattr(f"mocnn_trainer.training.{module}.time", SimpleNamespace(monotonic=lambda: clock.now))

    def takes_a_second(share):
        clock.now += 1
        shares.append(share)
        return schedule(share)

    monkeypatch.setattr(fast, "schedule", takes_a_second)
    return perform(task, digits[0]), shares


def test_a_deadline_leaves_a_training_that_is_in_time_as_it_was_planned(digits, monkeypatch):
    network, shares = timed(digits, monkeypatch, train_task(digits[1], epochs=2, deadline=41))
    assert shares == pytest.approx(np.arange(40) / 40)
    assert network.shortfall is None


def test_a_training_that_is_behind_hurries_through_its_schedule_and_says_so(digits, monkeypatch):
    network, shares = timed(digits, monkeypatch, train_task(digits[1], epochs=100, deadline=30))
    assert shares[-1] > 0.9
    assert "after 30 of its 2,000 steps" in network.shortfall


def test_a_training_that_its_deadline_ended_serves_no_task_with_more_time(digits, monkeypatch):
    store, dataset = digits
    network, _ = timed(digits, monkeypatch, train_task(dataset, epochs=100, deadline=30))
    accepted = [
        train_task(dataset, epochs=100, deadline=each).accepts(network, None, store) for each in (20, 30, 60, None)
    ]
    assert accepted == [True, True, False, False]


def test_a_plan_may_end_within_an_epoch(digits):
    store, dataset = digits
    assert perform(train_task(dataset, epochs=1.25), store).lineage[-1].steps == 25


@pytest.fixture(scope="module")
def parent(digits):
    return perform(train_task(digits[1], epochs=4), digits[0])


def test_a_continued_training_starts_from_its_parents_weights(digits, parent):
    store, dataset = digits
    child = perform(train_task(dataset, parent=parent, held_out=0.5, learning_rate=1e-6), store)
    assert child.losses[0] < parent.losses[-1] < parent.losses[0] / 2


def test_a_parent_is_scored_on_just_the_images_that_its_child_holds_out(digits, parent):
    store, dataset = digits
    task = train_task(dataset, parent=parent, held_out=0.5)
    run = Run(task, context_for(task, store))
    assert run.parent_accuracy == run.score(run.predict(run.model)) != parent.accuracy


@given(st.lists(st.integers(0, 9), min_size=1, max_size=300), st.floats(0, 1), st.floats(0, 1), st.integers(0, 99))
def test_a_smaller_share_of_held_out_rows_lies_within_a_larger_one(labels, one, other, seed):
    smaller, larger = (stratified_rows(np.array(labels), share, seed) for share in sorted((one, other)))
    assert set(smaller) <= set(larger)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches, self.position = nn.Conv2d(3, 32, 4, 4), nn.Embedding(4, 32)
        self.layer = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True, norm_first=True)
        self.head, self.unused = nn.Linear(32, 10), nn.Linear(3, 3)
        nn.init.zeros_(self.layer.linear2.weight)
        self.layer.norm1.requires_grad_(False)

    def forward(self, images):
        return self.head(self.layer(self.patches(images).flatten(2).mT + self.position.weight).mean(1))


def test_muon_takes_hidden_matrices_only():
    model = Transformer()
    hidden, others = split_parameters(model, classes=10)
    names = {parameter: name for name, parameter in model.named_parameters()}
    attention = {"layer.self_attn.in_proj_weight", "layer.self_attn.out_proj.weight"}
    assert set(map(names.get, hidden)) == {"patches.weight", "layer.linear1.weight", "unused.weight", *attention}
    assert len(hidden) + len(others) == len(names) - 2


@pytest.mark.parametrize(
    "build", [Transformer, lambda: nn.Sequential(nn.Flatten(), nn.Linear(192, 10))], ids=["transformer", "linear"]
)
def test_the_recipe_suits_a_users_own_network(digits, monkeypatch, build):
    store, dataset = digits
    monkeypatch.setattr(Blueprint, "build", lambda _: build())
    task = train_task(dataset, epochs=6)
    assert perform(task, store).accuracy > 0.9


@pytest.mark.parametrize("shape", [(8, 4, 3, 3), (64, 8, 1, 1), (16, 16)])
def test_muon_keeps_a_weights_norm_and_steps_by_a_share_of_it(shape):
    torch.manual_seed(0)
    weight = nn.Parameter(7 * torch.randn(shape))
    before, weight.grad = weight.detach().clone(), 1e-4 * torch.randn(shape)
    Muon([weight], lr=0.01, momentum=0.9).step()
    step = weight.detach() - before
    assert (weight.norm() / before.norm()).item() == pytest.approx(1)
    assert (step.norm() / before.norm()).item() == pytest.approx(0.01, rel=0.05)
    assert (step * weight.grad).sum() < 0


def test_muon_steps_weights_together_as_it_would_each_alone():
    torch.manual_seed(0)
    together = [nn.Parameter(torch.randn(shape)) for shape in ((32, 40, 1, 1), (32, 56, 1, 1), (32, 7, 3, 3), (8, 9))]
    alone = copy.deepcopy(together)
    optimizers = [Muon(weights, lr=0.05, momentum=0.7) for weights in (together, *([each] for each in alone))]
    for _ in range(3):
        for weight, twin in zip(together, alone, strict=True):
            weight.grad = twin.grad = torch.randn_like(weight)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(together, alone)


def test_orthogonalising_evens_out_singular_values():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(20, 6), full_matrices=False)
    evened = left.T @ orthogonalised((left * torch.tensor([20, 10, 5, 3, 2, 1]) @ right)[None])[0] @ right.T
    assert evened == pytest.approx(evened.diag().diag(), abs=1e-4)
    assert 0.6 < evened.diag().min() < evened.diag().max() < 1.25


@pytest.mark.parametrize(
    ("family", "block", "gains"),
    [
        ("resnet", {"width": 64}, True),
        ("resnet", {"width": 8}, False),
        ("mobilenet", {"width": 240, "expansion": 6, "kernelSize": 3}, False),
        ("densenet", {"growthRate": 32}, False),
    ],
)
def test_bfloat16_is_for_dense_convolutions_on_cpus_that_have_it(monkeypatch, family, block, gains):
    model = Classifier(Blueprint(family, Architecture(blocks=[{"layers": 1} | block]), 8, 10))
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    assert fastest_precision(model, 8) == (torch.bfloat16 if gains else None)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    assert fastest_precision(model, 8) is None


@pytest.mark.parametrize(("side", "precision"), [(4, None), (8, torch.bfloat16)])
def test_bfloat16_is_not_for_a_network_that_halves_a_single_pixel(monkeypatch, side, precision):
    model = Classifier(Blueprint("resnet", Architecture(blocks=[{"layers": 1, "width": 64}] * 4), side, 10))
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    assert fastest_precision(model, side) == precision
