"""Turns an agent's actions into a round's hyperparameters."""

from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocnn.api.federation import LocalTraining, Span
from mocnn.documents.exchange import FederationPlan
from mocnn_trainer.federated.agents import AGENTS
from mocnn_trainer.federated.network import recipe_of

_SITE_VARIABLES = 2
"""An action begins with what the sites train by: their learning rate and epochs. The server's rate comes next."""
_FIRST_SCORE = _SITE_VARIABLES + 1
_REACH = 1.5
"""Short steps win the round and lose the run, so an agent would drift to the low end of a wider range of rates."""


class Mix(NamedTuple):
    """A mix is one way to aggregate a round's updates."""

    server_rate: float
    scores: dict[str, float]


class ScaledRange(NamedTuple):
    """It spans the values that one variable may take."""

    low: float
    high: float
    scale: Literal["log", "linear"]

    def at(self, place: float) -> float:
        """It goes from its low end at 0 to its high end at 1."""
        if self.scale == "log":
            return float(self.low * (self.high / self.low) ** place)
        return self.low + (self.high - self.low) * place


class Tuner:
    """It draws each round's hyperparameters from the agent, if there is one, and hands it the rewards."""

    def __init__(self, plan: FederationPlan) -> None:
        self._plan, tuning, local = plan, plan.tuning, plan.local
        lowest, highest = (plan.server.rate * multiple for multiple in recipe_of(plan.network).server_rates)
        self._ranges = [
            _given_or(
                tuning.learning_rate,
                ScaledRange(local.learning_rate / _REACH, local.learning_rate * _REACH, tuning.scale),
            ),
            _given_or(tuning.local_epochs, ScaledRange(local.epochs / 2, local.epochs * 2, tuning.scale)),
            _given_or(tuning.server_learning_rate, ScaledRange(lowest, highest, tuning.scale)),
            *[_given_or(tuning.scores, ScaledRange(-8, 16, "linear"))] * len(plan.sites),
        ]
        self.agent = (
            None if tuning.agent == "none" else AGENTS[tuning.agent](len(self._ranges), _SITE_VARIABLES, tuning)
        )

    @property
    def may_move_the_range(self) -> bool:
        """It is the range of the sites' rate. One that the user gave stays where it is."""
        tuning = self._plan.tuning
        return bool(self.agent and tuning.agent_learning_rate and not tuning.learning_rate)

    def local_training(self, number: int, rate_factor: float = 1) -> LocalTraining:
        if not self.agent:
            return self._plan.local
        rate, epochs, *_ = self._values(self._draw(number)[0])
        return self._plan.local.model_copy(update={"learning_rate": rate * rate_factor, "epochs": epochs})

    def trials(self, number: int, updates: int) -> list[Mix]:
        plan = self._plan
        if not self.agent:
            return [Mix(plan.server.rate, dict.fromkeys(plan.sites, 0))]
        self._actions = actions = self._draw(number)
        sources = torch.arange(len(actions)) % self._mixes(updates)
        actions[:, _FIRST_SCORE:] = actions[sources, _FIRST_SCORE:]
        return [
            Mix(server_rate, dict(zip(plan.sites, scores, strict=True)))
            for _, _, server_rate, *scores in map(self._values, actions)
        ]

    def reward(self, rewards: list[float]) -> None:
        """It takes one for each of the last trials."""
        if self.agent:
            self.agent.learn(self._actions, torch.tensor(rewards))

    def shares(self, trial: Mix, sizes: dict[str, int]) -> dict[str, float]:
        scores = torch.tensor([trial.scores[name] for name in sizes], dtype=torch.double)
        if self._plan.tuning.weighting == "gate" or not self.agent:
            scores = functional.logsigmoid(scores) + torch.tensor(list(sizes.values())).log()
        return dict(zip(sizes, scores.softmax(dim=0).tolist(), strict=True))

    def _mixes(self, updates: int) -> int:
        """Each mix that is broadcast is an equation in the updates, and a site knows its own.

        With fewer equations than the other sites, it can't solve for theirs.
        """
        return self._plan.tuning.mixes or max(1, updates - 2)

    def _draw(self, number: int) -> Tensor:
        """It is the same for the same round and policy, so a restart repeats it."""
        assert self.agent
        seed = int(np.random.default_rng([self._plan.seed, number]).integers(2**62))
        return self.agent.act(torch.Generator().manual_seed(seed))

    def _values(self, action: Tensor) -> list[float]:
        places = (action + 0.5).clamp(0, 1).tolist()
        return [each.at(place) for each, place in zip(self._ranges, places, strict=True)]


def _given_or(span: Span | None, default: ScaledRange) -> ScaledRange:
    return default._replace(low=span.min, high=span.max) if span else default
