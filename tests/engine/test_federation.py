import json

import pytest

from mocnn.api.status import Cause
from mocnn.documents.exchange import Call, Departure, Ending, History, Quorum, Round
from mocnn.engine import AttemptStatus
from mocnn.engine.prune import prunable
from mocnn.kinds.federation.state import FederationState
from mocnn.kube.jobs.manifest import TrainerImage, build_job
from mocnn.store import keys
from tests.support.specs import blocks, dense
from tests.support.world import Federation, World

SITES = [
    {"name": "a", "dataset": {"source": "pvc://a"}, "trainer": {"nodeSelector": {"at": "a"}, "gpus": 0}},
    {"name": "a-1", "dataset": {"source": "pvc://other"}},
    {"name": "far", "external": True},
]
BROKEN = Cause(reason="OutOfMemory", message="Too much.")


def test_each_site_gets_its_own_data_and_placement_and_the_coordinator_neither():
    world = Federation(sites=SITES, trainer={"priorityClassName": "high"})
    world.step()
    pods = {
        name: build_job(world.search, attempt, TrainerImage("", "", []))["spec"]["template"]["spec"]
        for name, attempt in world.tasks.items()
    }
    assert {
        name: (
            [volume["persistentVolumeClaim"]["claimName"] for volume in pod["volumes"][1:]],
            pod["nodeSelector"],
            pod["containers"][0]["resources"]["limits"].get("nvidia.com/gpu"),
            pod["priorityClassName"],
        )
        for name, pod in pods.items()
    } == {
        "coordinator-1": ([], {}, None, "high"),
        "at-a-1": (["a"], {"at": "a"}, None, "high"),
        "at-a-1-1": (["other"], {}, 1, "high"),
    }


def test_it_ends_with_the_coordinator_and_leaves_nothing_running():
    world = Federation()
    world.step()
    world.complete("coordinator-1")
    assert world.step().phase == "Succeeded"
    assert world.executions == {}
    assert list(world.state.ready_models()) == ["test"]


def test_a_crashed_site_is_restarted_beside_one_with_a_similar_name():
    world = Federation(sites=SITES)
    world.step()
    world.end("at-a-1")
    world.step()
    assert sorted(world.running) == ["at-a-1-1", "at-a-2", "coordinator-1"]


def test_a_failed_site_is_named_and_not_waited_for_unless_it_is_needed():
    world = Federation(minSites=1)
    world.step()
    world.end("at-site-2-1", BROKEN)
    status = world.step()
    assert status.phase == "Preparing"
    assert [site.problem for site in status.sites] == [None, BROKEN]
    assert world.store.load(keys.quorum("uid"), Quorum).failed == ["site-2"]

    world.spec.min_sites = 2
    world.step()
    world.end("at-site-2-2", BROKEN)
    assert world.step().message == "Site site-2: Too much."
    assert world.executions == {}


def test_crashes_with_rounds_between_them_do_not_add_up_and_a_failed_run_is_not_pruned():
    world, history = Federation(), History()
    settings = dict.fromkeys(("learning_rate", "local_epochs", "server_learning_rate", "reward", "sites_scored"), 1)
    for number in range(1, 6):
        world.step()
        history.rounds.append(Round(number=number, score={"loss": 1, "metric": 1}, sites={"site-1": {}}, **settings))
        world.store.save(keys.history("uid"), history)
        world.end(f"at-site-1-{number}")
        world.end(f"coordinator-{number}")
    assert world.step().phase == "Preparing"
    assert world.step().round == 5
    for number in (6, 7, 8):
        world.end(f"coordinator-{number}")
        status = world.step()
    assert status.phase == "Failed"
    assert prunable(world.store, (), lambda _: True) == []


def test_status_says_when_the_sites_cannot_all_run():
    world = Federation()
    world.step()
    world.executions["at-site-2-1"] = AttemptStatus(
        stage="waiting", cause=Cause(reason="WaitingForGpu", message="None.")
    )
    status = world.step()
    assert status.reason == "SitesNotScheduled"
    assert status.is_stuck
    assert status.message == "All sites must run at once, and 1 of 2 do. Site site-2: WaitingForGpu: None."


def test_a_model_is_picked_from_a_search_once_that_has_ended_and_never_from_a_deleted_namesake():
    deleted = World("deleted", space={"blocks": blocks()})
    deleted.finish()
    world = Federation(deleted.store, model={"fromSearch": {"name": "test", "pick": "cheapest"}})
    assert world.step().reason == "WaitingForSearch"
    search, world.searches["test"] = World("search", world.store), "search"
    assert world.step().reason == "WaitingForSearch"
    search.begin()
    assert world.step().reason == "WaitingForSearch"
    assert world.running == []
    cheapest = search.finish().front[0]
    world.step()
    network = world.tasks["coordinator-1"].task.plan.network
    assert network.architecture == cheapest.architecture
    assert network.image_size == 8


def test_a_pretrained_network_from_a_search_comes_with_its_weights_and_its_resolution():
    search = World("search", space={"blocks": None, "backbones": ["tiny.in1k"]}, training={"recipe": "fast"})
    cheapest = search.finish().front[0].architecture
    world = Federation(search.store, model={"fromSearch": {"name": "test", "pick": "cheapest"}})
    world.searches["test"] = "search"
    world.step()
    network = world.tasks["coordinator-1"].task.plan.network
    assert network.family == "pretrained"
    assert network.architecture == cheapest
    assert network.asset.name == "tiny.in1k"
    assert network.image_size == cheapest.variables["resolution"]


