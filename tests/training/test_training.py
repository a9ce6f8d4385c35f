import itertools
import json
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import torch
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

from mocnn.api.errors import MocnnError
from mocnn.scores import interval, score
from mocnn.store import keys
from mocnn_trainer.__main__ import _explain
from mocnn_trainer.exporters.onnx import Export
from mocnn_trainer.families.base import Blueprint, Classifier
from mocnn_trainer.losses import criterion_for
from mocnn_trainer.recipes.paper import rate_factor
from mocnn_trainer.training import run
from mocnn_trainer.training.checkpoint import Checkpoints
from mocnn_trainer.training.epochs import TrainingProgress
from mocnn_trainer.training.run import has_run_out
from tests.support.specs import cost_of, dense
from tests.support.tasks import (
    SMALL,
    context_for,
    interrupted,
    perform,
    publish_task,
    train_task,
)


def test_a_candidate_learns_without_the_test_split(digits, device, caplog):
    store, dataset = digits
    task, fetched = train_task(dataset, "paperCandidate", 8, batch_size=32), []
    context = context_for(task, store, device)
    context.with_retries = lambda call, key, *rest: fetched.append(key) or call(key, *rest)
    with caplog.at_level("INFO", "mocnn_trainer"):
        result = perform(task, store, context=context)
    assert result.accuracy == max(result.accuracies) > 0.85
    assert (result.flops, result.parameters) == cost_of("densenet", SMALL, 8, 10)
    assert sum(message.startswith("epoch") for message in caplog.messages) == len(result.losses) == 8
    assert keys.images(dataset.digest, "validation") in fetched
    assert not [key for key in fetched if "test-" in key]


@pytest.mark.parametrize(("metric", "chance"), [("accuracy", 0.1), ("balancedAccuracy", 0.5)])
def test_balanced_accuracy_gives_a_rare_class_an_equal_say(metric, chance):
    """With nothing to see, the best answer is each class's share of the loss."""
    labels, logits = torch.tensor([0] * 36 + [1] * 4), torch.tensor([1 - chance, chance]).log().requires_grad_()
    criterion_for(metric, labels, 2)(logits.expand(40, 2), labels).backward()
    assert logits.grad.tolist() == pytest.approx([0, 0], abs=1e-6)


def test_an_interrupted_candidate_ends_exactly_as_an_uninterrupted_one(digits):
    store, dataset = digits
    task = train_task(dataset, "paperCandidate", 4, augmentation="cropFlip")
    whole = perform(task, store)
    pieced, stops = interrupted(task, store, every=25)
    assert stops >= 4
    assert pieced.accuracies == whole.accuracies
    assert pieced.weights == whole.weights


def test_a_damaged_checkpoint_starts_the_training_afresh(digits):
    store, dataset = digits
    task = train_task(dataset, "paperCandidate", 2)
    whole = perform(task, store)
    store.write(keys.checkpoint("uid", task.key), b"damaged")
    assert perform(task, store).weights == whole.weights


def test_the_papers_final_training_resumes_on_each_device(digits, device, monkeypatch):
    monkeypatch.setenv("MOCNN_CUDA_GRAPH", "1")  # has no effect on the CPU
    store, dataset = digits
    task = train_task(dataset, "paper", 7, batch_size=64, held_out=0)
    network, stops = interrupted(task, store, 90, device)
    assert stops >= 1
    assert perform(publish_task(task, network), store).test_accuracy > 0.7


def test_a_last_batch_of_one_image_on_one_pixel_does_not_crash_batch_norm(digits):
    store, dataset = digits
    batch_size = sum(dataset.counts["train"]) - 1
    task = train_task(dataset, "paperCandidate", batch_size=batch_size, architecture=dense([1, 2] * 4))
    assert len(perform(task, store).losses) == 1


def test_nan_is_a_failure_and_not_a_score(digits, device):
    store, dataset = digits
    with pytest.raises(MocnnError) as caught:
        perform(train_task(dataset, "paperCandidate", 3, learning_rate=1e30), store, device)
    failure = _explain(caught.value)
    assert failure.reason == "Diverged"
    assert failure.permanent


def test_patience_ends_a_training_with_its_best_epochs_weights(digits, monkeypatch):
    monkeypatch.setattr(run, "GRACE_STEPS", 0)
    store, dataset = digits
    network = perform(train_task(dataset, "paperCandidate", 60, learning_rate=0.1, patience=1), store)
    assert len(network.losses) < 60
    assert network.accuracy == max(network.accuracies)
    assert network.shortfall is None


def test_running_out_of_memory_is_named(device):
    with pytest.raises(RuntimeError) as caught:
        torch.empty(1 << 50, device=device)
    assert _explain(caught.value).reason == "OutOfMemory"


