"""The paper's recipe: Adam with early stopping for candidates, and SGD with two drops in rate for final models."""

from collections.abc import Callable, Iterator
from functools import partial

import torch

from mocnn_trainer.losses import criterion_for
from mocnn_trainer.training.data import Batch
from mocnn_trainer.training.device import half_precision
from mocnn_trainer.training.epochs import Schedule
from mocnn_trainer.training.loop import Loop
from mocnn_trainer.training.run import Fitted, Run

ADAM = partial(torch.optim.Adam, fused=True)


def fit_candidate(run: Run) -> Fitted:
    return _fit(run, ADAM, lambda _: 1)


def fit_final(run: Run) -> Fitted:
    # Not fused: if float16 overflows on the first step, fused SGD goes on with momentum that was never set.
    return _fit(run, partial(torch.optim.SGD, momentum=0.9, nesterov=True, weight_decay=1e-4), rate_factor)


def rate_factor(share_done: float) -> float:
    drops = [point for point in (1 / 2, 3 / 4) if share_done >= point]
    return 0.1 ** len(drops)


def _fit(run: Run, optimizer: Callable[..., torch.optim.Optimizer], schedule: Schedule) -> Fitted:
    images, (batch_size, rate, augmentation) = run.images, run.plan.recipe.settings

    def batches(epoch: int, step: int) -> Iterator[Batch]:
        return images.shuffled(batch_size, augmentation, seed=run.seed, epoch=epoch, start=step)

    loss = criterion_for(run.plan.shape.metric, images.labels, len(run.dataset.classes))
    loop = Loop(run.model, [optimizer(run.model.parameters(), lr=rate)], loss, half_precision(run.device))
    return run.fit(loop, batches, images.steps(batch_size), schedule)
