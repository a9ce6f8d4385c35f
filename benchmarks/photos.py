"""mocnn on real photos, against a fine-tuning script, AutoGluon and LightlyTrain, each given the same time.

python -m benchmarks.photos OUTPUT FOLDER... [--minutes 15] [--only mocnn script] [--autogluon | --lightly PYTHON]

Each FOLDER holds train/ and test/, and perhaps validation/. Figures are kept in OUTPUT, so a second run does only
what is missing. It prints a table, and plots the fronts. A FOLDER from benchmarks.tiled has several labels on an
image, which only mocnn and the script take. Its figures are mean average precision.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import fmean

import plotly.graph_objects as go
from playwright.sync_api import sync_playwright
from plotly.subplots import make_subplots

from mocnn.api.flops import format_flops
from mocnn.local.output import output_folder, stored_run
from mocnn.report.style import BLUE, ORANGE
from tests.support.delivered import delivered_share

CAPS = {"5M": 5e6, "20M": 20e6, "none": float("inf")}


def run_json(*command: object) -> dict:
    return json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)


def mocnn(folder: Path, output: Path, options: argparse.Namespace) -> dict:
    models = [{"name": "within-5m", "maxFlops": "5M"}, {"name": "within-20m", "maxFlops": "20M"}, {"name": "best"}]
    dataset = {"source": str(folder.resolve())} | (
        {"unlabelled": str(options.unlabelled)} if options.unlabelled else {}
    )
    spec = {"dataset": dataset, "timeLimit": f"{options.minutes}m", "models": models}
    manifest = {"apiVersion": "mocnn.io/v1alpha1", "kind": "ArchitectureSearch", "metadata": {"name": "photos"}}
    (path := output / "search.yaml").write_text(json.dumps(manifest | {"spec": spec}))
    command = (sys.executable, "-m", "mocnn", "run", path, "--output", output / "mocnn", "--json")
    if options.first_minutes:
        run_json(*command, "--time-limit", f"{options.first_minutes}m")
    return run_json(*command) | {"delivered": delivered_share(stored_run(output_folder(output / "mocnn")))}


def script(folder: Path, output: Path, options: argparse.Namespace) -> dict:
    """At the largest resolution within each cap, with a third of the time for each."""
    length = ("--epochs", options.script_epochs) if options.script_epochs else ("--seconds", 20 * options.minutes)
    command = (sys.executable, "-m", "benchmarks.finetune_script", folder, *length)
    return {"models": [run_json(*command, "--max-flops", cap) for cap in CAPS.values()]}


def in_its_own_venv(name: str, folder: Path, output: Path, options: argparse.Namespace) -> dict:
    contender, python = Path(__file__).with_name(f"{name}_contender.py"), getattr(options, name)
    subprocess.run([python, contender, folder, output / name, str(60 * options.minutes)], check=True)
    return {"models": [json.loads((output / name / "score.json").read_text())]}


PEERS = ("autogluon", "lightly")
CONTENDERS = {"mocnn": mocnn, "script": script} | {name: partial(in_its_own_venv, name) for name in PEERS}


def outcome_of(name: str, folder: Path, options: argparse.Namespace) -> dict:
    output = options.output / folder.name
    output.mkdir(parents=True, exist_ok=True)
    if not (saved := output / f"{name}.json").exists():
        began, before = time.monotonic(), os.times()
        outcome = CONTENDERS[name](folder, output, options)
        seconds, after = time.monotonic() - began, os.times()
        busy = after.children_user + after.children_system - before.children_user - before.children_system
        saved.write_text(json.dumps(outcome | {"seconds": round(seconds), "cores": round(busy / seconds, 2)}))
    return json.loads(saved.read_text())


def print_table(outcomes: dict[str, dict[str, dict]]) -> None:
    print("| photos | contender | seconds | cores busy | FLOPs | validation | test |\n" + "|---" * 7 + "|")
    for photos, contenders in outcomes.items():
        for name, outcome in contenders.items():
            for model in outcome["models"]:
                flops = format_flops(model["flops"]) if "flops" in model else ""
                validation = f"{model['validationAccuracy']:.1%}" if "validationAccuracy" in model else ""
                test = f"{model['testAccuracy']:.1%}"
                cells = photos, name, outcome["seconds"], outcome.get("cores", ""), flops, validation, test
                print("|", " | ".join(map(str, cells)), "|")
    for photos, contenders in outcomes.items():
        if share := contenders.get("mocnn", {}).get("delivered"):
            print(f"{photos}: {share:.0%} of the training time went into the models and their teachers")
    for name in next(iter(outcomes.values())):
        models = [model for contenders in outcomes.values() for model in contenders[name]["models"]]
        print(f"{name}: mean test score {fmean(model['testAccuracy'] for model in models):.1%}")
        if gaps := [abs(each["testAccuracy"] - each["validationAccuracy"]) for each in models if name == "mocnn"]:
            print(f"{name}: test and validation differ by {100 * fmean(gaps):.1f} points on average")


def plot(outcomes: dict[str, dict[str, dict]], file: Path) -> None:
    figure = make_subplots(1, len(outcomes), subplot_titles=list(outcomes))
    for column, contenders in enumerate(outcomes.values(), start=1):
        front = {"mode": "lines", "line": {"color": BLUE, "shape": "hv", "dash": "dot", "width": 1}}
        series = [("mocnn's front (validation)", contenders.get("mocnn", {}).get("front", []), "accuracy", front)]
        for name, colour in (("mocnn", BLUE), ("script", ORANGE)):
            style = {"mode": "lines+markers", "line_color": colour, "marker_size": 9}
            series.append(
                (f"{name}'s models (test)", contenders.get(name, {}).get("models", []), "testAccuracy", style)
            )
        for name, models, field, style in series:
            x, y = [each["flops"] for each in models], [each[field] for each in models]
            figure.add_trace(go.Scatter(x=x, y=y, name=name, showlegend=column == 1, **style), 1, column)
    figure.update_xaxes(type="log", title="FLOPs per image", tickformat="~s", dtick=1)
    figure.update_yaxes(tickformat=".0%")
    figure.update_layout(
        template="plotly_white", margin={"l": 50, "r": 10, "t": 30}, legend={"orientation": "h", "y": -0.22}
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(figure.to_html(default_width=900, default_height=380, config={"staticPlot": True}))
        page.locator(".plotly-graph-div").screenshot(path=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--minutes", type=int, default=15)
    parser.add_argument("--first-minutes", type=int, help="Run mocnn to its end under this limit, and then raise it.")
    parser.add_argument("--unlabelled", type=lambda text: Path(text).resolve(), help="More photos, for mocnn.")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=["mocnn", "script"])
    parser.add_argument("--script-epochs", type=int, help="A fixed length for the script, in place of equal time.")
    parser.add_argument("--autogluon", help="The python of a venv that has autogluon.multimodal.")
    parser.add_argument("--lightly", help="The python of a venv that has lightly-train and timm.")
    options = parser.parse_args()
    names = list(dict.fromkeys([*options.only, *(name for name in PEERS if getattr(options, name))]))
    outcomes = {each.name: {name: outcome_of(name, each, options) for name in names} for each in options.folders}
    print_table(outcomes)
    plot(outcomes, options.output / "photos.png")


if __name__ == "__main__":
    main()
