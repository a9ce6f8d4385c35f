"""`guided` with `fast` beside `omopso` with `paper`, by `mocnn run`: python -m benchmarks.end_to_end SOURCE FOLDER

Both search one small space of DenseNets. FOLDER keeps the searches and their CPU time, so a stopped run resumes.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from mocnn.api.flops import format_flops
from tests.support.specs import blocks

CONTENDERS = {
    "guided": {"search": {"algorithm": "guided", "population": 5, "generations": 2}, "training": {"recipe": "fast"}},
    "omopso": {"search": {"algorithm": "omopso", "population": 8, "generations": 6}, "training": {"recipe": "paper"}},
}
Front = list[dict[str, Any]]


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def search(name: str, spec: dict[str, Any], folder: Path) -> tuple[Front, float]:
    """Its front, and the CPU seconds of all its runs so far."""
    manifest, spent, status = (folder / f"{name}.{ending}" for ending in ("yaml", "seconds", "json"))
    if not status.exists():
        resource = {"apiVersion": "mocnn.io/v1alpha1", "kind": "ArchitectureSearch", "metadata": {"name": name}}
        manifest.write_text(json.dumps(resource | {"spec": spec}))
        command = [sys.executable, "-m", "mocnn", "run", manifest, "--output", folder / name, "--json"]
        began = children_cpu_seconds()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                output = process.stdout.read()
            finally:
                process.wait()  # on Ctrl-C too, as only a child that has ended is counted
                with spent.open("a") as file:
                    print(children_cpu_seconds() - began, file=file)
        if process.returncode:
            sys.exit(process.returncode)
        status.write_text(output)
    return json.loads(status.read_text())["front"], sum(map(float, spent.read_text().split()))


def best_within(front: Front, flops: int) -> float:
    return max((member["accuracy"] for member in front if member["flops"] <= flops), default=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--image-size", type=int)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    source = str(Path(arguments.source).resolve()) if Path(arguments.source).exists() else arguments.source

    fronts, seconds = {}, {}
    for name, settings in CONTENDERS.items():
        spec = {
            "dataset": {"source": source, "imageSize": arguments.image_size},
            "space": {"blocks": blocks(layers=(1, 4), growth=(2, 12), count=3)},
            "models": [],
            "trainer": {"gpus": 0},
        }
        fronts[name], seconds[name] = search(name, spec | settings, arguments.folder)

    print("| best accuracy within FLOPs | guided, fast | omopso, paper |\n|---|---|---|")
    for flops in sorted({member["flops"] for front in fronts.values() for member in front}):
        cells = (f"{best:.1%}" if (best := best_within(front, flops)) else "none" for front in fronts.values())
        print(f"| {format_flops(flops)} | {' | '.join(cells)} |")
    print(f"| CPU-seconds | {seconds['guided']:.0f} | {seconds['omopso']:.0f} |")


if __name__ == "__main__":
    main()
