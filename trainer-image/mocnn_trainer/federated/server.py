"""The coordinator's side of a round."""

import math
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from mocnn.documents.exchange import Answer, Call, DataSchema, FederationPlan, History, Round, Score, SiteRound
from mocnn.documents.federated_card import SiteTest
from mocnn.families.base import FAMILIES
from mocnn_trainer.context import PermanentError
from mocnn_trainer.families.checks import check_export, checked_classifier
from mocnn_trainer.federated.aggregation import GlobalState, aggregate, reason_to_reject
from mocnn_trainer.federated.calibration import pooled_temperature
from mocnn_trainer.federated.network import blueprint_of, build, recipe_of, weights_of
from mocnn_trainer.federated.pooling import pooled_score
from mocnn_trainer.federated.rate_search import STEP_LENGTHS, Probes, RateSearch, overshoots
from mocnn_trainer.federated.schema import agree
from mocnn_trainer.federated.tuner import Mix, Tuner
from mocnn_trainer.training.tensors import Weights, nest, unnest

_VOID_ROUNDS = 3
_FALSE_STARTS = 4
_WORST_REWARD = -1.0

Scores = dict[str, tuple[int, Score]]
"""By site: its number of validation examples, and its score of some weights."""


class Reply(NamedTuple):
    """A reply is what comes back from one site."""

    answer: Answer
    update: Weights | None = None


Ask = Callable[[Call, Sequence[Weights], Collection[str]], dict[str, Reply]]
"""Puts a call, with its weights, to all sites, and waits for enough of those that are named."""


class Record(History):
    """A record is the history, with what else the next round depends on."""

    scores: Scores = {}
    """Each site's last, of the global weights."""
    void_rounds: int = 0
    """Rounds in a row that were undone."""
    untrained_loss: float = 0
    rate_search: RateSearch = RateSearch()


class Outcome(NamedTuple):
    """An outcome is what one trial gave."""

    trial: Mix
    shares: dict[str, float]
    state: GlobalState
    scores: Scores
    reward: float


