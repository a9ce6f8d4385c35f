import json

from tests.cluster.kit import Search, kubectl, mocnn


def test_a_guided_search_of_resnets_by_latency(tmp_path):
    block = {"layers": {"min": 1, "max": 2}, "width": {"min": 8, "max": 64, "step": 8}}
    search = Search.apply(
        "timed",
        space={"family": "resnet", "blocks": [block, block], "maxLatency": "1s"},
        search={"algorithm": "guided", "cost": "latency", "population": 5, "generations": 2},
        latency={"nodeSelector": {"serves": "models"}, "networks": 16},
        training={"maxEpochs": 3},
        models=[
            {"name": "quick", "pick": "cheapest", "maxLatency": "500ms"},
            {"name": "small", "maxBytes": "100K", "int8": True},
        ],
        finalTraining={"epochs": 3},
        parallelism=2,
    )
    assert search.wait(lambda status: status.get("reason") == "Unschedulable")["dataset"]["images"] == 1797
    kubectl("label", "nodes", "--all", "serves=models", "--overwrite")
    status = search.ends(seconds=400)

    assert status["trained"] == 10
    assert status["latency"]["networks"] == 16
    latencies = [member["latencyMs"] for member in status["front"]]
    assert latencies == sorted(latencies)
    model, small = status["models"]
    assert model["architecture"] == status["front"][0]["architecture"]
    mocnn("fetch", "timed", "--output", tmp_path)
    assert small["phase"] == "Ready"
    assert (tmp_path / "small/model-raw-int8.onnx").stat().st_size <= 100_000
    assert json.loads((tmp_path / "quick/card.json").read_text())["latency"]["milliseconds"] == model["latencyMs"] > 0
    assert "latencyMs" in mocnn("front", "timed", "--csv")
