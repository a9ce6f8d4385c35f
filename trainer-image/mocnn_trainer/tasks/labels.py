"""The entry point of the CheckLabels task."""

import logging
import time

from mocnn.datasets.listing import file_names
from mocnn.documents.dataset import SPLITS, Dataset, Split
from mocnn.documents.files import Checksum, StoredFile
from mocnn.documents.pictures import MAX_PICTURES
from mocnn.documents.plan import Teacher
from mocnn.documents.suspects import MOST_SUSPECTS, LabelCheck, Suspect, Suspects
from mocnn.families.base import FAMILIES
from mocnn.store import keys
from mocnn.tasks.labels import CheckLabels
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.pictures import Disagreement, pictures_of
from mocnn_trainer.exporters.samples import Samples
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.labels.verdict import Verdict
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
    splits = {split: Samples.load(dataset, split, size, context) for split in SPLITS}
    judged = _judge(task, dataset, list(splits.values()), context)
    doubted = sorted(each for each in judged if each.answer != splits[each.split].split_labels[each.row])

    content = _suspects(doubted[:MOST_SUSPECTS], splits, dataset, context).to_bytes()
    checksum = Checksum.of(content)
    file = StoredFile(key=keys.suspects(context.attempt.owner), checksum=checksum)
    context.with_retries(context.store.write, file.key, content)
    return LabelCheck(judge=shape.architecture, checked=len(judged), suspects=len(doubted), file=file)


def _judge(task: CheckLabels, dataset: Dataset, splits: list[Samples], context: Context) -> list[Verdict]:
    deadline = time.monotonic() + task.seconds
    if isinstance(task.judge, Teacher):
        from mocnn_trainer.labels.folds import judge_by_folds  # timm is slow to import

        return list(judge_by_folds(task.judge, task.shape, dataset, splits, context, deadline))
    model = Classifier.of(task.shape, dataset, context)
    load_weights(model, task.judge.weights, context)
    return list(judge_by_views(model, splits, deadline))


def _suspects(doubted: list[Verdict], splits: dict[Split, Samples], dataset: Dataset, context: Context) -> Suspects:
    names = {split: context.with_retries(file_names, context.store, dataset, split) for split in SPLITS}
    images = [
        Suspect(
            file=files[each.row] if (files := names[each.split]) else None,
            split=each.split,
            label=dataset.classes[splits[each.split].split_labels[each.row]],
            label_probability=round(each.label_probability, 4),
            answer=dataset.classes[each.answer],
            answer_probability=round(each.answer_probability, 4),
        )
        for each in doubted
    ]
    shown = (
        Disagreement(each.answer_probability, each.answer, each.row, splits[each.split])
        for each in doubted[:MAX_PICTURES]
    )
    return Suspects(images=images, pictures=pictures_of(shown, dataset, context))