class Server:
    """It holds the global weights, and plays one round after another: train, aggregate, validate, and keep or undo."""

    def __init__(
        self,
        plan: FederationPlan,
        ask: Ask,
        saved: tuple[Record, Weights] | None = None,
        asset_file: Path | None = None,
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
        recipe_of(plan.network)(self.model).initialise()
        self._trainable = {name for name, _ in self.model.named_parameters(remove_duplicate=False)}
        self.state = GlobalState(weights_of(self.model), {}, {})
        self.best = self.state.weights
        if saved:
            self._restore(unnest(saved[1]))
        if not self.record.scores:
            self.record.scores = self._validate(len(self.record.rounds), [self.state], plan.sites)[0]
            self.record.untrained_loss = _overall(self.record.scores).loss if self.record.scores else 0

    def play_round(self) -> Round:
        record, number = self.record, len(self.record.rounds) + 1
        local = self.tuner.local_training(number, record.rate_search.factor)
        progress = min(1, len(record.rounds) / self._plan.rounds)
        call = self.call("train", number, local=local, progress=progress)
        replies = self._ask(call, [self.state.weights], self._plan.sites)
        rejections = {name: reason_to_reject(reply.update, self.state.weights) for name, reply in replies.items()}
        accepted = {name: reply for name, reply in replies.items() if not rejections[name]}

        trials = self.tuner.trials(number, len(accepted))
        outcomes = self._try(number, trials + self._probes(trials[0]), accepted, replies.keys())
        tried, probed = outcomes[: len(trials)], outcomes[len(trials) :]
        self.tuner.reward([each.reward for each in tried])
        best = max(tried, key=lambda each: (len(each.scores), each.reward))
        probes = Probes(*map(self._loss_of, probed)) if probed else None

        undone = self._has_diverged(best) or self._is_false_start(number, probes)
        if undone:
            self._undo(number, rejections)
        else:
            self._keep(best, probes)
        played = Round(
            number=number,
            learning_rate=local.learning_rate,
            local_epochs=local.epochs,
            server_learning_rate=best.trial.server_rate,
            reward=best.reward,
            score=_overall(record.scores),
            sites_scored=len(record.scores),
            sites={
                name: SiteRound(
                    weight=best.shares.get(name),
                    score=best.scores[name][1] if name in best.scores and not undone else None,
                    rejection=rejections.get(name),
                )
                for name in sorted(replies.keys() | best.scores.keys())
            },
            undone=undone or None,
        )
        record.rounds.append(played)
        if record.best is played:
            self.best = self.state.weights
        return played

    def calibrate(self) -> tuple[float, int]:
        """Returns the temperature that suits the best round's weights on all validation images, and their number."""
        images = sum(examples for examples, _ in self.record.scores.values())
        call = self.call("calibrate", len(self.record.rounds), images=images)
        return pooled_temperature(answer for answer, _ in self._ask(call, [self.best], self._plan.sites).values())

    def test(self, temperature: float | None = None) -> tuple[list[SiteTest], list[Answer]]:
        """Returns the sites' scores of the best round's weights, and their answers.

        It is the only use of the test splits.
        """
        call = self.call("test", len(self.record.rounds), temperature=temperature)
        replies = self._ask(call, [self.best], self._plan.sites)
        tests = [
            SiteTest(name=name, examples=answer.examples, score=score.metric, counted=score.counted)
            for name, (answer, _) in replies.items()
            for score in answer.scores[:1]
            if score and answer.examples
        ]
        return tests, [reply.answer for reply in replies.values()]

    def call(self, kind: Any, number: int, **changes: Any) -> Call:
        settings = {name: getattr(self._plan, name) for name in ("network", "seed", "local")}
        return Call(kind=kind, round=number, terms=self.record.terms, **settings | changes)

    def tensors(self) -> Weights:
        agent = self.tuner.agent.tensors() if self.tuner.agent else {}
        return nest(self.state._asdict() | {"best": self.best, "agent": agent})

    def _restore(self, groups: dict[str, Weights]) -> None:
        """Given only the best weights, it goes on from those, with a new optimiser and agent."""
        self.best = {name: groups["best"][name] for name in self.best}
        self.state = GlobalState(groups.get("weights", self.best), groups.get("first", {}), groups.get("second", {}))
        if self.tuner.agent and "agent" in groups:
            self.tuner.agent.restore(groups["agent"])

    def _join(self) -> DataSchema:
        replies = self._ask(self.call("join", 0), [], self._plan.sites)
        return agree({name: answer.terms for name, (answer, _) in replies.items() if answer.terms}, self._plan.network)

    def _probes(self, trial: Mix) -> list[Mix]:
        """Under Adam, a step's length says nothing of the sites' rate."""
        server = self._plan.server
        if self.tuner.may_move_the_range and self.record.rate_search.is_probing and server.optimizer == "sgd":
            return [Mix(server.rate * length, trial.scores) for length in STEP_LENGTHS]
        return []

    def _try(self, number: int, trials: list[Mix], replies: dict[str, Reply], sites: Collection[str]) -> list[Outcome]:
        updates = {name: reply.update for name, reply in replies.items() if reply.update}
        sizes = {name: max(1, reply.answer.examples) for name, reply in replies.items()}
        shares = [self.tuner.shares(trial, sizes) for trial in trials]
        states = [
            aggregate(self.state, updates, share, self._plan.server.optimizer, trial.server_rate, self._trainable)
            for trial, share in zip(trials, shares, strict=True)
        ]
        scores = self._validate(number, states, sites) if updates else [{} for _ in trials]
        return list(map(Outcome, trials, shares, states, scores, map(self._reward, scores)))

    def _validate(self, number: int, states: list[GlobalState], sites: Collection[str]) -> list[Scores]:
        replies = self._ask(self.call("validate", number), [state.weights for state in states], sites)
        self.record.findings |= {name: answer.findings for name, (answer, _) in replies.items() if answer.findings}
        answers = {name: each for name, (each, _) in replies.items() if len(each.scores) == len(states)}
        return [
            {name: (each.examples, score) for name, each in answers.items() if (score := each.scores[index])}
            for index in range(len(states))
        ]

    def _losses(self, scores: Scores) -> tuple[float, float]:
        """Returns the losses before and after, over the sites that scored both the old weights and the new."""
        both = sorted(scores.keys() & self.record.scores.keys())
        if not both:
            return 0, 0
        before, after = (_overall({name: each[name] for name in both}).loss for each in (self.record.scores, scores))
        return before, after

    def _loss_of(self, outcome: Outcome) -> float:
        return self._losses(outcome.scores)[1] if outcome.scores else math.inf

    def _reward(self, scores: Scores) -> float:
        """Returns the relative fall in the loss."""
        if not scores:
            return _WORST_REWARD
        before, after = self._losses(scores)
        # Not a cliff at the worst, so that two bad trials can still be told apart.
        fall = (before - after) / before if before else 0.0
        return fall if fall > 0 else fall / (1 - fall)

    @property
    def _can_lower_the_rate(self) -> bool:
        return self.tuner.may_move_the_range and self.record.rate_search.can_lower

    def _has_diverged(self, outcome: Outcome) -> bool:
        if not outcome.scores:
            return True
        # If the same rate gives such a loss twice running, the way forward may lie through it.
        if self.record.void_rounds and not self._can_lower_the_rate:
            return False
        before, after = self._losses(outcome.scores)
        return after > max(2 * before, self.record.untrained_loss / 2)  # a loss near zero may double by chance

    def _is_false_start(self, number: int, probes: Probes | None) -> bool:
        may_start_again = not self.record.best and number <= min(_FALSE_STARTS, self._plan.rounds / 4)
        has_batch_norm = not self._trainable.issuperset(self.state.weights)
        return may_start_again and probes is not None and overshoots(probes, has_batch_norm=has_batch_norm)

    def _keep(self, outcome: Outcome, probes: Probes | None) -> None:
        self.state, self.record.void_rounds = outcome.state, 0
        self.record.scores |= outcome.scores
        if probes:
            self.record.rate_search.observe(probes)

    def _undo(self, number: int, rejections: dict[str, str | None]) -> None:
        """Raises if no round has been kept, and there is no hope of one."""
        self.record.void_rounds += 1
        out_of_hope = self.record.void_rounds >= _VOID_ROUNDS and not self._can_lower_the_rate
        if not self.record.best and (out_of_hope or number >= self._plan.rounds):
            named = "".join(f" Site {name}: {reason}." for name, reason in list(rejections.items())[:3] if reason)
            message = f"{self.record.void_rounds} rounds in a row gave no usable weights. Lower the learning rates."
            raise PermanentError("Diverged", message + named)
        is_first_slip = self.record.best and self.record.void_rounds == 1  # that may have been an unlucky draw
        if self._can_lower_the_rate and not is_first_slip:
            self.record.rate_search.lower()


def _overall(scores: Scores) -> Score:
    if not scores:
        raise PermanentError("Diverged", "No site could score the network. Check their data.")
    return pooled_score(scores.values())
