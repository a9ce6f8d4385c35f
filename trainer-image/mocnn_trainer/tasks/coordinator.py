"""The coordinator's task: plays the rounds through the bucket, saving after each, and exports the best."""

import logging

import safetensors.torch
import torch

from mocnn.documents.exchange import DataSchema, FederationPlan, History
from mocnn.documents.federated_card import FederatedCard
from mocnn.documents.preprocessing import Preprocessing, VolumePreprocessing
from mocnn.families.base import FAMILIES
from mocnn.store import keys
from mocnn.tasks.coordinator import Coordinate
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.onnx import Export
from mocnn_trainer.families.measure import measure
from mocnn_trainer.federated.calibration import pooled_calibration
from mocnn_trainer.federated.network import load
from mocnn_trainer.federated.pooling import pooled_test_score
from mocnn_trainer.federated.server import Record, Server
from mocnn_trainer.federated.transport import CoordinatorTransport
from mocnn_trainer.tasks.assets import asset_file
from mocnn_trainer.training.checkpoint import pack_checkpoint, read_checkpoint
from mocnn_trainer.training.tensors import Weights, nest

log = logging.getLogger(__name__)


def coordinate(task: Coordinate, context: Context) -> FederatedCard:
    plan, uid = task.plan, context.attempt.owner
    if saved := _checkpoint(context) or _earlier_model(task, context):
        log.info("resumed after round %d", len(saved[0].rounds))
    transport = CoordinatorTransport(plan, context, saved[0] if saved else History())
    asset = asset_file(plan.network.asset, context)
    if asset and not FAMILIES[plan.network.family].runs_users_code:  # where an external site may read it
        context.with_retries(context.store.upload, keys.global_asset(uid), asset)
    server = Server(plan, transport.ask, saved, asset)
    while True:
        content = pack_checkpoint(server.record, server.tensors())
        context.with_retries(context.store.write, context.checkpoint_key, content)
        transport.tell(server.record)
        if len(server.record.rounds) == task.rounds:
            break
        played = server.play_round()
        log.info("round %d: validation %.4f, loss %.4f", played.number, played.score.metric, played.score.loss)
    card = _conclude(task, server, context)
    context.with_retries(context.store.save, keys.call(uid), server.call("finish", task.rounds))
    return card


def _checkpoint(context: Context) -> tuple[Record, Weights] | None:
    """A federation has only one. Earlier formats gave it other names."""
    stored = context.with_retries(lambda: list(context.store.entries(keys.checkpoints(context.attempt.owner))))
    names = dict.fromkeys([context.checkpoint_key, *(entry.key for entry in stored)])
    return next(filter(None, (read_checkpoint(context, Record, key) for key in names)), None)


def _earlier_model(task: Coordinate, context: Context) -> tuple[Record, Weights] | None:
    """Returns the history so far and the best round's weights, in place of a checkpoint that is gone."""
    file = context.fetch(task.earlier_weights) if task.earlier_weights else None
    history = context.with_retries(context.store.load, keys.history(context.attempt.owner), History) if file else None
    if not file or not history:
        return None
    record = Record(terms=history.terms, rounds=history.rounds, findings=history.findings)
    try:
        return record, nest({"best": safetensors.torch.load_file(file)})
    except safetensors.SafetensorError:
        return None


def _preprocessing(plan: FederationPlan, terms: DataSchema) -> Preprocessing | VolumePreprocessing:
    if terms.spacing:
        return VolumePreprocessing(spacing=terms.spacing, unit="mm", patch_size=terms.shape[1:])
    return Preprocessing.of(terms.shape[-1], plan.network.fit, terms.window)


def _conclude(task: Coordinate, server: Server, context: Context) -> FederatedCard:
    plan, terms, best = task.plan, server.terms, server.record.best
    assert best
    temperature, images = (None, 0) if plan.network.segments else server.calibrate()
    tests, answers = server.test(temperature)
    load(server.model, server.best)
    calibration = pooled_calibration(temperature, images, answers) if temperature else None
    export = Export(server.model, tuple(terms.shape), terms.classes)
    difference = export.check(torch.rand(2, *terms.shape))  # it has no real image to try
    preprocessing = _preprocessing(plan, terms)
    if isinstance(preprocessing, Preprocessing):
        export.add_raw(preprocessing, calibration)
    export.add_code(plan.network.family, plan.network.asset, context)
    return FederatedCard(
        family=plan.network.family,
        architecture=plan.network.architecture,
        asset=plan.network.asset,
        classes=terms.classes,
        preprocessing=preprocessing,
        **measure(server.model, tuple(terms.shape))._asdict(),
        metric="dice" if plan.network.segments else "accuracy",
        round=best.number,
        validation_score=best.score.metric,
        test_score=pooled_test_score(tests),
        per_site=tests,
        calibration=calibration,
        notes=task.notes,
        **export.publish(context),
        onnx_difference=difference,
    )