def test_a_gpu_that_is_not_there_is_a_failure(digits):
    store, dataset = digits
    task = train_task(dataset)
    with pytest.raises(MocnnError, match="cannot use"):
        perform(task, store, "cuda:99")


@pytest.mark.parametrize(
    ("curve", "steps", "epochs"),
    [([0.5, 0.6] + [0.6] * 298, 400, 12), ([0.5] * 300, 10, 60)],
    ids=["a tie is no gain", "patience starts at step 500"],
)
def test_early_stopping(curve, steps, epochs):
    assert next(done for done in itertools.count() if has_run_out(10, curve[:done], steps)) == epochs


def test_the_rate_falls_tenfold_at_a_half_and_three_quarters():
    assert [rate_factor(step / 100) for step in (0, 49, 50, 74, 75)] == pytest.approx([1, 1, 0.1, 0.1, 0.01])


def test_scores_match_scikit_learn_and_scipy():
    truth, answers = np.array([0] * 90 + [2] * 10), np.array([0] * 97 + [2] * 3)
    assert score(truth, answers, "accuracy") == 0.93
    assert score(truth, answers, "balancedAccuracy") == pytest.approx(balanced_accuracy_score(truth, answers))
    assert interval(truth, answers, "accuracy") == pytest.approx(binomtest(93, 100).proportion_ci(method="wilson"))
    low, high = interval(truth, answers, "balancedAccuracy")
    assert (low, high) == pytest.approx((0.487, 0.784), abs=1e-3)  # as for 36 images


def test_a_final_model_is_exported_and_tested(digits):
    store, dataset = digits
    training = train_task(dataset, "paper", 8, batch_size=64, held_out=0)
    task = publish_task(training, perform(training, store))
    context = context_for(task, store)
    card = perform(task, store, context=context)
    weights, graph = (
        store.read(keys.model_file(context.attempt.result_key, card.weights_digest, name))
        for name in (keys.WEIGHTS, keys.ONNX)
    )

    pixels, truth = (np.load(store.root / key(dataset.digest, "test")) for key in (keys.images, keys.labels))
    inputs = pixels.transpose(0, 3, 1, 2).astype(np.float32) / 255
    runtime = onnxruntime.InferenceSession(graph)
    logits = runtime.run(None, {"images": inputs})[0]
    assert card.test_accuracy == pytest.approx((logits.argmax(axis=1) == truth).mean())
    assert 0.7 < card.test_interval[0] < card.test_accuracy < card.test_interval[1]
    assert sum(images for _, _, images in card.confusion) == sum(row.images for row in card.per_class) == len(truth)
    assert card.per_class[3].recall == (logits.argmax(axis=1)[truth == 3] == 3).mean()
    assert runtime.run(None, {"images": inputs[:1]})[0] == pytest.approx(logits[:1], abs=1e-4)
    assert json.loads(runtime.get_modelmeta().custom_metadata_map["classes"]) == dataset.classes
    assert b"site-packages" not in graph

    model = Classifier(Blueprint("densenet", SMALL, 8, 10)).eval()
    model.load_state_dict(safetensors.torch.load(weights))
    assert model(torch.from_numpy(inputs)).detach().numpy() == pytest.approx(logits, abs=1e-3)
    steps = -(-(dataset.images - len(truth)) // 64)  # training plus validation
    assert model.state_dict()["network.stem.1.num_batches_tracked"] == 8 * steps


def test_an_export_that_differs_from_torch_is_not_published(digits, tmp_path):
    model = Classifier(Blueprint("densenet", SMALL, 8, 10))
    export, inputs = Export(model, model.input_shape, digits[1].classes), torch.rand(3, 3, 8, 8)
    assert export.check(inputs) < 1e-4
    model.mean += 0.2
    with pytest.raises(MocnnError, match="differ from torch"):
        export.check(inputs)


@pytest.mark.parametrize("seconds_to_save", [0.1, 1, 30])
def test_checkpoints_take_under_three_percent_of_the_time(digits, monkeypatch, seconds_to_save):
    store, dataset = digits
    clock = SimpleNamespace(now=0, saving=0)

    def slow_write(*_):
        clock.now += seconds_to_save
        clock.saving += seconds_to_save

    monkeypatch.setattr("mocnn_trainer.training.checkpoint.time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(store, "write", slow_write)
    context = context_for(train_task(dataset), store)
    checkpoints = Checkpoints(context)
    while clock.now < 10_000:
        clock.now += 1
        if checkpoints.is_due:
            checkpoints.save(TrainingProgress(), {"loop/loss": torch.zeros(())})
    assert 0 < clock.saving < 0.03 * clock.now
