"""Calls and answers as they pass through a store."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from mocnn.api.errors import InputError
from mocnn.api.federation import FederatedTraining
from mocnn.documents.exchange import Quorum
from mocnn.kinds.federation.advance import participations
from mocnn.store import DirectoryStore, keys
from mocnn.tasks.coordinator import Coordinate
from mocnn_trainer.federated import transport
from mocnn_trainer.federated.serialization import digest_of, pack
from mocnn_trainer.tasks.coordinator import coordinate
from mocnn_trainer.tasks.site import participate
from tests.support.federation import plan_for, simulate
from tests.support.pictures import class_files, write_folder
from tests.support.specs import federation
from tests.support.tasks import context_for


@contextmanager
def taking_part(orders, store):
    attempts = [context_for(task, store) for task in orders]
    with ThreadPoolExecutor(len(attempts)) as pool:
        try:
            for context in attempts:
                pool.submit(participate, context.attempt.task, context)
            yield
        finally:
            for context in attempts:
                context.stopping.set()


def test_a_site_drops_work_that_nobody_waits_for(tmp_path, monkeypatch):
    store, spec = DirectoryStore(tmp_path), FederatedTraining.model_validate(federation()).spec
    with simulate() as server:
        weights = pack([server.state.weights])
        endless = server.call("train", 1, weights=digest_of(weights), local={"epochs": 1000})
    store.write(keys.global_weights("uid"), weights)
    store.save(keys.call("uid"), endless)
    steps, heartbeat = itertools.count(), transport.SiteTransport.heartbeat

    def move_on_at_the_third_step(self):
        if next(steps) == 2:
            store.save(keys.call("uid"), server.call("finish", 1))
        heartbeat(self)

    monkeypatch.setattr(transport, "_LOOK_UP_SECONDS", 0)
    monkeypatch.setattr(transport.SiteTransport, "heartbeat", move_on_at_the_third_step)
    task = next(participations(spec, 2))
    participate(task, context_for(task, store))
    assert (next(steps), list(store.entries(keys.site("uid", task.site)))) == (3, [])


def test_sites_that_disagreed_are_heard_afresh_once_that_is_mended(tmp_path):
    north, south = (
        write_folder(tmp_path / name, class_files((cat, "dog"))) for name, cat in (("north", "cat"), ("south", "Cat"))
    )
    sites = [{"name": root.name, "dataset": {"source": str(root)}} for root in (north, south)]
    spec = FederatedTraining.model_validate(federation(sites=sites, rounds=1)).spec
    store, task = DirectoryStore(tmp_path / "store"), Coordinate(plan=plan_for(spec))
    store.save(keys.quorum("uid"), Quorum(min_sites=2, timeout_seconds=1, failed=[]))
    first = context_for(task, store)
    with taking_part(participations(spec, 2), store), pytest.raises(InputError, match="Cat, cat"):
        coordinate(task, first)

    (south / "Cat").rename(south / "cat")
    second = replace(first, attempt=first.attempt.model_copy(update={"name": "task-2"}))
    with taking_part(participations(spec, 2), store):
        assert coordinate(task, second).classes == ["cat", "dog"]
