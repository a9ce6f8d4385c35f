import base64
import io
import itertools
import json

import numpy as np
import onnx
import pytest
from PIL import Image

from mocnn.api.errors import BlockedError
from mocnn.documents import cards
from mocnn.documents.pictures import Pictures
from mocnn.documents.suspects import Suspects
from mocnn.exporters.quantisation import Quantised
from mocnn.exporters.quantisation.statistics import Statistics
from mocnn.library.predictor import Predictor
from mocnn.scores.calibration import calibration_error
from mocnn.tasks.labels import CheckLabels
from tests.support.models import CLASSES, MISLABELLED, MISLABELLED_TEST, mocnn
from tests.support.tasks import (
    context_for,
    perform,
    publish_task,
    train_task,
)


def test_the_card_reports_the_calibration_of_the_file_that_is_shipped(trained):
    predictor, images = Predictor(trained.folder), list(trained.source.glob("test/*/*.png"))
    probabilities = np.array([predictor.probabilities(image.read_bytes()) for image in images])
    truth = np.array([predictor.classes.index(image.parent.name) for image in images])
    calibration = trained.card.calibration
    assert calibration.images == pytest.approx(100, abs=5)  # half of the validation split, in whole scenes
    assert calibration.error == pytest.approx(calibration_error(probabilities, truth), abs=1e-4)
    assert calibration.error < calibration.error_before / 2


def test_the_card_gives_the_recipe_and_its_steps(trained):
    settings = {"recipe": "fast", "batchSize": 64, "learningRate": 0.04, "augmentation": "none", "epochs": 10}
    settings["architecture"] = trained.card.architecture.plain()
    assert trained.card.training.plain() == settings | {
        "images": 604 - trained.card.calibration.images,
        "steps": 80,
        "plannedSteps": 80,
    }


def test_a_model_is_calibrated_however_few_images_are_held_out(trained):
    training = train_task(trained.dataset, held_out=0.025)
    calibration = perform(publish_task(training, perform(training, trained.store)), trained.store).calibration
    assert calibration.images == 5
    assert calibration.temperature != 1


def test_a_network_finds_wrong_labels_though_it_has_trained_on_them(trained):
    task = CheckLabels(shape=trained.training.plan.shape, judge=trained.network, seconds=60)
    suspects = trained.store.load(perform(task, trained.store).file.key, Suspects)
    planted = {(name, CLASSES[value]) for name, value in MISLABELLED.items()}
    assert len(planted & {(each.file, each.answer) for each in suspects.images[:10]}) >= 2
    assert MISLABELLED_TEST in [each.name for each in suspects.pictures[:10]]


def test_a_check_of_the_labels_stops_when_it_is_told_to(trained):
    task = CheckLabels(shape=trained.training.plan.shape, judge=trained.network, seconds=60)
    context, pulses = context_for(task, trained.store), itertools.count()
    context.stopping.is_set = lambda: next(pulses) >= 30  # more than its downloads give
    with pytest.raises(BlockedError, match="told to stop"):
        perform(task, trained.store, context=context)


def test_a_models_test_judges_every_test_label_with_no_time_for_a_pass(trained):
    logits = trained.model.files[cards.TEST_LOGITS]
    task = CheckLabels(shape=trained.training.plan.shape, judge=trained.network, test_logits=logits, seconds=0)
    suspects = trained.store.load(perform(task, trained.store).file.key, Suspects)
    doubted = [each.file for each in suspects.images if each.split == "test"]
    assert len(doubted) == round((1 - trained.card.test_accuracy) * trained.card.test_images)
    assert MISLABELLED_TEST in doubted
    assert not (trained.folder / cards.TEST_LOGITS).exists()


def test_the_pictures_show_mistakes_by_name_and_stay_in_the_store(trained):
    pictures = trained.store.load(trained.model.file(cards.PICTURES), Pictures)
    assert len(pictures.mistakes) == round((1 - trained.card.test_accuracy) * trained.card.test_images)
    (stray,) = (each for each in pictures.mistakes if each.name == MISLABELLED_TEST)
    assert stray.label == CLASSES[0]
    assert stray.answer == CLASSES[3]
    assert Image.open(io.BytesIO(base64.b64decode(stray.jpeg))).size == (12, 12)
    assert not (trained.folder / cards.PICTURES).exists()


def test_the_readme_gives_the_cards_figures(trained):
    readme = (trained.folder / "README.md").read_text()
    assert f"Test accuracy: {trained.card.test_accuracy:.1%} on 251 images" in readme
    assert f"{trained.card.flops:,} FLOPs" in readme
    assert "model-int8" not in readme


def test_the_readme_gives_each_recall_beside_the_baseline(trained):
    readme = " ".join((trained.folder / "README.md").read_text().split())
    assert f"most common class: {51 / 251:.1%}" in readme
    for each in trained.card.per_class:
        assert f"{each.recall:.1%} of {each.images} {each.name}" in readme


@pytest.fixture
def quantised(trained):
    return lambda: trained.publish(int8=True)


def test_int8_is_small_and_scored_as_shipped(trained, quantised, tmp_path):
    model = quantised()
    file, card = trained.fetch(model, tmp_path / "tiny") / cards.INT8_ONNX, model.card
    assert card.int8.failure is None
    assert card.weights_digest == trained.card.weights_digest
    assert card.int8.onnx_bytes == file.stat().st_size <= (tmp_path / "tiny/model.onnx").stat().st_size / 2.5
    scored = json.loads(mocnn("evaluate", file, trained.source, "--split", "test", "--json").stdout)
    assert scored["accuracy"] == card.int8.test_accuracy >= card.test_accuracy - 0.01
    assert card.int8.int8_layers > 0
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(file).graph.node}


def test_layers_stay_in_float_if_int8_would_change_the_answers(quantised, monkeypatch):
    monkeypatch.setattr(Statistics, "bounds", (0, 0.01))  # which clips every activation
    outcome = quantised().card.int8
    assert outcome.int8_layers == 0
    assert "smaller but no faster" in outcome.shortfall


def test_an_int8_file_is_delivered_with_its_own_score_however_poor(trained, quantised, monkeypatch):
    def backwards(content, *_):
        model = onnx.load_from_string(content)
        model.graph.initializer[-1].CopyFrom(onnx.numpy_helper.from_array(np.float32(-1), "logits_temperature"))
        return Quantised(model.SerializeToString(), 1, 1)

    monkeypatch.setattr("mocnn_trainer.tasks.int8.quantise", backwards)
    card = quantised().card
    assert cards.INT8_ONNX in card.files
    assert card.int8.test_accuracy < 0.2


def test_the_float_model_outlives_a_failure_of_int8(trained, quantised, monkeypatch):
    monkeypatch.setattr("mocnn_trainer.tasks.int8.quantise", lambda *_: Quantised(b"broken", 1, 0))
    card = quantised().card
    assert card.int8.failure.reason == "Int8Unsupported"
    assert card.files == trained.card.files
