"""The coordinator's task: plays the rounds through the bucket, saving after each, and exports the best."""

import logging
import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from statistics import fmean

import torch

from mocnn.documents.exchange import Answer, Call, History, Plan, Quorum
from mocnn.documents.federated_card import FederatedCard
from mocnn.documents.preprocessing import Preprocessing, VolumePreprocessing
from mocnn.store import CorruptError, keys
from mocnn.tasks.coordinator import Coordinate
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.onnx import Export
from mocnn_trainer.families.measure import measure
from mocnn_trainer.federated.network import load
from mocnn_trainer.federated.serialization import digest_of, pack, polls, unpack
from mocnn_trainer.federated.server import Record, Reply, Server
from mocnn_trainer.tasks.assets import asset_file
from mocnn_trainer.training.checkpoint import pack_checkpoint, read_checkpoint
from mocnn_trainer.training.tensors import Weights

log = logging.getLogger(__name__)

_WORTH_SAYING_SECONDS = 20


def coordinate(task: Coordinate, context: Context) -> FederatedCard:
    if saved := read_checkpoint(context, Record):
        log.info("resumed after round %d", len(saved[0].rounds))
    transport = Transport(task.plan, context, saved[0] if saved else History())
    asset = asset_file(task.plan.network.asset, context)
    if asset:  # all that an external site may read lies in that folder
        context.with_retries(context.store.upload, keys.global_asset(context.attempt.owner), asset)
    server = Server(task.plan, transport.ask, saved, asset)
    while True:
        content = pack_checkpoint(server.record, server.tensors())
        context.with_retries(context.store.write, context.checkpoint_key, content)
        transport.tell(server.record)
        if len(server.record.rounds) == task.plan.rounds:
            break
        played = server.play_round()
        log.info("round %d: validation %.4f, loss %.4f", played.number, played.score.metric, played.score.loss)
    card = _conclude(task.plan, server, context)
    context.with_retries(context.store.save, keys.call(context.attempt.owner), server.call("finish", task.plan.rounds))
    return card


class Transport:
    def __init__(self, plan: Plan, context: Context, history: History) -> None:
        self._sites, self._context, self._history = plan.sites, context, history
        self._store, self._uid = context.store, context.attempt.owner

    def ask(self, call: Call, variants: Sequence[Weights], expected: Collection[str]) -> dict[str, Reply]:
        with_retries = self._context.with_retries
        if call.kind == "join":
            call = call.model_copy(update={"attempt": self._context.attempt.name})
        if variants:
            content = pack(variants)
            call = call.model_copy(update={"weights": digest_of(content)})
            with_retries(self._store.write, keys.global_weights(self._uid), content)
        with_retries(self._store.save, keys.call(self._uid), call)

        replies: dict[str, Reply] = {}
        said: list[str] = []
        quorate_since, call_id, with_update = math.inf, call.id, call.kind == "train"
        for waited in polls(self._context):
            unheard = (name for name in self._sites if name not in replies)
            replies |= {
                name: reply for name in unheard if (reply := with_retries(self._reply, name, call_id, with_update))
            }
            quorum = with_retries(self._store.load, keys.quorum(self._uid), Quorum)
            assert quorum, "The engine writes it before it starts this task."
            missing = [name for name in expected if name not in replies and name not in quorum.failed]
            if len(replies) >= quorum.min_sites:
                quorate_since = min(quorate_since, waited)
                if not missing or waited - quorate_since >= quorum.timeout_seconds:
                    break
            # A long wait for all is only training. One for some, or for any to join, is worth a word.
            if waited > _WORTH_SAYING_SECONDS and (replies or call.kind == "join") and missing != said:
                self.tell(self._history, awaited=(said := missing))
        if said:
            self.tell(self._history)
        return dict(sorted(replies.items()))

    def tell(self, history: History, awaited: Sequence[str] = ()) -> None:
        self._history = History(terms=history.terms, rounds=list(history.rounds), awaited=list(awaited))
        self._context.with_retries(self._store.save, keys.history(self._uid), self._history)

    def _reply(self, name: str, call_id: str, with_update: bool) -> Reply | None:
        with suppress(CorruptError):  # it counts as no answer
            if (answer := self._store.load(keys.answer(self._uid, name), Answer)) and answer.call == call_id:
                updates = unpack(self._store.read(keys.update(self._uid, name))) if with_update else []
                return Reply(answer, updates[0] if updates else None)
        return None


def _conclude(plan: Plan, server: Server, context: Context) -> FederatedCard:
    tests, terms, best = server.test(), server.terms, server.record.best
    assert best
    load(server.model, server.best)
    export = Export(server.model, tuple(terms.shape), terms.classes)
    difference = export.check(torch.rand(2, *terms.shape))  # it has no real image to try
    return FederatedCard(
        family=plan.network.family,
        architecture=plan.network.architecture,
        asset=plan.network.asset,
        classes=terms.classes,
        preprocessing=(
            VolumePreprocessing(spacing=terms.spacing, patch_size=terms.shape[1:])
            if terms.spacing
            else Preprocessing(image_size=terms.shape[-1])
        ),
        **measure(server.model, tuple(terms.shape))._asdict(),
        metric="dice" if plan.network.segments else "accuracy",
        round=best.number,
        validation_score=best.score.metric,
        test_score=min(1, fmean([each.score for each in tests], [each.examples for each in tests])) if tests else None,
        per_site=tests,
        weights_digest=export.publish(context),
        onnx_difference=difference,
    )
