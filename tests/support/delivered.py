"""How much of a finished search's training ended up in its models."""


def delivered_share(state):
    """A training counts if a model's weights came from it, or from one that it taught."""
    trainings = [each for each in (*state.candidates, *state.later_trainings()) if each.result and each.attempts]
    by_weights = {each.result.weights.key: each for each in trainings if each.result.weights}

    def with_sources(training):
        yield training.id
        for file in training.plan.inputs:
            if file.key in by_weights:
                yield from with_sources(by_weights[file.key])

    published = {state.model(choice).training for choice in state.choices if choice.model}
    delivered = {source for each in trainings if each.id in published for source in with_sources(each)}
    seconds = {each.id: each.result.train_seconds for each in trainings}
    return sum(seconds[each] for each in delivered) / sum(seconds.values())
