"""The coordinator's side of a round."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch

from mocnn.documents.exchange import Answer, Call, DataSchema, History, Plan, Round, Score, SiteRound
from mocnn.documents.federated_card import SiteTest
from mocnn.registry import FAMILIES
from mocnn_trainer.context import PermanentError
from mocnn_trainer.families.checks import check_export, checked_classifier
from mocnn_trainer.federated.aggregation import Point, fault_in, step
from mocnn_trainer.federated.network import blueprint_of, build, weights_of
from mocnn_trainer.federated.terms import agree
from mocnn_trainer.federated.tuner import Tuner
from mocnn_trainer.training.tensors import Weights, nest, unnest

_VOID_ROUNDS = 3
_WORST_REWARD = -1.0


class Reply(NamedTuple):
    answer: Answer
    update: Weights | None = None


Ask = Callable[[Call, Sequence[Weights], Collection[str]], dict[str, Reply]]
"""Puts a call, with its weights, to all sites, and waits for enough of those that are named."""


class Record(History):
    """With what else the next round depends on."""

    scores: dict[str, tuple[int, Score]] = {}
    """Each site's validation examples, and its last score of the global weights."""
    void_rounds: int = 0


class Server:
    def __init__(
        self, plan: Plan, ask: Ask, saved: tuple[Record, Weights] | None = None, asset_file: Path | None = None
    ) -> None:
        self._plan, self._ask = plan, ask
        self.record = saved[0] if saved else Record()
        self.terms = self.record.terms = self.record.terms or self._join()
        if FAMILIES[plan.network.family].runs_users_code:
            blueprint = blueprint_of(plan.network, self.terms, asset_file)
            checked_classifier(blueprint)
            check_export(blueprint)
        torch.manual_seed(plan.seed)
        self.model, self.tuner = build(plan.network, self.terms, asset_file), Tuner(plan)
        self._trainable = {name for name, _ in self.model.named_parameters()}
        self.point = Point(weights_of(self.model), {}, {})
        self.best = self.point.weights
        if saved:
            self._restore(unnest(saved[1]))
        else:
            self.record.scores = self._validate(0, [self.point], plan.sites)[0]

    def play_round(self) -> Round:
        plan, number = self._plan, len(self.record.rounds) + 1
        local, trials = self.tuner.draw(number)
        replies = self._ask(self.call("train", number, local=local), [self.point.weights], plan.sites)
        faults = {name: fault_in(reply.update, self.point.weights) for name, reply in replies.items()}
        updates = {name: reply.update for name, reply in replies.items() if reply.update and not faults[name]}
        sizes = {name: max(1, replies[name].answer.examples) for name in updates}

        shares = [self.tuner.shares(trial, sizes) for trial in trials]
        points = [
            step(self.point, updates, share, plan.server.optimizer, trial.server_rate, self._trainable)
            for trial, share in zip(trials, shares, strict=True)
        ]
        scores = self._validate(number, points, replies.keys()) if updates else [{}] * len(trials)
        rewards = [self._reward(each) for each in scores]
        self.tuner.reward(rewards)

        kept = max(range(len(trials)), key=lambda index: (len(scores[index]), rewards[index]))
        if scores[kept]:
            self.point, self.record.void_rounds = points[kept], 0
            self.record.scores |= scores[kept]
        else:
            self._count_void_round(faults)
        played = Round(
            number=number,
            learning_rate=local.learning_rate,
            local_epochs=local.epochs,
            server_learning_rate=trials[kept].server_rate,
            reward=rewards[kept],
            score=self._overall(),
            sites_scored=len(self.record.scores),
            sites={
                name: SiteRound(
                    weight=shares[kept].get(name),
                    score=scores[kept][name][1] if name in scores[kept] else None,
                    rejection=faults.get(name),
                )
                for name in sorted(replies.keys() | scores[kept].keys())
            },
        )
        self.record.rounds.append(played)
        if self.record.best is played:
            self.best = self.point.weights
        return played

    def test(self) -> list[SiteTest]:
        """Of the best round's weights. It is the only use of the test splits."""
        replies = self._ask(self.call("test", len(self.record.rounds)), [self.best], self._plan.sites)
        return [
            SiteTest(name=name, examples=answer.examples, score=score.metric)
            for name, (answer, _) in replies.items()
            for score in answer.scores[:1]
            if score and answer.examples
        ]

    def call(self, kind: Any, number: int, **changes: Any) -> Call:
        plan = self._plan
        settings = {"network": plan.network, "seed": plan.seed, "local": plan.local, "terms": self.record.terms}
        return Call(kind=kind, round=number, **settings | changes)

    def tensors(self) -> Weights:
        agent = self.tuner.agent.tensors() if self.tuner.agent else {}
        return nest(self.point._asdict() | {"best": self.best, "agent": agent})

    def _restore(self, groups: dict[str, Weights]) -> None:
        self.point, self.best = Point(*(groups.get(name, {}) for name in Point._fields)), groups["best"]
        if self.tuner.agent:
            self.tuner.agent.restore(groups["agent"])

    def _join(self) -> DataSchema:
        replies = self._ask(self.call("join", 0), [], self._plan.sites)
        return agree({name: answer.terms for name, (answer, _) in replies.items() if answer.terms}, self._plan.network)

    def _validate(self, number: int, points: list[Point], sites: Collection[str]) -> list[dict[str, tuple[int, Score]]]:
        replies = self._ask(self.call("validate", number), [point.weights for point in points], sites)
        answers = {name: each for name, (each, _) in replies.items() if len(each.scores) == len(points)}
        return [
            {name: (each.examples, score) for name, each in answers.items() if (score := each.scores[index])}
            for index in range(len(points))
        ]

    def _reward(self, scores: dict[str, tuple[int, Score]]) -> float:
        """The relative fall in the loss, over the sites that scored both the old weights and the new."""
        if not scores:
            return _WORST_REWARD
        both = sorted(scores.keys() & self.record.scores.keys())
        before, after = (
            sum(each[name][0] * each[name][1].loss for name in both) for each in (self.record.scores, scores)
        )
        # Not a cliff at the worst, so that two bad trials can still be told apart.
        fall = (before - after) / before if before else 0.0
        return fall if fall > 0 else fall / (1 - fall)

    def _overall(self) -> Score:
        if not self.record.scores:
            raise PermanentError("Diverged", "No site could score the network. Check their data.")
        examples, scores = zip(*self.record.scores.values(), strict=True)
        weights = [max(1, count) for count in examples]
        loss, metric = fmean([each.loss for each in scores], weights), fmean([each.metric for each in scores], weights)
        return Score(loss=loss, metric=min(1, metric))

    def _count_void_round(self, faults: dict[str, str | None]) -> None:
        self.record.void_rounds += 1
        if (count := self.record.void_rounds) >= min(_VOID_ROUNDS, self._plan.rounds):
            named = "".join(f" Site {name}: {fault}." for name, fault in list(faults.items())[:3] if fault)
            raise PermanentError(
                "Diverged", f"{count} rounds in a row gave no usable weights. Lower the learning rates.{named}"
            )
