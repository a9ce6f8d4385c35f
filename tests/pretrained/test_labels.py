"""A teacher's features show which labels are wrong."""

import numpy as np
import pytest
import safetensors.numpy

from mocnn.documents.files import Checksum, StoredFile
from mocnn.documents.plan import Teacher
from mocnn.documents.suspects import Suspects
from mocnn.families.pretrained import Variant
from mocnn.tasks.labels import CheckLabels
from mocnn_trainer.transfer.features import Extractor
from tests.support.backbones import RESNET
from tests.support.pictures import class_files, write_folder
from tests.support.tasks import perform, prepare_source, train_task


@pytest.fixture
def noisy(stocked, tmp_path):
    """A check of 400 images, their dataset, and the ten that are in the wrong folder."""
    store, _, assets = stocked
    source = write_folder(tmp_path / "noisy", class_files("abcd", count=100))
    planted = set()
    for file in sorted((source / "a").iterdir())[::10]:
        planted.add(file.rename(source / "b" / f"stray-{file.name}").relative_to(source).as_posix())
    dataset = prepare_source(source, store, largest_size=64, fit="stretch")
    architecture = Variant(backbone=RESNET, resolution=48, fine_tune=False, dropped_stages=2).architecture
    shape = train_task(dataset, family="pretrained", architecture=architecture, asset=assets[RESNET]).plan.shape
    task = CheckLabels(shape=shape, judge=Teacher(architecture=architecture, asset=shape.asset), seconds=60)
    return store, task, dataset, planted


def with_test_logits(store, task, dataset):
    content = safetensors.numpy.save({"logits": np.zeros((dataset.size("test"), 4), np.float16)})
    store.write("logits", content)
    return task.model_copy(update={"test_logits": StoredFile(key="logits", checksum=Checksum.of(content))})


def test_wrong_labels_head_the_list_whichever_split_they_are_in(noisy):
    store, task, _, planted = noisy
    check = perform(task, store)
    first = store.load(check.file.key, Suspects).images[:10]
    assert check.checked == 400
    assert len(planted & {each.file for each in first if each.answer == "a"}) >= 8


def test_no_image_passes_the_backbone_again_after_a_models_test(noisy, monkeypatch):
    store, task, dataset, _ = noisy
    perform(task, store)  # stores the teacher's features, as a survey does
    monkeypatch.delattr(Extractor, "last")
    assert perform(with_test_logits(store, task, dataset), store).checked == 400


def test_the_teacher_judges_the_test_images_if_those_logits_are_damaged(noisy):
    store, task, dataset, _ = noisy
    damaged = with_test_logits(store, task, dataset)
    store.write("logits", store.read("logits")[:-9])
    assert perform(damaged, store) == perform(task, store)
