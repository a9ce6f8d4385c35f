"""Shares a namespace's cap on Jobs evenly among its resources."""

import heapq
import itertools
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from mocnn.api.status import Cause
from mocnn.engine.runner import Allowance
from mocnn.kube.controller.workers import Key


@dataclass
class _Claim:
    uid: str
    wanted: int
    held: int
    together: bool
    """Its Jobs are of use only all at once."""
    turn: int
    """Rises whenever it starts a Job. Of two equal claims, the lower goes first."""
    obstacle: Cause | None
    """Why its Jobs can't start. It then gets only the places that nobody else wants."""
    allowed: int = 0


class Shares:
    """Hands out places as Jobs end. With more resources than places, they take turns."""

    def __init__(self, cap: int, jobs: Callable[[str], Counter[str]], wake: Callable[[Key], None]) -> None:
        """A cap of 0 is none. `jobs` counts a namespace's unfinished Jobs by their resource's UID."""
        self._cap, self._jobs, self._wake = cap, jobs, wake
        self._lock = threading.Lock()
        self._claims: defaultdict[str, dict[Key, _Claim]] = defaultdict(dict)
        self._outdated: set[Key] = set()
        self._turns = itertools.count()

    def claim(
        self, key: Key, uid: str, wanted: int, held: int, *, together: bool, obstacle: Cause | None = None
    ) -> Allowance:
        if not self._cap:
            return Allowance(wanted)
        _, namespace, _ = key
        jobs = self._jobs(namespace)
        with self._lock:
            claims = self._claims[namespace]
            turn = claims[key].turn if key in claims else next(self._turns)
            claims[key] = claim = _Claim(uid, wanted, held, together, turn, obstacle)
            claim.allowed = self._allowances(claims, jobs)[key]
            if claim.allowed > held:
                claim.held, claim.turn = claim.allowed, next(self._turns)
            self._outdated.discard(key)
            self._wake_outdated(claims, jobs, but=key)
        return Allowance(claim.allowed, self._cause(claim))

    def withdraw(self, key: Key) -> None:
        """Its Jobs go on counting for as long as they last."""
        _, namespace, _ = key
        if not self._claims.get(namespace):
            return
        jobs = self._jobs(namespace)
        with self._lock:
            self._claims[namespace].pop(key, None)
            self._outdated.discard(key)
            self._wake_outdated(self._claims[namespace], jobs, but=key)

    def has_changed(self, key: Key) -> bool:
        """Returns whether its share has changed since the resource last made its claim."""
        return key in self._outdated

    def _wake_outdated(self, claims: dict[Key, _Claim], jobs: Counter[str], but: Key) -> None:
        for key, allowed in self._allowances(claims, jobs).items():
            if key != but and allowed != claims[key].allowed and key not in self._outdated:
                self._outdated.add(key)
                self._wake(key)

    def _allowances(self, claims: dict[Key, _Claim], jobs: Counter[str]) -> dict[Key, int]:
        """Each one's even share, as far as there are free places for it."""
        claimed = {claim.uid for claim in claims.values()}
        places = self._cap - sum(count for uid, count in jobs.items() if uid not in claimed)
        free = max(0, places - sum(claim.held for claim in claims.values()))
        shares, allowances = self._deal(claims, places), {}
        for key, claim in claims.items():
            allowed = min(shares[key], claim.held + free)
            allowances[key] = min(allowed, claim.held) if claim.together and allowed < claim.wanted else allowed
        return allowances

    def _deal(self, claims: dict[Key, _Claim], places: int) -> Counter[Key]:
        """One place at a time to whoever has fewest. Places that are dealt but not yet usable are kept free."""
        shares: Counter[Key] = Counter()

        def rank(key: Key) -> tuple[bool, int, bool, int, Key]:
            would_start_a_job = shares[key] >= claims[key].held
            return claims[key].obstacle is not None, shares[key], would_start_a_job, claims[key].turn, key

        queue = [rank(key) for key, claim in claims.items() if claim.wanted and not self._can_never_fit(claim)]
        heapq.heapify(queue)
        while queue and places > 0:
            *_, key = heapq.heappop(queue)
            dealt = min(places, claims[key].wanted) if claims[key].together else 1
            shares[key] += dealt
            places -= dealt
            if shares[key] < claims[key].wanted:
                heapq.heappush(queue, rank(key))
        return shares

    def _can_never_fit(self, claim: _Claim) -> bool:
        return claim.together and claim.wanted > self._cap

    def _cause(self, claim: _Claim) -> Cause:
        limit = f"The namespace may have {self._cap} Jobs at once (the chart's maxJobsPerNamespace)"
        if self._can_never_fit(claim):
            return Cause(reason="JobCapTooLow", message=f"{limit}, and this needs {claim.wanted} at once.")
        return claim.obstacle or Cause(reason="WaitingForTurn", message=f"{limit}. It goes on when its turn comes.")
