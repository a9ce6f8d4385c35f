"""Trainers that are interrupted, lost or broken."""

import json

import pytest

from mocnn.store import keys
from tests.cluster.kit import GPU_ON_CPU, Search, apply, bucket, kubectl, script, signal_container, until

LONG = {"maxEpochs": 100, "patience": 100, "batchSize": 32}


def evict(pod):
    name = pod["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    kubectl("create", "--raw", f"/api/v1/namespaces/default/pods/{name}/eviction", "-f-", stdin=json.dumps(eviction))
    return name


def test_interruptions_lose_no_work_and_use_no_retry():
    spec = {
        "search": {"population": 1, "seed": 11},
        "training": LONG,
        "models": [{"name": "best"}],
        "finalTraining": {"epochs": 40, "batchSize": 32},
        "trainer": GPU_ON_CPU,
    }
    search = Search.apply("interrupted", **spec)
    gone = evict(search.training_pod())
    gone = search.training_pod("resumed", other_than=gone)["metadata"]["name"]
    kubectl("drain", "10.88.0.1", "--pod-selector=mocnn.io/task", "--delete-emptydir-data")
    try:
        search.waits_for("Unschedulable")
    finally:
        kubectl("uncordon", "10.88.0.1")
    search.training_pod("resumed", other_than=gone)

    search.patch(suspend=True)
    search.wait(lambda status: status["phase"] == "Suspended")
    until(lambda: not search.children("pods"), 30)
    search.patch(suspend=False, trainer={"resources": {"requests": {"memory": "300Mi"}}})
    assert search.training_pod("resumed")["spec"]["containers"][0]["resources"]["requests"]["memory"] == "300Mi"

    search.training_pod("resumed", other_than=evict(search.training_pod("epoch 2 of 40")))
    search.ends()
    state = search.state()
    (candidate,), (model,) = state.candidates, state.ready_models().values()
    assert {record.failed_attempts for record in state.records()} == {0}

    with bucket() as store:
        assert [entry.key for entry in store.entries(keys.resource(state.uid))] == [
            keys.state(state.uid, "ArchitectureSearch"),
            keys.suspects(state.uid),
        ]
        for record in (candidate, *state.later_trainings(), *state.models.values()):
            store.delete(record.result_key)
        undisturbed = Search.apply("undisturbed", **spec)
        assert undisturbed.ends()["trained"] == 1
        result = undisturbed.state().candidates[0].result
        assert result.losses == candidate.result.losses
        assert result.accuracies == candidate.result.accuracies
        assert [record.attempts for record in undisturbed.state().later_trainings()] == [1]
        assert undisturbed.state().ready_models()["best"].card.weights_digest == model.card.weights_digest


def test_a_preempted_trainer_resumes():
    search = Search.apply(
        "preempted", search={"population": 1, "seed": 16}, training=LONG | {"maxEpochs": 40}, trainer=GPU_ON_CPU
    )
    victim = search.training_pod()["metadata"]["name"]
    apply(
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 1000}
    )
    container = {"name": "urgent", "resources": {"limits": {"nvidia.com/gpu": 2}}, **script("/bin/busybox sleep 5")}
    pod = {"priorityClassName": "urgent", "restartPolicy": "Never", "containers": [container]}
    apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "urgent"}, "spec": pod}, namespace="kube-system")
    search.training_pod("resumed", other_than=victim)
    assert search.ends()["trained"] == 1
    assert search.state().candidates[0].attempts == 1
    assert search.state().candidates[0].failed_attempts == 0


def misbehaving(name, seed, trainer):
    """A search with one good result, whose second candidate runs with these trainer settings."""
    search = Search.apply(name, search={"population": 1, "seed": seed})
    search.ends()
    search.patch(search={"generations": 2}, trainer=trainer)
    return search


def test_a_deleted_job_an_empty_exit_and_a_corrupt_result_are_retried_within_a_limit():
    search = misbehaving("mishaps", 12, script("/bin/busybox sleep 8"))
    search.wait(lambda status: status["running"] == 1)
    kubectl("delete", "jobs", "-l", "mocnn.io/search=mishaps")
    until(lambda: [job for job in search.children("jobs") if job["metadata"]["name"].endswith("-3")])
    with bucket() as store:
        store.write(search.state().candidates[1].current.attempt.result_key, b"{")
    status = search.ends()
    assert [failure["reason"] for failure in status["failures"]] == ["CorruptResult"]
    assert search.state().candidates[1].failed_attempts == 3


@pytest.mark.parametrize(
    ("trainer", "reason", "words"),
    [
        (script("echo first; echo the last line; exit 3"), "TrainerCrashed", "code 3.\nfirst\nthe last line"),
        (script("true"), "NoResult", "without leaving a result"),
        (
            {"resources": {"requests": {"memory": "100Mi"}, "limits": {"memory": "100Mi"}}},
            "OutOfMemory",
            "memory limit",
        ),
    ],
    ids=["crash", "no result", "out of memory"],
)
def test_a_broken_trainer_fails_the_search_with_its_cause_at_max_failures(trainer, reason, words):
    search = misbehaving("broken", 15, trainer | {"stallSeconds": 300})
    search.patch(maxFailures=1)
    status = search.ends("Failed")
    assert status["reason"] == "TooManyFailures"
    assert status["failures"][0]["reason"] == reason
    assert status["frontSize"] == 1
    assert words in status["message"]
    search.patch(maxFailures=2)
    search.ends()


def test_nan_is_not_accuracy_zero():
    status = Search.apply("nan", training={"learningRate": 1e30}).ends("Failed")
    assert [failure["reason"] for failure in status["failures"]] == ["Diverged"] * 2
    assert status["front"] == []


def test_a_hung_trainer_fails_and_a_queued_one_does_not():
    apply(
        {
            "apiVersion": "v1",
            "kind": "ResourceQuota",
            "metadata": {"name": "one"},
            "spec": {"hard": {"requests.nvidia.com/gpu": 1}},
        }
    )
    try:
        search = Search.apply("hung", search={"seed": 13}, training=LONG, trainer=GPU_ON_CPU | {"stallSeconds": 30})
        signal_container(search.training_pod(), "STOP")
        status = search.ends(seconds=400)
    finally:
        kubectl("delete", "quota", "one")
    assert status["trained"] == 1
    assert [failure["reason"] for failure in status["failures"]] == ["Stalled"]


def test_limits_raised_on_a_finished_search_take_effect():
    search = Search.apply(
        "limits", search={"population": 3, "seed": 14}, trainer=GPU_ON_CPU, parallelism=1, training={"maxEpochs": 3}
    )
    search.wait(lambda status: status["trained"] == 1)
    search.patch(maxGpuHours=0.0001)
    assert search.ends()["reason"] == "GpuHoursSpent"
    until(lambda: not search.children("pods"), 30)
    search.patch(maxGpuHours=1, parallelism=2, search={"generations": 2})
    search.wait(lambda status: status["running"] == 2)
    status = search.ends()
    assert status["reason"] == "Completed"
    assert status["trained"] == 6
    assert status["failed"] == 0
