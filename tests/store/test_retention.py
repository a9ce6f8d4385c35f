"""The nightly expiry, on a real MinIO."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from mocnn.kube.retention import expire
from mocnn.store import S3Store, keys
from tests.support.world import World


class Cluster:
    def __init__(self, buckets, live):
        self.storage, self.namespaces, self.live = buckets.get, list(buckets), live

    def find(self, kind, namespace, **_):
        if kind == "secrets":
            return [{"metadata": {"namespace": each}} for each in self.namespaces]
        return [{"metadata": {"uid": uid}} for uid in self.live]


def test_only_what_is_old_and_unneeded_expires_and_a_broken_bucket_stops_no_other(bucket):
    store = S3Store(bucket)
    for uid in ("running", "deleted"):
        world = World(uid, store)
        world.search.metadata.namespace = "vision"
        world.begin()
        store.write(keys.checkpoint(uid, "x"), b"x")
    store.write("uploads/ab/pets.zip", b"x")
    cluster = Cluster({"broken": replace(bucket, bucket="absent"), "vision": bucket}, live=["running"])
    before, now = set(store.entries("")), datetime.now(UTC)

    assert expire(cluster, (), now - timedelta(days=1)) == ["broken"]
    assert set(store.entries("")) == before
    expire(cluster, (), now + timedelta(days=1))
    removed = {"/".join(entry.key.split("/")[:3]) for entry in before - set(store.entries(""))}
    assert removed == {keys.checkpoints("deleted"), keys.attempts("deleted")}
