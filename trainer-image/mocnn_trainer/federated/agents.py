"""Auto-FedRL's agents: a policy over z, which is -0.5..0.5 across each variable's range, learnt by REINFORCE."""

import math
from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from mocnn.api.federation import Tuning
from mocnn_trainer.training.tensors import Weights, nest, unnest

WINDOW = 5
_GRID = torch.linspace(-0.5, 0.5, 17)
_HIDDEN = 256
_NARROWEST, _WIDEST = math.log(1 / 4), math.log(2)


class Agent(nn.Module, ABC):
    """One vector holds the policy: the mean, the logs of the deviations, and the Cholesky factor's lower triangle.

    A round draws several actions, which agree in the first `shared` variables: those that the sites train by.
    """

    def __init__(self, variables: int, shared: int, tuning: Tuning) -> None:
        super().__init__()
        self._variables, self._shared, self._tuning = variables, shared, tuning
        self._below = torch.tril_indices(variables, variables, -1)
        self._sizes = [variables, variables, self._below.shape[1]]
        limits = torch.tensor([(-0.5, 0.5), (_NARROWEST, _WIDEST), (-0.5, 0.5)])
        self._limits = limits.repeat_interleave(torch.tensor(self._sizes), dim=0).unbind(1)
        self.policy = nn.Parameter(torch.zeros(sum(self._sizes)))
        self._optimizer = self._learner()
        self._actions, self._rewards = torch.empty(0, tuning.trials, variables), torch.empty(0, tuning.trials)

    @torch.no_grad()
    def act(self, generator: torch.Generator) -> Tensor:
        """Returns one action for each trial.

        They come in mirrored pairs, which cancels much of the noise in the gradient.
        """
        draws = torch.randn(math.ceil(self._tuning.trials / 2), self._variables, generator=generator)
        noise = torch.stack([draws, -draws], dim=1).flatten(0, 1)[: self._tuning.trials]
        noise[:, : self._shared] = noise[0, : self._shared].clone()
        return self._actions_from(noise, *self._unpack(self.policy))

    def learn(self, actions: Tensor, rewards: Tensor) -> None:
        self._actions = torch.cat([self._actions, actions[None]])[-WINDOW:]
        self._rewards = torch.cat([self._rewards, rewards[None]])[-WINDOW:]
        self._optimizer.zero_grad()
        (-self.objective(self._actions, self._rewards)).backward()
        self._optimizer.step()
        with torch.no_grad():
            kept = 1 - self._tuning.restraint * self._tuning.agent_learning_rate  # so that noise doesn't add up
            self.policy.copy_(kept * self._proposal().clamp(*self._limits))

    def objective(self, actions: Tensor, rewards: Tensor) -> Tensor:
        """Returns Σ (r − mean r)·log P(z), over rounds × trials.

        Rewards shrink as training goes on, and that swamps what one aggregation gains over another. So a variable
        that differs among a round's trials is judged within the round, and any other across rounds.
        """
        within_round = _standardised(rewards, dim=1)
        across_rounds = _standardised(rewards.mean(dim=1, keepdim=True), dim=0)
        differs = (actions != actions[:, :1]).any(dim=1, keepdim=True)
        advantages = torch.where(differs, within_round[..., None], across_rounds[..., None])
        return (advantages * self._log_chances(actions, *self._unpack(self._proposal()))).sum()

    @property
    def mean(self) -> Tensor:
        return self.policy.detach()[: self._variables]

    def tensors(self) -> Weights:
        moments = {str(number): state for number, state in self._optimizer.state_dict()["state"].items()}
        window = {"actions": self._actions, "rewards": self._rewards}
        return nest({"policy": self.state_dict(), "window": window, "moments": nest(moments)})

    def restore(self, tensors: Weights) -> None:
        groups = unnest(tensors)
        self.load_state_dict(groups["policy"])
        self._actions, self._rewards = groups["window"]["actions"], groups["window"]["rewards"]
        moments = {int(number): state for number, state in unnest(groups.get("moments", {})).items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})

    def _learner(self) -> torch.optim.Optimizer:
        return torch.optim.Adam([self.policy], self._tuning.agent_learning_rate, betas=(0.7, 0.7))

    def _proposal(self) -> Tensor:
        """Returns the next policy, as a function of what learns."""
        return self.policy

    def _unpack(self, policy: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_deviations, lower = policy.split(self._sizes)
        unit = torch.eye(self._variables).index_put(tuple(self._below), lower / math.sqrt(self._variables))
        return mean, self._tuning.exploration * log_deviations.exp()[:, None] * unit

    @abstractmethod
    def _actions_from(self, noise: Tensor, mean: Tensor, factor: Tensor) -> Tensor: ...

    @abstractmethod
    def _log_chances(self, actions: Tensor, mean: Tensor, factor: Tensor) -> Tensor:
        """Returns the log chance of each variable given those before it, up to a constant."""


class Continuous(Agent):
    """Its policy is a Gaussian with a learnt mean and covariance."""

    def _actions_from(self, noise: Tensor, mean: Tensor, factor: Tensor) -> Tensor:
        return mean + noise @ factor.T

    def _log_chances(self, actions: Tensor, mean: Tensor, factor: Tensor) -> Tensor:
        noise = torch.linalg.solve_triangular(factor.T, actions - mean, upper=True, left=False)
        chances: Tensor = -(noise**2) / 2 - factor.diagonal().log()
        return chances


class Discrete(Agent):
    """Its policy is the Gaussian on a grid. With a diagonal covariance, that is one small softmax for each variable."""

    def _actions_from(self, noise: Tensor, mean: Tensor, factor: Tensor) -> Tensor:
        below = self._table(mean, factor).exp().cumsum(dim=1)[:, :-1]
        return _GRID[(torch.special.ndtr(noise)[..., None] > below).sum(dim=-1)]

    def _log_chances(self, actions: Tensor, mean: Tensor, factor: Tensor) -> Tensor:
        places = (actions[..., None] - _GRID).abs().argmin(dim=-1)
        return self._table(mean, factor)[torch.arange(self._variables), places]

    @staticmethod
    def _table(mean: Tensor, factor: Tensor) -> Tensor:
        return (-(((_GRID - mean[:, None]) / factor.diagonal()[:, None]) ** 2) / 2).log_softmax(dim=1)


class Mlp(Continuous):
    """A network reads the policy and says which way to move it. Only the network learns."""

    def _learner(self) -> torch.optim.Optimizer:
        size = len(self.policy.requires_grad_(False))
        last = nn.Linear(_HIDDEN, size)
        self.mlp = nn.Sequential(nn.Linear(size, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU(), last)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        # Its output is a speed. Unless that fades, the policy overshoots and tanh saturates, for good.
        fading: dict[str, Any] = {"params": last.parameters(), "lr": 0.1, "weight_decay": 7}
        return torch.optim.AdamW([{"params": self.mlp[:-1].parameters()}, fading], 0.001, betas=(0.7, 0.7), fused=True)

    def _proposal(self) -> Tensor:
        return self.policy + self._tuning.agent_learning_rate * torch.tanh(self.mlp(self.policy))


AGENTS: dict[str, type[Agent]] = {"continuous": Continuous, "discrete": Discrete, "mlp": Mlp}


def _standardised(rewards: Tensor, dim: int) -> Tensor:
    return (rewards - rewards.mean(dim, keepdim=True)) / (rewards.std(dim, correction=0, keepdim=True) + 1e-8)
