"""The entry point of the CheckLabels task."""

import logging
import time

import numpy as np
import safetensors.numpy

from mocnn.documents.dataset import SPLITS, Dataset, Split
from mocnn.documents.files import Checksum, StoredFile
from mocnn.documents.pictures import MAX_PICTURES
from mocnn.documents.plan import Teacher
from mocnn.documents.suspects import MOST_SUSPECTS, LabelCheck, Suspect, Suspects
from mocnn.families.base import FAMILIES
from mocnn.problems import problem_of
from mocnn.problems.base import Disagreement
from mocnn.store import keys
from mocnn.store.models import read_whole
from mocnn.tasks.labels import CheckLabels
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.pictures import Gallery
from mocnn_trainer.exporters.samples import SplitSamples
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.labels.verdict import Verdict, doubts_in, verdicts
from mocnn_trainer.labels.views import judge_by_views
from mocnn_trainer.training.data import load_dataset
from mocnn_trainer.training.device import open_device
from mocnn_trainer.training.weights import load_weights

log = logging.getLogger(__name__)


def check(task: CheckLabels, context: Context) -> LabelCheck:
    log.info("looking for wrong labels")
    open_device(context.device)
    shape, dataset = task.shape, load_dataset(task.shape.dataset_digest, context)
    size = min(FAMILIES[shape.family].input_size(shape.architecture, dataset.image_size), dataset.image_size)
    splits = {split: SplitSamples.load(dataset, split, size, context) for split in SPLITS}
    training, validation, test = splits.values()
    judged = _judged_by_publishing(task, test, context)
    judged += _judge(task, dataset, [training, validation, test.only(test.rows[:0]) if judged else test], context)
    doubted = doubts_in(judged)

    gallery = Gallery(problem_of(shape.metric), dataset, context)
    content = _suspects(doubted[:MOST_SUSPECTS], splits, dataset.classes, gallery).to_bytes()
    checksum = Checksum.of(content)
    file = StoredFile(key=keys.suspects(context.attempt.owner), checksum=checksum)
    context.with_retries(context.store.write, file.key, content)
    return LabelCheck(judge=shape.architecture, checked=len(judged), suspects=len(doubted), file=file)


def _judged_by_publishing(task: CheckLabels, test: SplitSamples, context: Context) -> list[Verdict]:
    if not (content := task.test_logits and context.with_retries(read_whole, task.test_logits, context.store)):
        return []
    problem, logits = problem_of(task.shape.metric), safetensors.numpy.load(content)["logits"].astype(np.float32)
    return verdicts(problem, test, problem.probabilities(logits))


def _judge(task: CheckLabels, dataset: Dataset, splits: list[SplitSamples], context: Context) -> list[Verdict]:
    deadline = time.monotonic() + task.seconds
    if isinstance(task.judge, Teacher):
        from mocnn_trainer.labels.folds import judge_by_folds  # timm is slow to import

        return list(judge_by_folds(task.judge, task.shape, dataset, splits, context, deadline))
    model = Classifier.of(task.shape, dataset, context)
    load_weights(model, task.judge.weights, context)
    return list(judge_by_views(problem_of(task.shape.metric), model, splits, deadline))


def _suspects(
    doubted: list[tuple[Split, Disagreement]], splits: dict[Split, SplitSamples], classes: list[str], gallery: Gallery
) -> Suspects:
    def name(number: int | None, doubt: Disagreement) -> str:
        return f"no {classes[doubt.subject[0]]}" if number is None else classes[number]

    images = [
        Suspect(
            file=gallery.file(split, each.image),
            split=split,
            label=name(each.label, each),
            label_probability=round(each.label_probability, 4),
            answer=name(each.answer, each),
            answer_probability=round(each.answer_probability, 4),
        )
        for split, each in doubted
    ]
    pictures = [
        picture for split, each in doubted[:MAX_PICTURES] for picture in gallery.pictures([each], splits[split])
    ]
    return Suspects(images=images, pictures=pictures)
