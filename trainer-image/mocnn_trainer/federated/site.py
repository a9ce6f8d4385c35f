"""A site's side of a round. Nothing but weights and an Answer leaves it."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, cast

import numpy as np
import torch
from torch import Tensor, nn

from mocnn.api.base import digest
from mocnn.api.federation import LocalTraining
from mocnn.documents.dataset import Split
from mocnn.documents.exchange import Answer, Call, DataSchema, Findings, Network, Score
from mocnn.families.base import FAMILIES
from mocnn.scores import Labels
from mocnn.scores.calibration import Logits
from mocnn_trainer.federated.calibration import gaps_at, losses_by_temperature
from mocnn_trainer.federated.network import build, load, recipe_of, weights_of
from mocnn_trainer.federated.schema import check_fit
from mocnn_trainer.federated.server import Reply
from mocnn_trainer.training.data import Batch
from mocnn_trainer.training.device import autocast
from mocnn_trainer.training.loop import Loop
from mocnn_trainer.training.tensors import Weights

Forward = Callable[[Tensor], Tensor]


class RawScore(NamedTuple):
    """It has the fields of a Score, whose loss may not be finite."""

    loss: float
    metric: float
    counted: int | None = None


class SiteDataset(Protocol):
    """It serves a site's own data."""

    offer: DataSchema
    findings: Findings

    def adopt(self, terms: DataSchema) -> None:
        """Comes before any of the calls below."""

    def size(self, split: Split) -> int: ...

    def steps(self, local: LocalTraining) -> int:
        """Returns the steps in one epoch."""

    def epoch(self, local: LocalTraining, seed: int, number: int) -> Iterator[Batch]: ...

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor: ...

    def score(self, forward: Forward, split: Split, local: LocalTraining) -> RawScore: ...


class Classified(Protocol):
    """A dataset with one class for each example can calibrate a network too."""

    def outputs(self, forward: Forward, split: Split, local: LocalTraining) -> tuple[Tensor, Tensor]:
        """Returns the logits and the labels."""


class Site:
    """It trains and scores one network on its own data. No later call can change which network that is."""

    def __init__(
        self,
        name: str,
        dataset: SiteDataset,
        network: Network,
        device: torch.device,
        heartbeat: Callable[[], None],
        asset_file: Path | None = None,
    ) -> None:
        self._name, self._dataset, self._device, self._heartbeat = name, dataset, device, heartbeat
        self._network, self._asset_file = network, asset_file
        self._has_adopted = False

    def reply(self, call: Call, variants: Sequence[Weights]) -> Reply:
        dataset = self._dataset
        if not call.terms:
            return Reply(Answer(call=call.id, examples=0, terms=dataset.offer))
        if not self._has_adopted:
            self._adopt(call.terms)
        local = call.local.model_copy(update={"batch_size": call.local.batch_size or self._recipe.batch_size})
        if call.kind == "train":
            # Seed, round and site decide every draw, so a site that is restarted gives the same update.
            seed = int(digest(call.seed, call.round, self._name)[:8], 16)
            update = self._train(variants[0], local, seed, call.progress or 0)
            return Reply(Answer(call=call.id, examples=dataset.size("train")), update)
        split: Split = "test" if call.kind == "test" else "validation"
        answer = Answer(call=call.id, examples=dataset.size(split), findings=dataset.findings)
        if not answer.examples:
            return Reply(answer)
        if call.kind == "calibrate":
            answer.losses = losses_by_temperature(*self._outputs(variants[0], split, local), call.images or 0)
            return Reply(answer)
        answer.scores = [self._score(weights, split, local) for weights in variants]
        if call.temperature and all(answer.scores):
            answer.gaps = gaps_at(*self._outputs(variants[0], split, local), call.temperature)
        return Reply(answer)

    def _adopt(self, terms: DataSchema) -> None:
        check_fit(self._dataset.offer, terms)
        self._dataset.adopt(terms)
        layout = torch.channels_last_3d if self._network.segments else torch.channels_last
        self._model = build(self._network, terms, self._asset_file)
        self._model.to(self._device, memory_format=layout)  # type: ignore[call-overload]
        self._recipe = recipe_of(self._network)(self._model)
        self._precision = self._recipe.precision(self._device)
        self._has_adopted = True

    def _train(self, start: Weights, local: LocalTraining, seed: int, progress: float) -> Weights:
        model = self._model
        torch.manual_seed(seed)
        load(model, start)
        anchors = [(parameter, parameter.detach().clone()) for parameter in model.parameters() if local.proximal]
        batches = (batch for number in itertools.count() for batch in self._dataset.epoch(local, seed, number))
        # Rounded by chance, so that the work is in proportion to the epochs even where an epoch is one step.
        steps = max(1, int(local.epochs * self._dataset.steps(local) + np.random.default_rng(seed).random()))
        optimizer = self._recipe.begin_round(local.learning_rate, progress)
        self._recipe.pace_statistics(steps)
        warm_up_steps = max(1, self._recipe.warm_up * steps)
        max_norm = FAMILIES[self._network.family].max_gradient_norm

        def adjust_gradients() -> None:
            for parameter, anchor in anchors:
                if parameter.grad is not None:
                    parameter.grad.add_(parameter.detach() - anchor, alpha=local.proximal)
            if max_norm:
                nn.utils.clip_grad_norm_(model.parameters(), max_norm)

        loop = Loop(model, [optimizer], self._dataset.loss, self._precision, adjust_gradients)
        for step, (inputs, labels) in enumerate(itertools.islice(batches, steps), start=1):
            self._heartbeat()
            loop.step(inputs, labels, min(1, step / warm_up_steps))
        return {name: value - start[name] for name, value in weights_of(model).items()}

    def _score(self, weights: Weights, split: Split, local: LocalTraining) -> Score | None:
        load(self._model.eval(), weights)
        score = self._dataset.score(self._forward, split, local)
        return Score(**score._asdict()) if math.isfinite(score.loss) else None

    def _outputs(self, weights: Weights, split: Split, local: LocalTraining) -> tuple[Logits, Labels]:
        load(self._model.eval(), weights)
        logits, labels = cast(Classified, self._dataset).outputs(self._forward, split, local)
        return logits.cpu().numpy(), labels.cpu().numpy()

    @torch.no_grad()
    def _forward(self, inputs: Tensor) -> Tensor:
        self._heartbeat()
        with autocast(self._device, self._precision):
            logits: Tensor = self._model(inputs)
        return logits.float()
