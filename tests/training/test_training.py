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

from mocnn.api.errors import BlockedError, MocnnError
from mocnn.api.training import FinalTraining, Training
from mocnn.scores import interval, score
from mocnn.store import keys
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.model import TrainModel
from mocnn_trainer.__main__ import _explain
from mocnn_trainer.exporters.onnx import Export
from mocnn_trainer.families.base import Blueprint, Classifier
from mocnn_trainer.recipes.paper import ADAM, rate_factor, should_stop, start
from mocnn_trainer.tasks.candidate import train_candidate
from mocnn_trainer.tasks.model import train_model
from mocnn_trainer.training.checkpoint import Checkpoints
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.epochs import TrainingProgress
from tests.support.specs import cost_of, dense
from tests.support.tasks import context_for

SMALL = dense([1, 8, 1, 8])


def task_for(dataset, recipe, **changes):
    kind = TrainCandidate if isinstance(recipe, Training) else TrainModel
    inputs = {"family": "densenet", "architecture": SMALL, "metric": "accuracy", "seed": 0, "image": None} | changes
    return kind(dataset_digest=dataset.digest, recipe=recipe, **inputs)


def interrupted(train, task, store, every, device="cpu"):
    """Stops the training again and again, until it gets to its end. Returns its result and the stops."""
    for stops in range(100):
        context, pulses = context_for(task, store, device), itertools.count()
        context.stopping.is_set = lambda pulses=pulses: next(pulses) >= every
        try:
            return train(task, context), stops
        except BlockedError:
            assert store.read(context.checkpoint_key)
    raise AssertionError("It makes no progress.")


def test_a_candidate_learns_without_the_test_split(digits, device, caplog):
    store, dataset = digits
    task, fetched = task_for(dataset, Training(recipe="paper", max_epochs=8, batch_size=32)), []
    context = context_for(task, store, device)
    context.with_retries = lambda call, key, *rest: fetched.append(key) or call(key, *rest)
    with caplog.at_level("INFO", "mocnn_trainer"):
        result = train_candidate(task, context)
    assert result.accuracy == max(result.accuracies) > 0.85
    assert (result.flops, result.parameters) == cost_of("densenet", SMALL, 8, 10)
    assert sum(message.startswith("epoch") for message in caplog.messages) == len(result.losses) == 8
    assert keys.images(dataset.digest, "validation") in fetched
    assert not [key for key in fetched if "test-" in key]


@pytest.mark.parametrize(("metric", "chance"), [("accuracy", 0.1), ("balancedAccuracy", 0.5)])
def test_balanced_accuracy_gives_a_rare_class_an_equal_say(digits, metric, chance):
    """With nothing to see, the best answer is each class's share of the loss."""
    store, dataset = digits
    blank, labels = np.zeros((40, 8, 8, 3), np.uint8), np.array([0] * 36 + [1] * 4)
    task, images = (
        task_for(dataset, Training(recipe="paper"), metric=metric),
        Images([blank], labels, torch.device("cpu")),
    )
    context = context_for(task, store)
    model = Classifier.for_task(task, dataset.model_copy(update={"classes": ["common", "rare"]}), context)
    epochs = start(task, model, images, ADAM, context)
    for _ in range(100):
        epochs.train(lambda _: 20)
    assert model(next(images.in_order(40))[0]).softmax(1)[0, 1].item() == pytest.approx(chance, abs=0.02)


def test_an_interrupted_candidate_ends_exactly_as_an_uninterrupted_one(digits):
    store, dataset = digits
    task = task_for(dataset, Training(recipe="paper", max_epochs=4, augmentation="cropFlip"))
    whole = train_candidate(task, context_for(task, store))
    pieced, stops = interrupted(train_candidate, task, store, every=13)
    assert stops >= 4
    assert (pieced.losses, pieced.accuracies) == (whole.losses, whole.accuracies)

    store.write(keys.checkpoint("uid", task.key), b"damaged")
    assert train_candidate(task, context_for(task, store)).losses == whole.losses


