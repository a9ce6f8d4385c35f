import json

import pytest

from mocnn.local.manifest import load_manifest
from tests.cluster.kit import Federation, Search, kubectl, run
from tests.support.specs import ACCEPTED, EXAMPLES, REFUSED, blocks, manifest

DRY_RUN = ("kubectl", "apply", "--dry-run=server", "-o", "json", "-f")


@pytest.mark.parametrize(("spec", "field"), REFUSED.values(), ids=REFUSED)
def test_a_bad_spec_is_refused_by_field(spec, field):
    done = run(*DRY_RUN, "-", stdin=manifest(spec), check=False)
    assert done.returncode
    assert field in done.stderr


@pytest.mark.parametrize(
    "text",
    [*map(manifest, ACCEPTED.values()), *(path.read_text() for path in EXAMPLES)],
    ids=[*ACCEPTED, *(path.name for path in EXAMPLES)],
)
def test_the_api_server_and_mocnn_run_read_the_same_spec(text, tmp_path):
    path = tmp_path / "search.yaml"
    path.write_text(text)
    stored = json.loads(run(*DRY_RUN, path).stdout)["spec"]
    spec = load_manifest(path).spec
    assert type(spec).model_validate(stored) == spec
    assert stored["trainer"]["stallSeconds"] == 1800


@pytest.mark.parametrize(("claim", "is_accepted"), [("photos", True), ("other", False)])
def test_unlabelled_images_must_be_on_the_sources_claim(claim, is_accepted):
    spec = f"dataset: {{source: pvc://photos/labelled, unlabelled: pvc://{claim}/more}}"
    assert (run(*DRY_RUN, "-", stdin=manifest(spec), check=False).returncode == 0) == is_accepted


def test_only_some_fields_can_change():
    search = Search.apply("edits", suspend=True, search={"generations": 3})
    for change, field in [
        ({"dataset": {"source": "builtin:cifar10"}}, "spec.dataset"),
        ({"dataset": {"imageSize": 16}}, "spec.dataset"),
        ({"space": {"blocks": blocks(count=2)}}, "spec.space"),
        ({"training": {"maxEpochs": 3}}, "spec.training"),
        ({"search": {"seed": 1}}, "spec.search.seed"),
        ({"search": {"population": 9}}, "spec.search.population"),
        ({"search": {"generations": 2}}, "spec.search.generations"),
        ({"search": None}, "spec.search"),
    ]:
        with pytest.raises(AssertionError, match=f"{field}[.a-z]*: Invalid value"):
            search.patch(**change)
    search.patch(search={"generations": 4}, parallelism=1, models=[{"name": "best"}], trainer={"gpus": 1})
    assert search.wait(lambda status: status["phase"] == "Suspended")["models"] == [
        {"name": "best", "phase": "Pending"}
    ]


def test_only_a_federations_placement_and_patience_can_change():
    north, south = {"name": "north", "dataset": {"source": "pvc://north"}}, {"name": "south", "external": True}
    federation = Federation.apply("edits", suspend=True, sites=[north, south])
    for change, field in [
        ({"sites": [north]}, "spec.sites"),
        ({"sites": [north | {"dataset": {"source": "pvc://other"}}, south]}, "spec.sites"),
        ({"sites": None, "simulation": {"dataset": {"source": "builtin:digits"}}}, "spec.sites"),
        ({"tuning": {"agent": "mlp"}}, "spec.tuning"),
    ]:
        with pytest.raises(AssertionError, match=f"{field}: Invalid value"):
            federation.patch(**change)
    federation.patch(sites=[south, north | {"trainer": {"gpus": 1}}], minSites=1, roundTimeoutSeconds=5)
    federation.wait(lambda status: status["phase"] == "Suspended")


def test_kubectl_explains_the_fields():
    assert "Particles in the swarm" in kubectl("explain", "archsearch.spec.search.population")
