import pytest

from mocnn.api.errors import InputError
from mocnn.engine.prune import prunable
from mocnn.store import keys
from tests.support.world import DATASET, World


def doomed(store, named=(), alive=()):
    return {entry.key for entry in prunable(store, named, lambda state: state.uid in alive)}


def test_it_takes_only_what_can_be_made_again_and_nothing_in_use():
    world = World()
    world.begin()
    checkpoint = f"{keys.checkpoints('uid')}/x.safetensors"
    for key in (checkpoint, "uploads/abc/pets.zip", "datasets/my-own/cat.png"):
        world.store.write(key, b"x")
    world.complete(world.running[0])
    attempts = [entry.key for entry in world.store.entries(keys.attempts("uid"))]
    assert doomed(world.store, alive=["uid"]) == set()
    assert doomed(world.store) == {checkpoint, keys.dataset(DATASET.digest), *attempts}

    World("preparing", world.store).step()
    attempts = [entry.key for entry in world.store.entries(keys.attempts("uid"))]
    assert doomed(world.store, alive=["preparing"]) == {checkpoint, *attempts}


def test_a_named_search_goes_with_the_results_that_no_other_holds():
    short = World("short", search={"generations": 1})
    short.finish()
    long = World("long", short.store)
    status = long.finish()
    taken = doomed(short.store, named=["long"])
    assert keys.state("long", "ArchitectureSearch") in taken
    assert len([key for key in taken if key.startswith("results/")]) == status.trained
    assert not taken & {
        keys.state("short", "ArchitectureSearch"),
        *(each.result_key for each in short.state.candidates),
    }

    with pytest.raises(InputError, match="Delete the resource"):
        doomed(short.store, named=["long"], alive=["long"])
    with pytest.raises(InputError, match="2 stored resources match"):
        doomed(short.store, named=["test"])
