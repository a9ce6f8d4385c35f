"""Finished searches and federations with all that a report can show, made without training."""

import base64
import io
import random

from PIL import Image

from mocnn.documents.assets import Asset
from mocnn.documents.cards import PICTURES, Calibration, ClassScore
from mocnn.documents.exchange import History, Round, Score, SiteRound
from mocnn.documents.files import Checksum, StoredFile
from mocnn.documents.int8 import Int8
from mocnn.documents.pictures import MAX_PICTURES, THUMBNAIL_SIZE, Picture, Pictures
from mocnn.documents.suspects import Suspects
from mocnn.store import keys
from tests.support.world import DATASET, Federation, World

CAVEAT = "12 test images have a copy in the training split."


def class_names(count):
    if count <= 3:
        return ["cat", "dog", "lynx"][:count]
    return [f"Lesser spotted woodland warbler, in winter plumage {index:03}" for index in range(count)]


def thumbnail(seed):
    """Noise, which compresses worse than any photo."""
    size, file = (THUMBNAIL_SIZE, THUMBNAIL_SIZE), io.BytesIO()
    Image.frombytes("RGB", size, random.Random(seed).randbytes(3 * THUMBNAIL_SIZE**2)).save(file, "JPEG")
    return base64.b64encode(file.getvalue()).decode()


def search_of(classes, **changes):
    """Returns its store and its state. Its first class has 1,000 test images, and 30 are taken for the second.
    Its last has 5, and 4 are taken for the first. Each other has 20, and one is taken for the class before."""
    last = len(classes) - 1
    confusion = [(0, 0, 970), (0, 1, 30), (last, 0, 4), (last, last, 1)]
    confusion += [cell for index in range(1, last) for cell in ((index, index - 1, 1), (index, index, 19))]
    sizes, right = [1000, *[20] * (last - 1), 5], [970, *[19] * (last - 1), 1]
    counts = {"train": [60] * len(classes), "validation": [15] * len(classes), "test": sizes}
    dataset = DATASET.model_copy(update={"classes": classes, "counts": counts, "caveats": [CAVEAT]})
    world = World(dataset=dataset, **{"models": [{"name": "best"}], "search": {"generations": 5}} | changes)
    world.finish()
    state = world.state

    def pictures(split):
        return [
            Picture(
                name=f"{split}/{classes[last]}/IMG_{index:04}.jpg",
                label=classes[last],
                answer=classes[0],
                probability=0.99 - index / 100,
                jpeg=thumbnail(index),
            )
            for index in range(MAX_PICTURES)
        ]

    for model in state.ready_models().values():
        card = model.card
        card.confusion, card.test_images = confusion, sum(sizes)
        card.per_class = [
            ClassScore(name=name, images=size, recall=found / size, precision=0.5)
            for name, size, found in zip(classes, sizes, right, strict=True)
        ]
        card.asset = Asset(name="tiny_net.in1k", digest="0123456789abcdef" * 4, licence="apache-2.0")
        card.onnx_bytes, card.files = 6_000_000, [*card.files, PICTURES]
        card.int8 = Int8(test_accuracy=0.87, onnx_bytes=2_000_000, layers=54, int8_layers=48)
        card.calibration = Calibration(temperature=1.5, images=200, error=0.021, error_before=0.084)
        world.store.save(model.file(PICTURES), Pictures(mistakes=pictures("test")))
    if state.label_check and state.label_check.result:
        state.label_check.result.file = StoredFile(key=keys.suspects(state.uid), checksum=Checksum())
        world.store.save(keys.suspects(state.uid), Suspects(images=[], pictures=pictures("train")))
    return world.store, state


def multi_label_search_of(classes):
    """Returns its store and its state. Each class is worse than the one before, but no test image has the first."""
    sizes = {"train": 400, "validation": 100, "test": 120}
    counts = {split: [size // 2] * len(classes) for split, size in sizes.items()}
    changes = {"classes": classes, "counts": counts, "sizes": sizes, "scenes": sizes, "multi_label": True}
    world = World(dataset=DATASET.model_copy(update=changes), models=[{"name": "best"}])
    world.finish()
    state = world.state
    model, scores = state.ready_models()["best"], {"images": 60, "recall": 0.75, "precision": 0.9, "threshold": 0.35}
    card = model.card
    card.confusion, card.test_images, card.files = [], sizes["test"], [*card.files, PICTURES]
    card.thresholds = [scores["threshold"]] * len(classes)
    card.per_class = [ClassScore(name=classes[0], images=0, threshold=0.35)] + [
        ClassScore(name=name, average_precision=0.9 - index / 1000, **scores) for index, name in enumerate(classes[1:])
    ]

    def pictures(label, probability):
        shown = {"label": label, "answer": classes[1], "probability": probability}
        return [
            Picture(name=f"IMG_{index:04}.jpg", jpeg=thumbnail(index), heatmap=thumbnail(-1), **shown)
            for index in range(MAX_PICTURES)
        ]

    misses = pictures(", ".join(classes[1:3]), 0.02)
    world.store.save(model.file(PICTURES), Pictures(mistakes=[], misses=misses, false_alarms=pictures("", 0.97)))
    state.label_check.result.file = StoredFile(key=keys.suspects(state.uid), checksum=Checksum())
    world.store.save(keys.suspects(state.uid), Suspects(images=[], pictures=misses))
    return world.store, state


def federation_of(rounds, reward):
    """Its second round scores best, with weights of 0.25 and 0.75. `reward` takes a round's learning rate."""
    world, chance = Federation(rounds=rounds + 1), random.Random(0)
    world.step()

    def play(number):
        rate, share = chance.uniform(0.001, 0.1), 0.25 if number == 2 else chance.uniform(0.4, 0.6)
        metric = 0.9 if number == 2 else chance.uniform(0.6, 0.8)
        return Round(
            number=number,
            learning_rate=rate,
            local_epochs=chance.uniform(1, 3),
            server_learning_rate=chance.uniform(0.5, 1.5),
            reward=reward(rate),
            score=Score(loss=1 - metric, metric=metric),
            sites_scored=2,
            sites={
                "site-1": SiteRound(weight=share, score=Score(loss=1.02 - metric, metric=metric - 0.02)),
                "site-2": SiteRound(weight=1 - share, score=Score(loss=0.98 - metric, metric=metric + 0.02)),
            },
        )

    world.store.save(keys.history("uid"), History(rounds=[play(number + 1) for number in range(rounds)]))
    world.step()
    return world.state
