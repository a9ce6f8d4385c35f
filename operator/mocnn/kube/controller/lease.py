"""Makes sure that one operator acts at a time: an evicted pod can overlap its replacement."""

import logging
import os
import threading
import time

from kubernetes.client import CoordinationV1Api
from kubernetes.leaderelection.electionconfig import Config
from kubernetes.leaderelection.leaderelection import LeaderElection
from kubernetes.leaderelection.resourcelock.leaselock import LeaseLock

from mocnn.kube.client import Cluster

log = logging.getLogger(__name__)

NAME = "mocnn-operator"
_DURATION, _GIVE_UP, _RENEW = 25, 15, 2


class Lease:
    """The right to act, which one operator holds at a time."""

    def __init__(self, cluster: Cluster, namespace: str, identity: str) -> None:
        self._cluster, self._namespace = cluster, namespace
        lock = LeaseLock(NAME, namespace, identity)
        lock.api_instance = CoordinationV1Api(cluster.client)
        self._election = LeaderElection(Config(lock, _DURATION, _GIVE_UP, _RENEW, lambda: None, None))
        self._renewed = 0.0
        self._released = threading.Event()

    def acquire(self) -> None:
        """Waits for the Lease. From then on, losing it ends the process."""
        while not self._renew():
            time.sleep(_RENEW)
        log.info("Holding the Lease")
        threading.Thread(target=self._keep, daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()  # apart, because a renewal can hang

    def check(self) -> None:
        """Exits well before anyone else may take over."""
        if time.monotonic() - self._renewed > _GIVE_UP:
            log.error("Lost the Lease")
            os._exit(1)

    def release(self) -> None:
        """Spares the next operator the wait."""
        self.check()
        self._released.set()
        self._cluster.delete("leases", self._namespace, NAME)

    def _renew(self) -> bool:
        began = time.monotonic()
        try:
            held = bool(self._election.try_acquire_or_renew())
        except Exception as error:
            log.warning("Cannot reach the Lease: %s", type(error).__name__)
            return False
        if held:
            self._renewed = began
        return held

    def _keep(self) -> None:
        while not self._released.wait(_RENEW):
            self._renew()

    def _watch(self) -> None:
        while not self._released.wait(0.5):
            self.check()
