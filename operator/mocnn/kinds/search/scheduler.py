"""Fits plans to the time that is left, and has networks surveyed and trained."""

import math

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.documents.plan import Plan
from mocnn.documents.results import TrainedNetwork
from mocnn.documents.survey import Survey
from mocnn.engine.state import TaskRecord
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.budget import START_SECONDS
from mocnn.kinds.search.costs import Costs
from mocnn.kinds.search.methods import method_of
from mocnn.kinds.search.records import TrainingRecord
from mocnn.kinds.search.state import SearchState
from mocnn.store.models import has_weights, is_present
from mocnn.tasks.survey import SurveyNetworks
from mocnn.tasks.train import Train


class Scheduler:
    """Every training of a pass goes through the scheduler."""

    def __init__(self, state: SearchState, supervisor: Supervisor) -> None:
        _replan_for_lost_weights(state, supervisor)
        self.state, self.supervisor, self.method = state, supervisor, method_of(state)
        self.budget, self.costs = self.method.budget, self.method.costs

    def train(self, record: TrainingRecord, wanted: Plan, allowance: float, *, needs_weights: bool = False) -> bool:
        """Have the plan trained, or as much of it as the allowance holds. Returns False if that is too little."""
        image = self.state.spec.trainer.image
        record.begun |= bool(record.interruptions or (record.current and record.current.running_since))
        if not self._stands(record, wanted, allowance):
            self.supervisor.withdraw(record)
            record.plan, record.deadline, record.begun = self.budget.fit(wanted, allowance), None, False
            whole = Train(plan=wanted, needs_weights=needs_weights, image=image)
            if record.plan != wanted and self.supervisor.reuse(record, whole):
                record.plan = wanted
                return True
            if allowance < math.inf:
                record.deadline = math.ceil(allowance - START_SECONDS)
        if record.plan:
            task = Train(plan=record.plan, deadline=record.deadline, needs_weights=needs_weights, image=image)
            task.on_cpu = not self.budget.is_worth_a_gpu(record.plan)
            self.supervisor.want(record, task)
        return record.plan is not None

    def _stands(self, record: TrainingRecord, wanted: Plan, allowance: float) -> bool:
        """A plan stands once it has begun, and while its Job waits for as long as it still fits."""
        plan = record.plan
        if not plan or (plan.shape, plan.held_out, plan.recipe) != (wanted.shape, wanted.held_out, wanted.recipe):
            return False
        return record.begun or (record.current is not None and self.budget.seconds(plan) <= allowance)

    def exact_costs(self, architecture: Architecture) -> Costs | None:
        """Returns None while a task surveys the network. Raises InputError if it can't be built."""
        if exact := self.costs.exact(architecture):
            return exact
        self.state.shape(architecture)  # refuses one that needs what was never fetched
        name = survey_name(architecture.id)
        survey = self.state.surveys.setdefault(name, TaskRecord[Survey](id=name))
        if survey.failure:
            raise InputError("InvalidNetwork", str(survey.failure))
        self.supervisor.want(survey, survey_task(self.state, architectures=[architecture]))
        return None

    def has_weights(self, network: TrainedNetwork) -> bool:
        """Weights that are gone from the store are forgotten."""
        if not has_weights(network, self.supervisor.store):
            network.weights = None
        return network.weights is not None


def _replan_for_lost_weights(state: SearchState, supervisor: Supervisor) -> None:
    for record in state.open_trainings():
        inputs = record.plan.inputs if record.plan else []
        if lost := [file for file in inputs if not is_present(file, supervisor.store)]:
            supervisor.withdraw(record)
            record.plan, record.begun = None, False
            for network in (each for each in state.networks() if each.weights in lost):
                network.weights = None


def survey_name(network_id: str) -> str:
    return network_id.replace("net", "cost")


def survey_task(
    state: SearchState, seconds: float | None = None, architectures: list[Architecture] | None = None
) -> SurveyNetworks:
    assert state.dataset
    return SurveyNetworks(
        space=state.spec.space,
        dataset_digest=state.dataset.digest,
        assets=state.assets,
        metric=state.metric,
        seconds=seconds,
        architectures=architectures,
    )