def test_a_final_model_resumes_and_exports_on_each_device(digits, device, monkeypatch):
    monkeypatch.setenv("MOCNN_CUDA_GRAPH", "1")  # has no effect on the CPU
    monkeypatch.setattr("mocnn_trainer.tasks.model.suspects", lambda *_: [])  # it takes more beats than one turn has
    store, dataset = digits
    card, stops = interrupted(
        train_model, task_for(dataset, FinalTraining(recipe="paper", epochs=7, batch_size=64)), store, 90, device
    )
    assert stops >= 1
    assert card.test_accuracy > 0.7


def test_a_last_batch_of_one_image_on_one_pixel_does_not_crash_batch_norm(digits):
    store, dataset = digits
    recipe = Training(recipe="paper", max_epochs=1, batch_size=sum(dataset.counts["train"]) - 1)
    task = task_for(dataset, recipe, architecture=dense([1, 2] * 4))
    assert len(train_candidate(task, context_for(task, store)).losses) == 1


def test_nan_is_a_failure_and_not_a_score(digits, device):
    store, dataset = digits
    task = task_for(dataset, Training(recipe="paper", max_epochs=3, learning_rate=1e30))
    with pytest.raises(MocnnError) as caught:
        train_candidate(task, context_for(task, store, device))
    failure = _explain(caught.value)
    assert (failure.reason, failure.permanent) == ("Diverged", True)


def test_running_out_of_memory_is_named(device):
    with pytest.raises(RuntimeError) as caught:
        torch.empty(1 << 50, device=device)
    assert _explain(caught.value).reason == "OutOfMemory"


def test_a_gpu_that_is_not_there_is_a_failure(digits):
    store, dataset = digits
    task = task_for(dataset, Training(recipe="paper", max_epochs=1))
    with pytest.raises(MocnnError, match="cannot use"):
        train_candidate(task, context_for(task, store, "cuda:99"))


@pytest.mark.parametrize(
    ("curve", "steps", "epochs"),
    [([0.5, 0.6] + [0.6] * 298, 400, 12), ([0.5] * 300, 10, 60), (np.linspace(0, 1, 400).tolist(), 400, 300)],
    ids=["a tie is no gain", "patience starts at step 500", "max epochs"],
)
def test_early_stopping(curve, steps, epochs):
    assert (
        next(done for done in itertools.count() if should_stop(curve[:done], Training(recipe="paper"), steps)) == epochs
    )


def test_the_rate_falls_tenfold_at_a_half_and_three_quarters():
    assert [rate_factor(step / 100) for step in (0, 49, 50, 74, 75)] == pytest.approx([1, 1, 0.1, 0.1, 0.01])


def test_scores_match_scikit_learn_and_scipy():
    truth, answers = np.array([0] * 90 + [2] * 10), np.array([0] * 97 + [2] * 3)
    assert score(truth, answers, "accuracy") == 0.93
    assert score(truth, answers, "balancedAccuracy") == pytest.approx(balanced_accuracy_score(truth, answers))
    assert interval(truth, answers, "accuracy") == pytest.approx(binomtest(93, 100).proportion_ci(method="wilson"))
    low, high = interval(truth, answers, "balancedAccuracy")
    assert (low, high) == pytest.approx((0.487, 0.784), abs=1e-3)  # as for 36 images


def test_a_final_model_is_exported_tested_and_survives_interruptions(digits, monkeypatch):
    store, dataset = digits
    task = task_for(dataset, FinalTraining(recipe="paper", epochs=8, batch_size=64))
    context = context_for(task, store)
    card = train_model(task, context)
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

    store.delete(context.checkpoint_key)
    monkeypatch.setattr("mocnn_trainer.tasks.model.suspects", lambda *_: [])  # it takes more beats than one turn has
    pieced, stops = interrupted(train_model, task, store, every=70)
    assert (pieced.weights_digest, stops >= 2) == (card.weights_digest, True)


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
    context = context_for(task_for(dataset, Training(recipe="paper")), store)
    checkpoints = Checkpoints(context)
    while clock.now < 10_000:
        clock.now += 1
        if checkpoints.is_due:
            checkpoints.save(TrainingProgress(), {"loop/loss": torch.zeros(())})
    assert 0 < clock.saving < 0.03 * clock.now
