"""How `mocnn predict` writes an answer: as fields of a line, in JSON, in CSV, and on a heat map."""

from typing import Any

import click

from mocnn.cli.spreadsheet import as_text
from mocnn.library.answers import Answer
from mocnn.library.model import Model


class Ranked:
    """It gives the likeliest classes, of which the first is the answer."""

    def __init__(self, model: Model, top_k: int) -> None:
        self._top_k, suffixes = top_k, ["", *map(str, range(2, min(top_k, len(model.classes)) + 1))]
        self.columns = [column + suffix for suffix in suffixes for column in ("class", "probability")]

    def fields(self, answer: Answer) -> list[tuple[str, float]]:
        return answer.top

    def entry(self, answer: Answer) -> dict[str, Any]:
        ranked = [{"class": label, "probability": round(probability, 4)} for label, probability in answer.top]
        return ranked[0] | {"known": answer.known} | ({"top": ranked} if self._top_k > 1 else {})

    def cells(self, answer: Answer) -> list[str | float]:
        return [cell for label, probability in answer.top for cell in (as_text(label), round(probability, 4))]

    def captions(self, answer: Answer) -> list[str]:
        return [""]


class Thresholded:
    """It gives the classes that reach their thresholds and, where there is room, every class's probability."""

    def __init__(self, model: Model, top_k: int) -> None:
        if top_k > 1:
            raise click.UsageError(
                "This model answers every class that reaches its threshold, so it takes no --top-k. "
                "--json and --csv give the probabilities of all classes."
            )
        self.columns = ["classes", *(as_text(f"probability of {name}") for name in model.classes)]

    def fields(self, answer: Answer) -> list[tuple[str, float]]:
        probabilities = answer.probabilities
        return [(name, probabilities[name]) for name in answer.classes]

    def entry(self, answer: Answer) -> dict[str, Any]:
        probabilities = {name: round(each, 4) for name, each in answer.probabilities.items()}
        return {"classes": answer.classes, "probabilities": probabilities, "known": answer.known}

    def cells(self, answer: Answer) -> list[str | float]:
        return [as_text("|".join(answer.classes)), *(round(each, 4) for each in answer.probabilities.values())]

    def captions(self, answer: Answer) -> list[str]:
        return [f"{name} {probability:.0%}" for name, probability in self.fields(answer)] or ["no class"]


Format = Ranked | Thresholded


def format_for(model: Model, top_k: int) -> Format:
    return (Thresholded if model.thresholds else Ranked)(model, top_k)
