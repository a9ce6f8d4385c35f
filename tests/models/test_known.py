"""A published model says whether it knows an image, and where it looked."""

import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from mocnn.documents import cards
from mocnn.documents.pictures import Pictures
from mocnn_trainer.exporters.reader import Reader
from tests.models.test_commands import WITHOUT_TORCH
from tests.support import pictures
from tests.support.models import mocnn, photo
from tests.support.pictures import digits, encode, write_folder
from tests.support.tasks import perform, prepare_source, publish_task, train_task

GREY = encode(Image.new("RGB", (40, 30), "grey"))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(write_folder(tmp_path, {"in/a.png": photo(1, 0), "in/grey.png": GREY}))
    return tmp_path


def answers(model, *arguments):
    return json.loads(mocnn("predict", model, *arguments, "--json").stdout)


def share_known(model, folder):
    return np.mean([each["known"] for each in answers(model, folder)])


def test_predict_passes_the_share_of_test_images_that_the_card_gives(trained):
    assert share_known(trained.folder, trained.source / "test") == trained.card.known.test_passed > 0.8


def test_95_in_100_of_the_held_out_images_pass(trained):
    assert 0.93 <= share_known(trained.folder, trained.source / "validation") < 1


def test_photos_are_unknown_to_a_model_of_digits(trained, tmp_path):
    write_folder(tmp_path, {f"{seed}.png": encode(pictures.photo(seed)) for seed in range(20)})
    assert share_known(trained.folder, tmp_path) == 0


@pytest.mark.parametrize("size", [(64, 64), (640, 480), (1080, 1920)])
@pytest.mark.parametrize("colour", ["black", "white", "grey", "teal"])
def test_a_users_own_program_is_told_that_a_frame_is_blank(trained, colour, size):
    model = onnxruntime.InferenceSession(trained.folder / cards.KNOWN_ONNX)
    frame = np.asarray(Image.new("RGB", size, colour))
    known, strangeness = model.run(["known", "strangeness"], {"frames": frame[None]})
    assert known.tolist() == [False]
    assert strangeness[0] >= 100


def test_the_file_gives_each_frame_the_raw_models_probabilities(trained):
    image = np.asarray(Image.open(trained.folder / "reference.png"))
    frames = np.stack([image, image[::-1], 255 - image])
    raw, known = (onnxruntime.InferenceSession(trained.folder / name) for name in (cards.RAW_ONNX, cards.KNOWN_ONNX))
    expected = np.concatenate([raw.run(None, {"image": frame})[0] for frame in frames])
    assert known.run(None, {"frames": frames})[0] == pytest.approx(expected, abs=1e-5)


def test_lines_keep_their_fields_and_an_unknown_image_is_named_beside_them(trained, here):
    result = mocnn("predict", trained.folder, "in")
    assert [len(line.split("\t")) for line in result.stdout.splitlines()] == [3, 3]
    assert [line.split(". ")[0] for line in result.stderr.splitlines()] == ["in/grey.png: unknown"]


def test_known_is_the_tables_last_column(trained, here):
    rows = csv.reader(io.StringIO(mocnn("predict", trained.folder, "in", "--csv", "--top-k", 2).stdout))
    assert [row[5:] for row in rows] == [["known"], ["true"], ["false"]]


def test_one_file_of_a_folder_is_judged_by_the_file_beside_it(trained, here):
    assert [each["known"] for each in answers(trained.folder / cards.ONNX, "in")] == [True, False]


def test_a_file_alone_cannot_say(trained, here):
    assert [each["known"] for each in answers(shutil.copy(trained.folder / cards.ONNX, here), "in")] == [None, None]


def test_a_model_that_holds_no_images_out_sets_its_threshold_on_the_validation_split(trained):
    training = train_task(trained.dataset, "paper", held_out=0)
    known = perform(publish_task(training, perform(training, trained.store)), trained.store).known
    assert not known.held_out
    assert known.threshold_images == 200


def test_no_image_is_read_twice(trained, monkeypatch):
    read, rows = Reader.read, []

    def spy(self, samples):
        rows.extend((samples.split, row) for row in samples.rows)
        return read(self, samples)

    monkeypatch.setattr(Reader, "read", spy)
    trained.publish()
    assert len(set(rows)) == len(rows) == 404 + trained.card.calibration.images + 251


def test_examples_of_other_things_make_the_model_refuse_more_like_them(trained, tmp_path):
    def nines(folder, indices):
        return write_folder(
            tmp_path / folder, {f"{index}.png": encode(digits(9)[index].resize((28, 30))) for index in indices}
        )

    dataset = prepare_source(trained.source, trained.store, image_size=12, unknown=str(nines("given", range(60))))
    taught, new = (
        trained.fetch(trained.publish(unknown=dataset.unknown), tmp_path / "taught"),
        nines("new", range(60, 160)),
    )
    assert share_known(taught, new) < share_known(trained.folder, new) - 0.05


def test_heat_maps_are_written_without_torch(trained, here):
    command = [sys.executable, "-c", WITHOUT_TORCH, "predict", trained.folder, "in", "--heatmaps", "maps", "--json"]
    files = [each["heatmap"] for each in json.loads(subprocess.check_output(command))]
    assert {file: Image.open(file).size for file in files} == {"maps/a.png": (358, 448), "maps/grey.png": (448, 336)}


def test_images_of_one_name_get_a_heat_map_each(trained, here):
    names = ["x/a.png", "x/a.jpg", "x/A.bmp", "y/a.png", "x-a.png", f"{'long' * 40}/{'é' * 100}.png"]
    write_folder(here / "more", dict.fromkeys(names, GREY))
    mocnn("predict", trained.folder, "more", "--heatmaps", "maps")
    assert len({file.name.casefold() for file in (here / "maps").iterdir()}) == len(names)


def test_a_heat_map_never_replaces_a_users_file(trained, here):
    assert "is not a heat map" in mocnn("predict", trained.folder, "in", "--heatmaps", "in", code=2).stderr
    assert (here / "in/grey.png").read_bytes() == GREY


def test_a_second_run_replaces_its_heat_maps_and_does_not_classify_them(trained, here):
    first, second = (answers(trained.folder, "in", "--heatmaps", "in/maps") for _ in range(2))
    assert first == second


def test_heat_maps_of_a_model_that_has_none_are_refused_plainly(trained, here):
    alone = shutil.copy(trained.folder / cards.ONNX, here)
    assert "need the model-known.onnx" in mocnn("predict", alone, "in", "--heatmaps", "maps", code=2).stderr


def test_each_mistake_is_stored_with_its_heat_map(trained):
    mistakes = trained.store.load(trained.model.file(cards.PICTURES), Pictures).mistakes
    assert {each.heatmap not in (None, each.jpeg) for each in mistakes} == {True}
