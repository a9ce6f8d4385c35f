"""The trainer gives up threads that get no core, and takes them back."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from mocnn_trainer import threads
from mocnn_trainer.threads import ThreadGovernor


class Machine:
    """Stands in for the clock, the kernel's statistics and torch."""

    def __init__(self, monkeypatch, count):
        self.threads, self.now, self.queued = count, 0, 0
        monkeypatch.setattr(threads, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(threads, "queued_seconds", lambda: self.queued)
        monkeypatch.setattr(threads, "sys", SimpleNamespace(modules={"torch": self}))
        self.governor = ThreadGovernor()

    def get_num_threads(self):
        return self.threads

    def set_num_threads(self, count):
        self.threads = count

    def run(self, seconds, free_cores):
        """Returns the thread count after each second."""
        counts = []
        for _ in range(seconds):
            self.now += 1
            self.queued += max(0, self.threads - free_cores)
            self.governor.adjust()
            counts.append(self.threads)
        return counts


@pytest.mark.parametrize("free_cores", [8, 7.9])
def test_a_quiet_machine_keeps_every_thread(monkeypatch, free_cores):
    assert set(Machine(monkeypatch, 8).run(100, free_cores)) == {8}


@pytest.mark.parametrize(("free_cores", "kept"), [(7.5, 7), (5, 5), (1, 1), (0.2, 1)])
def test_it_keeps_as_many_threads_as_get_a_core(monkeypatch, free_cores, kept):
    counts = Machine(monkeypatch, 8).run(100, free_cores)
    assert counts[0] == min(counts) == kept
    assert counts.count(kept) >= 90


def test_threads_come_back_once_the_cores_are_free(monkeypatch):
    machine = Machine(monkeypatch, 8)
    assert machine.run(1, 5) + machine.run(1, 2) == [5, 2]
    counts = machine.run(100, 16)
    assert counts[-1] == max(counts) == 8


def test_a_moment_of_crowding_costs_only_a_moment(monkeypatch):
    machine = Machine(monkeypatch, 8)
    for _ in range(10):
        assert machine.run(1, 4) == [4]
        assert machine.run(3, 8) == [8, 8, 8]


def test_a_core_that_is_lent_is_used_until_it_is_taken_back(monkeypatch):
    machine, counts = Machine(monkeypatch, 1), []
    for allowed in (2, 1):
        machine.governor.allow(allowed)
        counts += machine.run(2, free_cores=2)
    assert counts == [2, 2, 1, 1]


TWO_THREADS_ON_ONE_CORE = """
import os, time, torch
from mocnn_trainer.threads import ThreadGovernor

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
torch.set_num_threads(2)
governor, deadline = ThreadGovernor(), time.monotonic() + 60
while torch.get_num_threads() == 2 and time.monotonic() < deadline:
    torch.ones(1_000_000).exp_()
    governor.adjust()
print(torch.get_num_threads())
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_real_threads_that_share_a_core_are_noticed():
    assert subprocess.check_output([sys.executable, "-c", TWO_THREADS_ON_ONE_CORE], text=True).strip() == "1"
