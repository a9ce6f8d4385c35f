"""Float against int8, for the models of a finished `mocnn run`: python -m benchmarks.models OUTPUT

The figures are the run's own. It scored each file on the test split, and timed a model's two files in turns.
"""

import sys
from pathlib import Path

from mocnn.api.flops import format_flops
from mocnn.documents import cards
from mocnn.documents.cards import ModelCard
from mocnn.engine.state import ReadyModel
from mocnn.engine.stored import load_state
from mocnn.store import DirectoryStore, keys

COLUMNS = ("model", "FLOPs", "accuracy", "in int8", "MB", "in int8", "ms", "in int8", "layers computing in int8")


def row(name: str, model: ReadyModel, store: DirectoryStore) -> list[str]:
    card, timing = model.card, model.latency
    assert isinstance(card, ModelCard)
    int8 = card.int8 or cards.Int8()
    layers = f"{int8.int8_layers} of {int8.layers}" if int8.layers else ""
    return [
        name,
        format_flops(card.flops),
        f"{card.test_accuracy:.1%}",
        "" if int8.test_accuracy is None else f"{int8.test_accuracy:.1%}",
        f"{(store.root / model.file(cards.ONNX)).stat().st_size / 1e6:.2f}",
        f"{int8.onnx_bytes / 1e6:.2f}" if int8.onnx_bytes else "",
        f"{timing.milliseconds:.3g}" if timing else "",
        f"{timing.int8_milliseconds:.3g}" if timing and timing.int8_milliseconds else "",
        f"not published: {int8.failure.reason}" if int8.failure else layers,
    ]


def main() -> None:
    store = DirectoryStore(Path(sys.argv[1]))
    models = load_state(store, (store.root / keys.LAST_RUN).read_text()).ready_models()
    for cells in (COLUMNS, ["---"] * len(COLUMNS), *(row(name, model, store) for name, model in models.items())):
        print(f"| {' | '.join(cells)} |")
    for processor, threads in {
        (each.latency.processor, each.latency.threads) for each in models.values() if each.latency
    }:
        print(f"\nOne image in ONNX Runtime, on {processor}. Threads: {threads}.")


if __name__ == "__main__":
    main()