def test_a_search_with_no_candidates_has_no_network_to_give():
    known = {"name": "known", "architecture": dense([2, 8, 2, 8]).plain()}
    search = World("search", search={"generations": 0}, models=[known])
    search.finish()
    world = Federation(search.store, model={"fromSearch": {"name": "test"}})
    world.searches["test"] = "search"
    assert world.step().reason == "NoSuchNetwork"


def test_a_search_of_no_generations_is_waited_for_while_its_candidates_train():
    search = World("search", search={"generations": 0}, models=[{"name": "small", "maxFlops": "300K"}])
    search.begin()
    world = Federation(search.store, model={"fromSearch": {"name": "test"}})
    world.searches["test"] = "search"
    assert world.step().reason == "WaitingForSearch"


def test_a_search_that_has_failed_is_told_from_one_that_has_not_ended():
    search = World("search")
    world = Federation(search.store, model={"fromSearch": {"name": "test"}})
    assert "does not exist" in world.step().message
    world.searches["test"] = "search"
    search.step()
    assert "has not ended yet" in world.step().message
    search.end("prepare-1", BROKEN)
    search.step()
    assert world.step().phase == "Pending"
    assert "failed with OutOfMemory" in world.step().message


def test_external_sites_hear_that_the_state_of_the_search_is_damaged():
    world = Federation(sites=SITES, model={"fromSearch": {"name": "test"}})
    world.searches["test"] = "search"
    world.store.write(keys.state("search", "ArchitectureSearch"), b"{")
    assert world.step().phase == "Failed"
    assert world.store.load(keys.ending("uid"), Ending).reason == "CorruptSearchState"


def test_pruning_takes_the_exchange_of_an_ended_federation_and_keeps_its_model():
    world = Federation()
    world.step()
    assert prunable(world.store, (), lambda _: True) == []
    world.complete("coordinator-1")
    world.step()
    assert [entry.key for entry in prunable(world.store, (), lambda _: True)] == [keys.call("uid"), keys.quorum("uid")]


@pytest.mark.parametrize(("first_format", "selector"), [(3, {}), (1, {"gpu": "yes"})])
def test_an_empty_setting_of_a_site_clears_the_federations_unless_the_first_release_wrote_it(first_format, selector):
    sites = [{"name": "a", "dataset": {"source": "pvc://a"}, "trainer": {"nodeSelector": {}}}]
    world = Federation(sites=sites, trainer={"nodeSelector": {"gpu": "yes"}})
    world.step()
    state = world.state.model_copy(update={"first_format": first_format})
    state.adopt(world.spec)
    assert world.tasks["at-a-1"].task.pod(state.spec).node_selector == selector


@pytest.mark.parametrize("meanwhile", [lambda *_: None, World.complete, lambda world, name: world.end(name, BROKEN)])
def test_the_end_of_a_crashed_sites_log_is_stored_nowhere_whatever_the_coordinator_does(meanwhile):
    world = Federation(sites=SITES)
    for attempt in (1, 2, 3):
        world.step()
        world.end(f"at-a-{attempt}", Cause(reason="TrainerCrashed", message="It exited with code 139.\nJo.png"))
    meanwhile(world, "coordinator-1")
    status = world.step()
    assert status.sites[0].problem.message == "It exited with code 139."
    assert "Jo.png" not in str(status)
    assert not any(b"Jo.png" in world.store.read(entry.key) for entry in world.store.entries(""))


def test_external_sites_hear_of_a_failure_until_it_is_mended():
    world = Federation(sites=SITES)
    world.step()
    world.end("at-a-1", BROKEN)
    world.step()
    assert world.store.load(keys.ending("uid"), Ending).reason == "OutOfMemory"
    world.spec.min_sites = 2
    world.step()
    assert world.store.read(keys.ending("uid")) == b""


def test_raising_the_rounds_of_a_finished_run_reopens_it_on_the_same_checkpoint():
    world = Federation()
    world.step()
    first = world.tasks["coordinator-1"]
    world.store.write(first.checkpoint_key, b"kept")
    world.store.save(keys.call("uid"), Call(kind="finish", round=3, network={"family": "vgg9"}, seed=0, local={}))
    world.store.save(world.tasks["at-site-1-1"].result_key, Departure(round=3))
    world.end("at-site-1-1")
    world.complete("coordinator-1")
    assert world.step().phase == "Succeeded"

    assert not world.spec.may_become(world.spec.model_copy(update={"rounds": 2}))
    world.spec.rounds = 5
    world.step()
    second = world.tasks["coordinator-2"]
    assert sorted(world.running) == ["at-site-1-2", "at-site-2-2", "coordinator-2"]
    assert second.task.rounds == 5
    assert world.store.read(second.checkpoint_key) == b"kept"
    assert world.store.read(keys.call("uid")) == b""
    assert list(world.state.ready_models()) == ["test"]

    world.spec.rounds = 6
    for _ in range(3):
        world.step()
    assert world.tasks["coordinator-3"].task.rounds == 6
    assert "coordinator-2" not in world.running


def test_an_earlier_releases_tasks_are_replaced_by_todays():
    world = Federation()
    world.step()
    stored = world.state.plain() | {"format": 2}
    stored["coordination"]["launch"]["task"]["order"]["plan"]["method"] = 2
    world.store.write(keys.state("uid", FederationState.kind), json.dumps(stored).encode())
    for _ in range(2):
        world.step()
    assert sorted(world.running) == ["at-site-1-2", "at-site-2-2", "coordinator-2"]
