from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from mocnn.api.network import Architecture
from mocnn.api.training import FinalTraining, Training, default_epochs
from mocnn.store import keys
from mocnn_trainer.families.base import Blueprint, Classifier
from mocnn_trainer.recipes import fast, final_images, recipe_for
from mocnn_trainer.tasks.candidate import train_candidate
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.device import fastest_precision
from mocnn_trainer.training.muon import Muon, orthogonalised, split_parameters
from tests.support.tasks import context_for
from tests.training.test_training import interrupted, task_for


def test_the_length_follows_the_datasets_size_within_max_epochs():
    assert [default_epochs(images) for images in (2, 1250, 5000, 10**6)] == [300, 20, 10, 8]
    assert (default_epochs(1250, 2), default_epochs(1250, 2, final=True)) == (2, 6)


def test_a_final_model_trains_on_all_but_a_stratified_slice_of_validation(digits):
    store, dataset = digits
    task = task_for(dataset, FinalTraining(recipe="fast"))
    images, held_out = final_images(task, dataset, context_for(task, store))
    training, validation = (
        np.load(store.root / keys.images(dataset.digest, split)) for split in ("train", "validation")
    )
    served = torch.cat([inputs for inputs, _ in images.in_order(100)]).mul(255).round().permute(0, 2, 3, 1)
    assert np.array_equal(served, np.concatenate([training, np.delete(validation, held_out, axis=0)]))
    held_labels = np.load(store.root / keys.labels(dataset.digest, "validation"))[held_out]
    assert np.bincount(held_labels).tolist() == [count // 2 for count in dataset.counts["validation"]]
    assert (images.labels.bincount().numpy() + np.bincount(held_labels)).tolist() == np.add(
        dataset.counts["train"], dataset.counts["validation"]
    ).tolist()


def test_a_fast_candidate_learns_and_scores_its_last_weights(digits, device, caplog):
    store, dataset = digits
    task = task_for(dataset, Training(), epochs=4)
    with caplog.at_level("INFO", "mocnn_trainer"):
        result = train_candidate(task, context_for(task, store, device))
    assert result.accuracy == result.accuracies[-1] > 0.9
    assert len(result.accuracies) == len(result.losses) == 4
    assert [line[:12] for line in caplog.messages if line.startswith("epoch")] == [
        f"epoch {n} of 4" for n in (1, 2, 3, 4)
    ]


@pytest.mark.parametrize("every", [13, 24], ids=["while training", "while validating"])
def test_an_interrupted_fast_candidate_ends_exactly_as_an_uninterrupted_one(digits, monkeypatch, every):
    monkeypatch.setattr(fast, "_STRENGTH_EPOCHS", (0, 6))  # or so short a training would shift and erase nothing
    store, dataset = digits
    task = task_for(dataset, Training(max_epochs=3, augmentation="cropFlipErase"), seed=every)
    whole = train_candidate(task, context_for(task, store))
    pieced, stops = interrupted(train_candidate, task, store, every)
    assert stops >= 2
    assert (pieced.losses, pieced.accuracies) == (whole.losses, whole.accuracies)


@pytest.mark.parametrize(("epochs", "strength"), [(1, 0), (5, 0), (12, 0.2), (40, 1), (300, 1)])
def test_a_longer_training_shifts_and_erases_more_images(digits, monkeypatch, epochs, strength):
    store, dataset = digits
    shuffled, strengths = Images.shuffled, []

    def recorded(*arguments, **options):
        strengths.append(options["strength"])
        return shuffled(*arguments, **options)

    monkeypatch.setattr(Images, "shuffled", recorded)
    task = task_for(dataset, Training(augmentation="cropErase"), epochs=epochs, seconds=1e-9)
    train_candidate(task, context_for(task, store))
    assert strengths == [pytest.approx(strength)]


def test_a_hurried_training_is_a_complete_schedule(digits, monkeypatch):
    store, dataset = digits
    task, clock, shares = task_for(dataset, Training()), SimpleNamespace(now=0), []
    monkeypatch.setattr("mocnn_trainer.training.epochs.time", SimpleNamespace(monotonic=lambda: clock.now))
    context = context_for(task, store)
    images = Images.load(dataset.digest, ["train"], context, torch.device("cpu"))
    epochs = fast.start(task, Classifier.for_task(task, dataset, context), images, 100, context)

    def takes_a_second(share):
        clock.now += 1
        shares.append(share)
        return fast.schedule(share)

    assert list(epochs.run(100, takes_a_second, seconds=30)) == [1, 2]
    assert shares == pytest.approx(np.arange(30) / 30)
    assert not list(epochs.run(100, takes_a_second, seconds=30))


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_a_candidate_with_no_time_takes_one_step_and_is_scored(digits, recipe):
    store, dataset = digits
    task = task_for(dataset, Training(recipe=recipe), seconds=1e-6)
    context = context_for(task, store)
    fitted = recipe_for(task).fit_candidate(task, dataset, context)
    assert fitted.model.state_dict()["network.stem.1.num_batches_tracked"] == len(fitted.accuracies) == 1
    assert fitted.losses == pytest.approx([np.log(10)], abs=0.3)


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
    task = task_for(dataset, Training(), epochs=6)
    assert train_candidate(task, context_for(task, store)).accuracy > 0.9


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


def test_orthogonalising_evens_out_singular_values():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(20, 6), full_matrices=False)
    evened = left.T @ orthogonalised(left * torch.tensor([20, 10, 5, 3, 2, 1]) @ right) @ right.T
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
    assert fastest_precision(model) == (torch.bfloat16 if gains else None)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    assert fastest_precision(model) is None
