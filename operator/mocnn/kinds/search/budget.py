"""Estimates how long a plan will take, and shares out spec.timeLimit."""

import math
from datetime import datetime
from functools import cached_property
from statistics import median

import numpy as np

from mocnn.api.duration import format_duration, seconds_in
from mocnn.api.errors import InputError
from mocnn.documents.dataset import Split
from mocnn.documents.plan import Plan
from mocnn.families.base import FAMILIES
from mocnn.families.pretrained import HEAVY_PARAMETERS
from mocnn.kinds.search.costs import CostModel
from mocnn.kinds.search.front import scored
from mocnn.kinds.search.records import TrainingRecord
from mocnn.kinds.search.state import SearchState

_SURVEY_SHARE, _STRONGEST_SHARE = 0.22, 0.4
_LATENCY_SHARE, _LATENCY_SECONDS, _TIMING_SECONDS = 0.07, 45, 3
_PICKS_SHARES = {"scratch": 0.28, "transfer": 0.4}
_LABEL_PASS_SECONDS = 3, 120
_CANDIDATES_IN_A_ROW = 3
_MARGIN = 0.9
"""A plan is sized to take this share of its allowance, so that its deadline seldom has to end it."""
_LADDER = [rung * 2.0**octave for octave in range(14, -12, -1) for rung in (1.5, 1.25, 1)]
"""Shortened plans take their epochs from here, so that the next run's plan may be the same and hit the cache."""
_FEWEST_EPOCHS, _FEWEST_IMAGES, _FEWEST_FOR_A_HEAD = 4, 30_000, 5000
"""A training is worth starting with either of the first two, and a frozen head with the last."""
_FEWEST_EPOCHS_IF_LITTLE_TO_LEARN = 1.5
"""That is so for a large pretrained network, and for one that an earlier search trained."""
_STARTS_PER_TRAINING, _MOST_FOR_A_CPUS_HEAD = 8, 30_000

# These are first guesses. Finished trainings correct those of training.
START_SECONDS, _EXPORT_SECONDS, _LABEL_CHECK_SECONDS = 6, 15, 8
_QUANTISING_IMAGES = 700
_IMAGE_SECONDS, _FORWARD_SHARE = 1e-4, 0.25
_CPU_FLOPS_PER_SECOND, _GPU_FLOPS_PER_SECOND, _SCORING_FLOPS_PER_SECOND = 5e9, 1e12, 25e9
_RECENT, _HALF_TRUSTED_SECONDS = 40, 1


