"""Whether `mocnn run` continues what its output folder holds."""

from mocnn.local.identity import identify
from mocnn.store import keys
from tests.support.world import World


def test_a_damaged_last_run_does_not_stop_another():
    world = World()
    world.store.write(keys.state("last", "ArchitectureSearch"), b"{")
    world.store.write(keys.LAST_RUN, b"last")
    assert identify(world.search, lambda _: world.search, world.store, print).metadata.uid.endswith("-1")
