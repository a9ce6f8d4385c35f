"""Carries calls, answers and weights between a coordinator and its sites, through the bucket."""

import logging
import math
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from mocnn.api.errors import BlockedError
from mocnn.documents.base import Stored
from mocnn.documents.exchange import Answer, Call, Ending, FederationPlan, History, Quorum
from mocnn.store import CorruptError, Store, keys
from mocnn.store.base import parse
from mocnn_trainer.context import Context, PermanentError
from mocnn_trainer.federated.sealing import Recipient, seal
from mocnn_trainer.federated.serialization import digest_of, pack, unpack
from mocnn_trainer.federated.server import Reply
from mocnn_trainer.federated.site import Site
from mocnn_trainer.training.tensors import Weights

log = logging.getLogger(__name__)

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 2
_WORTH_SAYING_SECONDS = 20
_LOOK_UP_SECONDS = 10

Broadcast = TypeVar("Broadcast", bound=Stored)


class CoordinatorTransport:
    """It publishes each call, and gathers the sites' answers to it."""

    def __init__(self, plan: FederationPlan, context: Context, history: History) -> None:
        self._plan, self._context, self._history = plan, context, history
        self._store, self._uid = context.store, context.attempt.owner
        self._recipient = Recipient()
        self._has_heard = False

    def ask(self, call: Call, variants: Sequence[Weights], expected: Collection[str]) -> dict[str, Reply]:
        with_retries, call = self._context.with_retries, self._publish(call, variants)
        replies: dict[str, Reply] = {}
        said: list[str] = []
        quorate_since = math.inf
        for waited in _polls(self._context):
            unheard = [name for name in self._plan.sites if name not in replies]
            replies |= {name: reply for name in unheard if (reply := with_retries(self._reply, name, call))}
            quorum = with_retries(self._store.load, keys.quorum(self._uid), Quorum)
            assert quorum, "The engine writes it before it starts this task."
            silent = [name for name in unheard if name not in replies and name not in quorum.failed]
            missing = [name for name in silent if name in expected]
            if len(replies) >= quorum.min_sites:
                quorate_since = min(quorate_since, waited)
                if not missing or waited - quorate_since >= quorum.timeout_seconds:
                    break
            # Sites that answered the last call are most likely all at work on this one.
            patience = quorum.timeout_seconds if self._has_heard and not replies else 0
            if waited > max(patience, _WORTH_SAYING_SECONDS) and (awaited := missing or silent) != said:
                self.tell(self._history, awaited=(said := awaited))
        self._has_heard = True
        if said:
            self.tell(self._history)
        return dict(sorted(replies.items()))

    def tell(self, history: History, awaited: Sequence[str] = ()) -> None:
        """Lets the engine know how far the run has come."""
        self._history = History(
            terms=history.terms, rounds=list(history.rounds), findings=history.findings, awaited=list(awaited)
        )
        self._context.with_retries(self._store.save, keys.history(self._uid), self._history)

    def _publish(self, call: Call, variants: Sequence[Weights]) -> Call:
        call = call.model_copy()
        if call.kind == "join":
            call.attempt = self._context.attempt.name
        if call.kind == "train":
            call.recipient = self._recipient.public_key
        if variants:
            content = pack(variants)
            call.weights = digest_of(content)
            self._context.with_retries(self._store.write, keys.global_weights(self._uid), content)
        self._context.with_retries(self._store.save, keys.call(self._uid), call)
        return call

    def _reply(self, site: str, call: Call) -> Reply | None:
        with suppress(CorruptError):  # it counts as no answer
            if (answer := self._store.load(keys.answer(self._uid, site), Answer)) and answer.call == call.id:
                return Reply(answer, self._update(site, call) if call.kind == "train" else None)
        return None

    def _update(self, site: str, call: Call) -> Weights | None:
        content = self._store.read(keys.update(self._uid, site))
        return next(iter(unpack(content and self._recipient.unseal(content, call, site))), None)


class SupersededError(Exception):
    """The call that a site is working on has been replaced by another."""


class SiteTransport:
    """It waits for calls, and sends one site's answers."""

    def __init__(self, name: str, exchange: Store, context: Context) -> None:
        self._name, self._exchange, self._context, self._uid = name, exchange, context, context.attempt.owner
        self._current: Call | None = None
        self._answered: Call | None = None
        self._look_up_at = 0.0

    def next_call(self) -> Call:
        calls = (self._context.with_retries(self._latest) for _ in _polls(self._context))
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
            content = seal(pack([update]), call, self._name)
            with_retries(exchange.write, keys.update(self._uid, self._name), content)
        with_retries(exchange.save, keys.answer(self._uid, self._name), answer)
        self._answered = call

    def heartbeat(self) -> None:
        """Gives up work that nobody waits for any more, or a slow site would begin every round late."""
        self._context.heartbeat()
        if time.monotonic() >= self._look_up_at:
            self._look_up_at = time.monotonic() + _LOOK_UP_SECONDS
            with suppress(BlockedError):
                if self._latest() != self._current:
                    raise SupersededError

    def _latest(self) -> Call | None:
        if self._context.uses_bucket:  # the engine itself stops a site that is inside the cluster
            self._check_for_ending()
        return self._read(keys.call(self._uid), Call)

    def _check_for_ending(self) -> None:
        with suppress(BlockedError):  # reading the call reports what is wrong with the bucket
            if ending := self._read(keys.ending(self._uid), Ending):
                if not ending.reason:
                    raise PermanentError("FederationDeleted", "The federation was deleted. A new one needs a new key.")
                advice = "Once its owner has mended that, the same command rejoins."
                raise PermanentError("FederationFailed", f"The federation failed with {ending.reason}. {advice}")

    def _read(self, key: str, kind: type[Broadcast]) -> Broadcast | None:
        content = self._exchange.read(key)
        return parse(key, content, kind) if content else None


def _polls(context: Context) -> Iterator[float]:
    """Yields the seconds waited, for ever. A pause adds at most a tenth to a wait."""
    began = time.monotonic()
    while True:
        context.heartbeat()
        yield (waited := time.monotonic() - began)
        context.stopping.wait(min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, waited / 10)))