class Budget:
    """The budget holds the one estimate of a plan's seconds. Without a time limit, every allowance is infinite."""

    def __init__(self, state: SearchState) -> None:
        self._state, self.slots = state, state.spec.slots
        self.limit = seconds_in(state.spec.time_limit) if state.spec.time_limit else math.inf
        self._picks_share = _PICKS_SHARES[FAMILIES[state.spec.space.family].method]
        # The label check comes last, so its time is set aside from the start.
        self._spent = (state.clock.spent if state.clock else 0) + _LABEL_CHECK_SECONDS * bool(state.spec.models)
        self.left = self.limit + (state.clock.overtime if state.clock else 0) - self._spent

    @cached_property
    def costs(self) -> CostModel:
        """It is put off, as the limit is first checked before there is a dataset."""
        return CostModel(self._state)

    def seconds(self, plan: Plan, epochs: float | None = None) -> float:
        """Estimates the trainer's whole run, at the pace of the finished trainings that are most like this one."""
        return self._start_seconds + (epochs or plan.epochs) * self._epoch_seconds(plan)

    def fit(self, plan: Plan, allowance: float) -> Plan | None:
        """Returns the plan, shortened if need be, or None if too little of it would be left."""
        if allowance == math.inf:
            return plan
        most = (_MARGIN * allowance - self._start_seconds) / max(self._epoch_seconds(plan), 1e-9)
        if most >= plan.epochs:
            return plan
        epochs = next((rung for rung in _LADDER if rung <= most), 0)
        return plan.model_copy(update={"epochs": epochs}) if epochs >= self.fewest_epochs(plan) else None

    def lengthened(self, plan: Plan, most_epochs: float, seconds: float = 0) -> Plan:
        """Its epochs double until it takes these seconds, and on a GPU far longer than its Job takes to start."""
        epochs = plan.epochs
        least = _STARTS_PER_TRAINING * self._start_seconds if self._state.spec.trainer.uses_gpu else 0
        while epochs < most_epochs and self.seconds(plan, epochs) < max(seconds, least):
            epochs = min(2 * epochs, most_epochs)
        return plan if epochs == plan.epochs else plan.model_copy(update={"epochs": epochs})

    def is_worth_a_gpu(self, plan: Plan) -> bool:
        """A head on stored features is not, unless they are very many."""
        return not _is_frozen(plan) or self._guess(plan) > 0 or self._images(plan) > _MOST_FOR_A_CPUS_HEAD

    def fewest_epochs(self, plan: Plan) -> float:
        images, architecture = self._images(plan), plan.shape.architecture
        enough = min(_FEWEST_EPOCHS, _FEWEST_IMAGES / images)
        is_heavy = plan.recipe.name == "fineTune" and self.costs.best_known(architecture).parameters >= HEAVY_PARAMETERS
        if _is_frozen(plan):
            enough = min(1, _FEWEST_FOR_A_HEAD / images)
        elif is_heavy or (plan.parent and plan.parent.is_inherited):
            enough = min(enough, _FEWEST_EPOCHS_IF_LITTLE_TO_LEARN)
        return min(plan.epochs, next(rung for rung in reversed(_LADDER) if rung >= enough))

    def seconds_left(self, record: TrainingRecord, now: datetime) -> float:
        """Patience is expected to end a training about where it ended the last one."""
        if not (plan := record.plan):
            return 0
        last = next((each.result for each in reversed(self._state.candidates) if each.result), None)
        since = record.current and record.current.running_since
        epochs = min(plan.epochs, last.epochs) if last and plan.recipe.patience else plan.epochs
        return max(0, self.seconds(plan, epochs) - ((now - since).total_seconds() if since else 0))

    def publishing(self, flops: int, *, int8: bool | None = None) -> float:
        tested, survey = self._size("test"), self._state.dataset and self.costs.survey
        pace = (survey and survey.flops_per_second) or _SCORING_FLOPS_PER_SECOND
        images = 2 * tested + _QUANTISING_IMAGES if int8 else tested
        return START_SECONDS + _EXPORT_SECONDS + images * flops / pace + self._timing(int8=bool(int8))

    def _timing(self, *, int8: bool) -> float:
        return _TIMING_SECONDS * len(self._state.spec.models) if int8 or self._state.spec.is_timed else 0

    @property
    def for_label_check(self) -> float:
        """It passes images through its judge for this long. Only the timing of the models follows it."""
        seconds = self.left - self._timing(int8=any(each.int8 for each in self._state.spec.models))
        return float(np.clip(seconds, *_LABEL_PASS_SECONDS))

    @property
    def for_publishing(self) -> float:
        return max(*self._publishings, sum(self._publishings) / self.slots)

    def for_required(self, count: int) -> float:
        """So many trainings share all of the slots' time that publishing leaves."""
        return min(self.left - self.publishing(0), (self.slots * self.left - sum(self._publishings)) / count)

    @cached_property
    def _publishings(self) -> list[float]:
        """It goes by the most accurate network so far within each model's limits."""
        everyone, seconds = scored(self._state), [0.0]
        for request in self._state.spec.models:
            within = (each.result for each in everyone if each.costs.within(request))
            best = max(within, key=lambda each: each.accuracy, default=None)
            seconds.append(self.publishing(best.flops if best else 0, int8=request.int8))
        return seconds

    @property
    def for_picks(self) -> float:
        return self._picks_share * self.limit if self._state.spec.models else 0

    @property
    def for_survey(self) -> float | None:
        return min(_SURVEY_SHARE * self.limit, max(1, self.left / 2)) if self.limit < math.inf else None

    @property
    def for_latency_survey(self) -> float | None:
        """A search that only needs it for a pick's cap is not kept waiting long."""
        most = math.inf if self._state.spec.search.cost == "latency" else _LATENCY_SECONDS
        seconds = min(most, _LATENCY_SHARE * self.limit) - START_SECONDS
        return max(1, seconds) if seconds < math.inf else None

    @property
    def for_longest(self) -> float:
        return (1 - self._picks_share) * self.limit / _CANDIDATES_IN_A_ROW

    def for_strongest(self, flops: int) -> float:
        """It teaches the others, so it may take from the picks' share."""
        own, others = self.publishing(flops), max(0, len(self._state.spec.models) - 1) * self.publishing(0)
        return min(_STRONGEST_SHARE * self.limit, self.left - max(own, (own + others) / self.slots))

    @cached_property
    def for_candidate(self) -> float:
        """A slow setup takes from the picks' share, if there would otherwise be no network to pick."""
        if self.limit == math.inf:
            return math.inf
        seconds = self.left - self.for_publishing - self.for_picks
        if not any(candidate.result for candidate in self._state.candidates):
            seconds = max(seconds, min(self.left - self.for_publishing, self.left / 2))
        return min(seconds, self.for_longest)

    @property
    def overtime(self) -> float:
        """With it, a search that has ended has the picks' share again, and time to publish."""
        return max(0, self._spent + self._picks_share * self.limit + self.for_publishing - self.limit)

    def limit_for(self, seconds: float) -> str:
        """Returns the least limit, in whole minutes, under which a candidate of that length could start now."""
        allowance, share = seconds / _MARGIN, 1 - self._picks_share
        needed = max(self._spent + self.for_publishing + allowance, _CANDIDATES_IN_A_ROW * allowance) / share
        return format_duration(max(needed, self.limit + 1))

    def check_limit(self, seconds: float = START_SECONDS) -> None:
        if _MARGIN * self.for_candidate < seconds:
            raise InputError(
                "TimeLimitTooShort",
                f"timeLimit leaves {max(0, self.left):.0f} s, too little to train even one network and publish it on "
                f"these images. Allow {self.limit_for(seconds)} or more.",
            )

    @cached_property
    def _start_seconds(self) -> float:
        results = (each.result for each in self._state.candidates[-_RECENT:] if each.result)
        return START_SECONDS + median([each.warm_up_seconds for each in results if each.warm_up_seconds] or [0])

    def _epoch_seconds(self, plan: Plan) -> float:
        guess = self._guess(plan)
        if not guess or not (finished := self._finished.get(_is_frozen(plan))):
            return guess
        guesses, guessed, taken = finished
        distances = np.abs(np.log(guesses / guess))
        likeness = np.exp(2 * (distances.min() - distances))
        seconds = float(likeness @ taken)
        trust = seconds / (seconds + _HALF_TRUSTED_SECONDS)  # a very short training is mostly overhead
        return float(guess * (seconds / (likeness @ guessed)) ** trust)

    @cached_property
    def _finished(self) -> dict[bool, tuple[np.ndarray, ...]]:
        """Returns each training's guess for an epoch, its guess in all, and its seconds, by whether it was frozen."""
        rows: dict[bool, list[tuple[float, float, float]]] = {}
        for record in (*self._state.candidates[-_RECENT:], *self._state.later_trainings()):
            if record.attempts and record.result and record.plan and (guess := self._guess(record.plan)):
                epochs = record.result.lineage[-1].epochs_done
                seconds = max(0, record.result.train_seconds - (record.result.warm_up_seconds or 0))
                rows.setdefault(_is_frozen(record.plan), []).append((guess, guess * epochs, seconds))
        return {frozen: tuple(np.array(each).T) for frozen, each in rows.items()}

    def _guess(self, plan: Plan) -> float:
        """An epoch's seconds follow from the survey's timings where it made any, and otherwise from FLOPs."""
        architecture, images = plan.shape.architecture, self._images(plan)
        if _is_frozen(plan) and plan.parent and not plan.parent.shortfall:
            return 0  # its features are stored
        surveyed = self.costs.measurement(architecture)
        if surveyed and surveyed.epoch_seconds is not None:
            return surveyed.epoch_seconds * images / self._size("train")
        flops = (surveyed or self.costs.expected(architecture)).flops
        rate = _GPU_FLOPS_PER_SECOND if self._state.spec.trainer.uses_gpu else _CPU_FLOPS_PER_SECOND
        return images * (_IMAGE_SECONDS + flops / rate)

    def _images(self, plan: Plan) -> float:
        assert self._state.dataset
        unlabelled: float = 0 if _is_frozen(plan) else self._state.dataset.unlabelled
        if not plan.teacher and plan.recipe.name == "fineTune":  # it passes them once, for its own students
            unlabelled *= _FORWARD_SHARE * (plan.held_out == 1)
        return self._size("train") + (1 - plan.held_out) * self._size("validation") + unlabelled

    def _size(self, split: Split) -> int:
        return self._state.dataset.size(split) if self._state.dataset else 0


def _is_frozen(plan: Plan) -> bool:
    return plan.recipe.name == "frozen"
