"""The main job, end to end."""

import json
import re
import urllib.request
from collections import Counter

from tests.cluster.kit import GPU_ON_CPU, OPERATOR, Search, get, kubectl, mocnn, signal_container, until, watching_pods
from tests.support.specs import ROOT, blocks


def test_gpu_jobs_yield_a_front_though_the_operator_is_killed_and_a_twin_trains_nothing():
    spec = {
        "space": {"blocks": blocks(growth=(2, 10), count=2)},
        "search": {"algorithm": "omopso", "population": 4, "generations": 2},
        "training": {"maxEpochs": 6, "batchSize": 64},
        "trainer": GPU_ON_CPU,
        "parallelism": 3,
    }
    with watching_pods("main") as pods:
        search = Search.apply("main", **spec)
        search.wait(
            lambda status: status.get("reason") == "WaitingForGpu" and (status["running"], status["waiting"]) == (2, 1)
        )
        search.wait(lambda status: status["trained"] >= 1 and "estimatedFinish" in status)
        signal_container(get("pods", "-l", OPERATOR)[0], "KILL")
        search.wait(lambda status: status["generation"] == 2)
        kubectl("delete", "pod", "-l", OPERATOR, "--wait=false")
        kubectl("wait", "--for=condition=Succeeded", "archsearch/main", "--timeout=300s")

    status = search.ends()
    trainers = {pod["metadata"]["uid"]: pod for pod in pods if "prepare" not in pod["metadata"]["name"]}.values()
    per_network = Counter(pod["metadata"]["labels"]["mocnn.io/task"].rpartition("-")[0] for pod in trainers)
    assert list(per_network.values()) == [1] * status["trained"]
    assert {pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] for pod in trainers} == {"1"}
    assert status["trained"] > 4
    assert status["failed"] == status["cached"] == 0
    assert status["gpuHours"] > 0
    assert 0 < status["hypervolume"] < status["bestAccuracy"]
    assert status["bestAccuracy"] > 0.5

    header, row = kubectl("get", "archsearch", "main", "-o", "wide").splitlines()
    shown = {title[0]: row[title.start() :].partition(" ")[0] for title in re.finditer(r"\S+", header)}
    assert shown["PHASE"] == "Succeeded"
    assert shown["GEN"] == "2"
    assert shown["FAILED"] == "0"
    assert shown["LEFT"] == ""
    assert shown["TRAINED"] == f"{status['trained']}/{status['trained']}"
    assert int(shown["FRONT"]) == len(status["front"]) >= 2
    assert float(shown["BEST-VAL-ACCURACY"]) == status["bestAccuracy"]
    events = {event["reason"] for event in get("events", "--field-selector", "involvedObject.name=main")}
    assert {"Prepared", "NewGeneration", "Succeeded"} <= events
    assert not search.children("jobs")

    with watching_pods("twin") as pods:
        twin = Search.apply("twin", **spec).ends()
    assert twin["trained"] == 0
    assert twin["cached"] == status["trained"]
    assert twin["front"] == status["front"]
    assert {pod["metadata"]["labels"]["mocnn.io/task"] for pod in pods} == {"prepare-1"}

    (operator,) = until(lambda: (found := get("pods", "-l", OPERATOR))[1:] == [] and found)
    with urllib.request.urlopen(f"http://{operator['status']['podIP']}:8080/metrics", timeout=10) as response:
        metrics = response.read().decode()
    assert f'mocnn_search_candidates{{namespace="default",search="twin",state="cached"}} {twin["cached"]}' in metrics
    logs = [json.loads(line) for line in kubectl("logs", operator["metadata"]["name"]).splitlines()]
    assert any(entry.get("resource") == "twin" for entry in logs)


def test_the_first_example_works_with_the_charts_defaults(tmp_path):
    kubectl("apply", "-f", ROOT / "manifests/search.yaml")
    status = Search("digits").ends(seconds=900)
    assert status["frontSize"] >= 4
    assert status["bestAccuracy"] > 0.95
    assert status["models"][0]["testAccuracy"] > 0.9
    assert status["front"][0]["id"] in mocnn("front", "digits")

    mocnn("report", "digits", "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall('<tr data-id="(.*?)"', page) == [member["id"] for member in status["front"]]
    assert page.count(f"<dd>{status['models'][0]['testAccuracy']:.2%} ") >= 1
    assert page.count('src="data:image/jpeg') > 0  # from the bucket
