"""Brings the stored state of a search from each earlier format to the next."""

from mocnn.api.base import digest
from mocnn.api.duration import seconds_in
from mocnn.api.network import Architecture
from mocnn.api.space import Space
from mocnn.documents.base import Json
from mocnn.documents.cards import CARD, WEIGHTS


def _from_format_1(state: Json) -> None:
    """Format 1 doesn't say which image gave a result, but a result's key shows whether it was the spec's."""
    spec, space = state["spec"], Space.model_validate(state["spec"]["space"])
    for candidate in filter(lambda each: each.get("resultKey"), state.get("candidates", ())):
        task = {"kind": "candidate", "datasetDigest": state["dataset"]["digest"], "family": space.family}
        task |= {"architecture": space.architecture(candidate["point"]), "recipe": spec["training"], "behaviour": 1}
        task |= {name: spec["search"][name] for name in ("metric", "seed")}
        image = spec["trainer"].get("image")
        images = {f"results/{digest(task | {'image': image})}.json": image, f"results/{digest(task)}.json": None}
        candidate["image"] = images.get(candidate["resultKey"], "an earlier trainer.image")


def _from_format_2(state: Json) -> None:
    spec = state["spec"]
    for section in ("training", "finalTraining"):
        spec[section]["recipe"] = spec[section].get("recipe") or "paper"
    if (recipe := spec["training"]["recipe"]) == "paper":
        state["defaultRecipe"] = recipe
    if (final := spec["finalTraining"]["recipe"]) == "paper" and (recipe != final or "backbones" in spec["space"]):
        state["defaultFinalRecipe"] = final

    state |= {
        new: state.pop(old) for old, new in (("shelf", "archive"), ("profiling", "latencySurvey")) if old in state
    }
    if spec["search"]["cost"] == "latency":  # its timings covered the whole space, in float
        state["timedFor"] = [1e6, False]
    state["assets"] = state.get("fetching", {}).get("result", {}).get("files", {})
    if "backbones" in spec["space"]:
        spec["space"] |= {"widths": [1], "maxDroppedStages": 6}
    if spec.get("timeLimit") and (survey := state.get("surveys", {}).get("survey", {}).get("result")):
        survey["cutShortAt"] = 0.18 * seconds_in(spec["timeLimit"]) if "backbones" in spec["space"] else None
    if state["phase"] == "Succeeded":
        state |= {"ending": state.get("cause"), "hasSucceeded": True}
    for candidate in state.get("candidates", ()):
        migrate_candidate(candidate)

    state["trainings"], state["continued"] = {}, []
    if (control := state.pop("control", None)) and control.get("result"):
        del control["distilledAccuracy"]
        control.pop("seconds", None)
        state["trainings"][Architecture.model_validate(control.pop("architecture")).id] = [control]
    chosen = {choice.get("model") for choice in state.get("choices", ())}
    for name, model in state.get("models", {}).items():
        model.pop("seconds", None)
        model["int8"] = bool(model.get("int8"))
        if name in chosen and model.get("result"):
            model["training"], architecture = f"trained-{name}", Architecture.model_validate(model["architecture"]).id
            record = {"id": model["training"], "result": _network_of(model, state["dataset"])}
            state["trainings"].setdefault(architecture, []).append(record)
            state["continued"].append(architecture)


def migrate_candidate(candidate: Json) -> None:
    """In format 2, a short trial had a record of its own."""
    candidate.pop("seconds", None)
    if latency := candidate.pop("latencyMs", None):
        candidate["shipped"] = {"float32": {"latency": latency}}
    if short := candidate.pop("short", None):
        candidate["gpuSeconds"] += short["gpuSeconds"]
        candidate["launches"] = candidate["launches"] or short["launches"]
        candidate |= {"short": short.get("result"), "estimate": short.get("estimate")}


def _network_of(model: Json, dataset: Json) -> Json:
    """A model's own weights are the only ones that earlier releases kept."""
    card, validation = model["result"], sum(dataset["counts"]["validation"])
    weights = f"{model['resultKey'].removesuffix(CARD)}{card['weightsDigest']}/{WEIGHTS}"
    return {name: card.get(name) for name in ("flops", "parameters", "trainSeconds", "teacher")} | {
        "weights": {"key": weights, "checksum": {"sha256": card["weightsDigest"]}},
        "heldOut": min(1 / 2, 500 / validation) if card["training"].get("recipe") == "fast" else 0,
        "lineage": [card["training"]],
        "accuracy": 0,
        "device": "unknown",
        "losses": [],
        "accuracies": [],
    }


MIGRATIONS = {1: _from_format_1, 2: _from_format_2}
