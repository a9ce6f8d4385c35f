"""Shortfall against trainings, for guided and its peers: python -m benchmarks.search nas-bench-macro.json FOLDER

FOLDER gets a plot, and each contender's figures. A later run reuses those of the peers.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from optuna.samplers import GPSampler, NSGAIISampler, TPESampler

from benchmarks.contenders import POPULATION, Search, even_in_log_cost, ours, platypus_omopso, with_optuna
from benchmarks.tables import Table
from mocnn.api.space import Space
from mocnn.search import IntegerSpace, Strategy, create_strategy
from tests.support.specs import cost_of

SEEDS, BUDGET, SHOWN = range(20), 100, (25, 50, 80, 100)
TRAININGS = range(10, BUDGET + 1, 5)


def contenders(table: Table) -> dict[str, Search]:
    def swarm(search: Search) -> Search:  # it needs more positions than it trains networks
        return lambda space, train, budget, seed: search(space, train, 4 * budget, seed)

    return {
        "guided": ours("guided"),
        "guided, 8 in flight": ours("guided", workers=8),
        "omopso": swarm(ours("omopso")),
        "Platypus OMOPSO": swarm(platypus_omopso),
        "Optuna NSGA-II": with_optuna(NSGAIISampler, population_size=POPULATION),
        "Optuna TPE": with_optuna(TPESampler),
        "Optuna GP": with_optuna(GPSampler),
        "random, even in log cost": even_in_log_cost(table.points),
    }


def compare(title: str, table: Table, folder: Path) -> None:
    print(f"\n| {title} | " + " | ".join(map(str, SHOWN)) + " |\n" + "|---" * (len(SHOWN) + 1) + "|")
    figure = go.Figure(layout={"template": "plotly_white", "title": title, "xaxis_title": "Networks trained"})
    for name, search in contenders(table).items():
        if not (kept := folder / f"{title} - {name}.json").exists() or name.startswith(("guided", "omopso")):
            runs = (search(table.space, table.trainer(seed), BUDGET, seed) for seed in SEEDS)
            kept.write_text(json.dumps([[table.shortfall(run, count) for count in TRAININGS] for run in runs]))
        medians = dict(zip(TRAININGS, np.median(json.loads(kept.read_text()), axis=0).tolist(), strict=True))
        print(f"| {name} | " + " | ".join(f"{medians[count]:.3f}" for count in SHOWN) + " |", flush=True)
        figure.add_scatter(x=list(medians), y=list(medians.values()), name=name)
    figure.update_yaxes(type="log", dtick="D2", title="Median shortfall, in accuracy points")
    figure.write_html(folder / f"{title}.html")


def busy_share(name: str, table: Table) -> float:
    shares: list[float] = []
    for seed in range(5):
        ours(name, workers=8, busy=shares)(table.space, table.trainer(seed), BUDGET, seed)
    return min(shares)


def proposal_seconds(results: int) -> tuple[float, float]:
    """The median and the slowest, in the paper's space, each from a stored state as in the operator."""
    shapes, rng = Space(family="densenet"), np.random.default_rng(0)

    def strategy(name: str, state: dict | None = None) -> Strategy:
        space = IntegerSpace(shapes.bounds, lambda point: cost_of("densenet", shapes.architecture(point), 32, 10).flops)
        return create_strategy(name, space, budget=2 * results, state=state)

    def tell(search: Strategy) -> None:
        point = search.ask()
        search.tell(point, 0.95 - 100 / search.space.cost(point) ** 0.4 + rng.normal(0, 0.003))

    earlier = strategy("random")
    for _ in range(results):
        tell(earlier)
    # Left in the queue, the random points would be handed out in place of proposals.
    history = strategy("guided").state() | earlier.state() | {"queue": []}
    state, seconds = strategy("guided", history).state(), []
    for _ in range(10):
        began, search = time.monotonic(), strategy("guided", state)
        tell(search)
        state = search.state()
        seconds.append(time.monotonic() - began)
    return float(np.median(seconds)), max(seconds)


def main() -> None:
    table, folder = Table.read(Path(sys.argv[1])), Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    compare("NAS-Bench-Macro", table, folder)
    compare("Invented widths", Table.invent(seed=0), folder)
    for name in ("guided", "omopso"):
        print(f"{name} keeps 8 workers busy for {busy_share(name, table):.1%} of the time, or more")
    for results in (400, 5000):
        print("A proposal at {} results: median {:.2f} s, slowest {:.2f} s".format(results, *proposal_seconds(results)))


if __name__ == "__main__":
    main()
