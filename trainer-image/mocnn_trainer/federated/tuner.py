"""Turns an agent's actions into a round's hyperparameters."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocnn.api.federation import LocalTraining, Span
from mocnn.documents.exchange import Plan
from mocnn_trainer.federated.agents import AGENTS


class Trial(NamedTuple):
    """One way to aggregate a round's updates."""

    server_rate: float
    scores: dict[str, float]


class Tuner:
    def __init__(self, plan: Plan) -> None:
        self._plan, tuning = plan, plan.tuning
        self._spans = [
            _limits(tuning.learning_rate, plan.local.learning_rate / 4, plan.local.learning_rate * 4),
            _limits(tuning.local_epochs, plan.local.epochs / 2, plan.local.epochs * 2),
            _limits(tuning.server_learning_rate, plan.server.rate, plan.server.rate * 2),
            *[_limits(tuning.scores, -6.5, 9.5)] * len(plan.sites),
        ]
        self.agent = None if tuning.agent == "none" else AGENTS[tuning.agent](len(self._spans), 2, tuning)

    def draw(self, number: int) -> tuple[LocalTraining, list[Trial]]:
        """The same for the same round and policy, so a restart repeats it."""
        plan = self._plan
        if not self.agent:
            return plan.local, [Trial(plan.server.rate, dict.fromkeys(plan.sites, 0))]
        seed = int(np.random.default_rng([plan.seed, number]).integers(2**62))
        self._actions = self.agent.act(torch.Generator().manual_seed(seed))
        values = [self._values(action) for action in self._actions]
        local = plan.local.model_copy(update={"learning_rate": values[0][0], "epochs": values[0][1]})
        return local, [Trial(each[2], dict(zip(plan.sites, each[3:], strict=True))) for each in values]

    def reward(self, rewards: list[float]) -> None:
        """One for each trial of the last draw."""
        if self.agent:
            self.agent.learn(self._actions, torch.tensor(rewards))

    def shares(self, trial: Trial, sizes: dict[str, int]) -> dict[str, float]:
        scores = torch.tensor([trial.scores[name] for name in sizes], dtype=torch.double)
        if self._plan.tuning.weighting == "gate" or not self.agent:
            scores = functional.logsigmoid(scores) + torch.tensor(list(sizes.values())).log()
        return dict(zip(sizes, scores.softmax(dim=0).tolist(), strict=True))

    def _values(self, action: Tensor) -> list[float]:
        places, geometric = (action + 0.5).clamp(0, 1).tolist(), 3 * (self._plan.tuning.scale == "log")
        return [
            low * (high / low) ** place if index < geometric else low + (high - low) * place
            for index, ((low, high), place) in enumerate(zip(self._spans, places, strict=True))
        ]


def _limits(span: Span | None, low: float, high: float) -> tuple[float, float]:
    return (span.min, span.max) if span else (low, high)
