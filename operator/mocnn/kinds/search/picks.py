"""Turns the entries of spec.models into published models, training each pick further while time remains."""

import math

from mocnn.api.base import digest
from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause
from mocnn.documents.latency import Timing
from mocnn.documents.plan import Plan
from mocnn.engine.state import TaskRecord
from mocnn.kinds.search.front import select
from mocnn.kinds.search.records import Choice, Publication, TrainingRecord
from mocnn.kinds.search.scheduler import Scheduler
from mocnn.store.models import lost_files
from mocnn.tasks.publish import Publish
from mocnn.tasks.timing import TimeModel


class Picks:
    """The picks are the architectures that spec.models comes to. Two names for one share its training and files."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._state, self._supervisor = scheduler, scheduler.state, scheduler.supervisor
        self._budget, self._method = scheduler.budget, scheduler.method
        self._is_paper = scheduler.state.spec.final_training.recipe == "paper"

    def advance(self, *, front_is_final: bool) -> bool:
        """Returns whether every model is ready or has failed."""
        state, budget = self._state, self._budget
        state.choices = [self._choose(request, front_is_final) for request in state.spec.models]
        picks = {
            each.id: each
            for choice in state.choices
            if (each := choice.architecture) and (front_is_final or self._is_firm(choice))
        }
        plans = {name: plan for name, architecture in picks.items() if (plan := self._next_plan(architecture))}
        left = min(budget.left, math.inf if front_is_final else budget.for_picks + budget.for_publishing)
        asks = {name: self._ask(plan, left) for name, plan in plans.items()}
        published, is_last = [], front_is_final or not state.spec.search.budget
        for name in sorted(picks, key=lambda name: asks.get(name, 0) + self._publishing(picks[name]), reverse=True):
            while name in plans and not self._train(plans[name], self._allowance(name, plans, picks, left), is_last):
                del plans[name]  # the cache had it, or there was no time for it
                plans |= {name: plan} if (plan := self._next_plan(picks[name])) else {}
            published += [] if name in plans else [self._publish(picks[name])]
        is_chosen = all(choice.architecture or choice.failure for choice in state.choices)
        return front_is_final and is_chosen and not plans and all(published)

    def _is_firm(self, choice: Choice) -> bool:
        """An earlier pick may yet be replaced, so no new time goes into it."""
        return bool(
            choice.request.architecture or choice.request.candidate or self._state.open_training(choice.architecture)
        )

    def _choose(self, request: ModelRequest, front_is_final: bool) -> Choice:
        """A finished search keeps its picks. One that was extended keeps them until it has new ones."""
        state = self._state
        alike = [request] if any(request.device_caps) else [request, request.model_copy(update={"int8": None})]
        earlier = next((each for each in state.choices if each.request in alike), Choice(request=request))
        measured = (published := state.model(earlier)) and published.measured(request)
        stands = state.has_succeeded and earlier.architecture and (not measured or measured.within(request))
        is_trained = any(each.id == request.candidate and each.result for each in state.candidates)
        try:
            architecture = request.architecture or earlier.architecture
            if not (request.architecture or stands) and (front_is_final or is_trained):
                architecture = select(state, request)
            if not architecture or not self._scheduler.exact_costs(architecture):
                return Choice(request=request)
        except InputError as error:
            return Choice(request=request, failure=Cause.of(error))
        model = earlier.model if architecture == earlier.architecture else None
        return Choice(request=request, architecture=architecture, model=model)

    def _best(self, architecture: Architecture) -> TrainingRecord | None:
        """Each training continued the best before it, so the last one that was no worse is the best of all."""
        state = self._state
        is_trained = architecture.id in state.continued and not state.open_training(architecture)
        for record in reversed(state.all_trainings(architecture)):
            network, model = record.result, self._publication(record, architecture)
            if not network or network.is_worse_than_its_parent or (network.held_out == 0) != self._is_paper:
                continue
            if model and model.result and lost_files(model.result, str(model.result_key), self._supervisor.store):
                model.reopen()
            if (network.weights and is_trained and model and model.result) or self._scheduler.has_weights(network):
                return record
        return None

    def _next_plan(self, architecture: Architecture) -> Plan | None:
        state, best, last = self._state, self._best(architecture), self._state.last_training(architecture)
        if not best or not best.result:
            candidate = state.candidate_for(architecture)
            has_lost_weights = candidate and candidate.result and not self._is_paper
            plan = self._method.candidate(architecture) if has_lost_weights else self._method.final(architecture, None)
            return None if last and last.failure else plan
        plan = self._method.final(architecture, parent := best.result.model_copy())
        is_same_head = plan.recipe.name == "frozen" and plan.held_out == parent.held_out and not parent.shortfall
        if is_same_head or (state.has_succeeded and not state.spec.final_training.epochs):
            state.continued.add(architecture.id)
        return plan if (last and last.is_open) or architecture.id not in state.continued else None

    def _allowance(self, name: str, plans: dict[str, Plan], picks: dict[str, Architecture], left: float) -> float:
        """The plans that have not begun share what publishing leaves of the slots' time, by what each asks for."""
        free, asked = self._budget.slots * left - sum(map(self._publishing, picks.values())), 0.0
        for other, plan in plans.items():
            if other != name and (record := self._state.open_training(plan.shape.architecture)) and record.begun:
                free -= self._budget.seconds_left(record, self._supervisor.now)
            else:
                asked += self._ask(plan, left)
        ask = self._ask(plans[name], left)
        return min(left - self._publishing(picks[name]), free * ask / asked) if ask else 0

    def _ask(self, plan: Plan, left: float) -> float:
        """A plan asks for no more seconds than it could use with a slot to itself."""
        fitted = self._budget.fit(plan, left - self._publishing(plan.shape.architecture))
        return self._budget.seconds(fitted) if fitted else 0

    def _publishing(self, architecture: Architecture) -> float:
        flops = self._scheduler.costs.best_known(architecture).flops
        return self._budget.publishing(flops, int8=self._wants_int8(architecture))

    def _train(self, plan: Plan, allowance: float, is_last: bool) -> bool:
        """Returns whether a training is under way. Time is spare only if no candidate is still to come."""
        state, architecture = self._state, plan.shape.architecture
        records, best = state.trainings.setdefault(architecture.id, []), self._best(architecture)
        if not (record := state.open_training(architecture)):
            records.append(record := TrainingRecord(id=f"model-{digest(architecture, len(records))[:10]}"))
        if plan == self._method.candidate(architecture):
            state.continued.discard(architecture.id)
        elif not record.begun:
            state.continued.add(architecture.id)
            plan = self._method.with_spare_time(plan, allowance if is_last else 0)

        if not (fitted := self._budget.fit(plan, allowance)) and not best:  # a late model is better than none
            plan, allowance = plan.model_copy(update={"epochs": self._budget.fewest_epochs(plan)}), math.inf
        # The paper's training replaces a network unseen, so it is shortened only as far as is still a gain.
        earlier = best and best.result and not plan.parent and best.result.lineage[-1].epochs
        is_no_gain = earlier and fitted and fitted != plan and fitted.epochs <= earlier and not record.begun
        if is_no_gain or not self._scheduler.train(record, plan, allowance, needs_weights=True):
            records.pop()
            return False
        return record.is_open

    def _publication(self, record: TrainingRecord, architecture: Architecture) -> Publication | None:
        wanted = record.id, self._wants_int8(architecture)
        return next((model for model in self._state.models.values() if (model.training, model.int8) == wanted), None)

    def _wants_int8(self, architecture: Architecture) -> bool:
        return any(choice.request.int8 for choice in self._state.choices if choice.architecture == architecture)

    def _publish(self, architecture: Architecture) -> bool:
        """Returns whether the model is ready or has failed. An earlier one stands until then."""
        state, best, int8 = self._state, self._best(architecture), self._wants_int8(architecture)
        choices = [choice for choice in state.choices if choice.architecture == architecture]
        if not best or not best.result:
            for choice in choices:
                choice.model, choice.failure = None, state.trainings[architecture.id][-1].failure
            return True
        if not (model := self._publication(best, architecture)):
            name = f"publish-{digest(best.id, int8)[:10]}"
            model = state.models[name] = Publication(id=name, architecture=architecture, training=best.id, int8=int8)
        if model.is_open:
            shape, image = state.shape(architecture), state.spec.trainer.image
            unknown = state.dataset and state.dataset.unknown
            self._supervisor.want(
                model, Publish(shape=shape, network=best.result, int8=int8, unknown=unknown, image=image)
            )
        for choice in choices:
            if not model.is_open or choice.request.name not in state.ready_models():
                choice.model = model.id
        return not model.is_open

    def time_models(self) -> bool:
        """They go last and one at a time, so that nothing of ours shares the node. Returns whether all are done."""
        spec = self._state.spec
        for model in filter(None, map(self._state.model, self._state.choices)):
            if model.ready and (spec.is_timed or model.int8):
                model.timing = model.timing or TaskRecord[Timing](id=f"timing-{model.id.rpartition('-')[2]}")
                if model.timing.is_open:
                    self._supervisor.want(model.timing, TimeModel.of(model.ready.files, spec.latency.threads))
                    return False
        return True
