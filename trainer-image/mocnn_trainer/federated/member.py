"""A site's task: answers whatever the coordinator calls for now, so that one that is late simply rejoins."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import torch

from mocnn.api.errors import BlockedError, InputError
from mocnn.documents.assets import Asset
from mocnn.documents.exchange import Call, Departure, Network
from mocnn.registry import FAMILIES
from mocnn.store import S3Settings, S3Store, Store, keys
from mocnn.store.base import parse
from mocnn.tasks.site import Participate
from mocnn_trainer.context import Context
from mocnn_trainer.federated.serialization import digest_of, pack, polls, unpack
from mocnn_trainer.federated.site import Site, SiteDataset
from mocnn_trainer.tasks.assets import asset_file
from mocnn_trainer.training.device import open_device

log = logging.getLogger(__name__)

_LOOK_UP_SECONDS = 10


class _TooLateError(Exception):
    pass


def participate(task: Participate, context: Context) -> Departure:
    device = open_device(context.device)
    context.uses_bucket = task.external
    exchange = S3Store(S3Settings.read(os.environ)) if task.external else context.store
    member = Member(task.site, exchange, context)
    log.info("waiting for the coordinator")
    if (call := member.next_call()).kind != "finish":
        asset = _asset_file(task, call.network, exchange, context)
        site = Site(task.site, open_dataset(task, call, context, device), device, member.heartbeat, asset)
        while (call := member.next_call()).kind != "finish":
            with suppress(_TooLateError):
                member.answer(call, site)
    return Departure()


def _asset_file(task: Participate, network: Network, exchange: Store, context: Context) -> Path | None:
    if not task.external or not network.asset:
        return asset_file(network.asset, context)
    family = FAMILIES[network.family]
    if not family.runs_users_code:
        return context.with_retries(exchange.fetch, keys.global_asset(context.attempt.owner), context.scratch)
    # Code from the bucket could send the site's data anywhere.
    own: Asset | None = resolve_name(str(family.fetch))(task.model, context) if task.model else None
    if not own or (own.digest, own.name) != (network.asset.digest, network.asset.name):
        raise InputError(
            "InvalidModel",
            f"This federation trains {network.asset.name}, and a site runs only its own copy of that code. "
            "Get the same file from the federation's owner, read it, and name it with --model.",
        )
    return asset_file(own, context)


def open_dataset(task: Participate, call: Call, context: Context, device: torch.device) -> SiteDataset:
    if call.network.segments:
        from mocnn_trainer.federated.volumes import SiteVolumes  # MONAI takes seconds to import

        return SiteVolumes(task, call.seed, context, device)
    from mocnn_trainer.federated.images import SiteImages

    if call.network.image_size:
        sized = task.dataset.model_copy(update={"image_size": call.network.image_size})
        task = task.model_copy(update={"dataset": sized})
    return SiteImages(task, call.seed, context, device)


class Member:
    def __init__(self, name: str, exchange: Store, context: Context) -> None:
        self._name, self._exchange, self._context, self._uid = name, exchange, context, context.attempt.owner
        self._current: Call | None = None
        self._answered: Call | None = None
        self._look_up_at = 0.0

    def next_call(self) -> Call:
        calls = (self._context.with_retries(self._latest) for _ in polls(self._context))
        return next(call for call in calls if call and call != self._answered)

    def answer(self, call: Call, site: Site) -> None:
        exchange, with_retries = self._exchange, self._context.with_retries
        self._current, self._answered = call, None
        content = with_retries(exchange.read, keys.global_weights(self._uid)) if call.weights else None
        if call.weights and digest_of(content) != call.weights:  # those of the next call
            self._context.stopping.wait(1)
            return
        log.info("round %d: %s", call.round, call.kind)
        answer, update = site.reply(call, unpack(content))
        if update:  # first, as the answer vouches for it
            with_retries(exchange.write, keys.update(self._uid, self._name), pack([update]))
        with_retries(exchange.save, keys.answer(self._uid, self._name), answer)
        self._answered = call

    def heartbeat(self) -> None:
        """Gives up work that nobody waits for any more, or a slow site would begin every round late."""
        self._context.heartbeat()
        if time.monotonic() >= self._look_up_at:
            self._look_up_at = time.monotonic() + _LOOK_UP_SECONDS
            with suppress(BlockedError):
                if self._latest() != self._current:
                    raise _TooLateError

    def _latest(self) -> Call | None:
        content = self._exchange.read(key := keys.call(self._uid))
        return parse(key, content, Call) if content else None
