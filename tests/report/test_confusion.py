from mocnn.report.confusion import confusion_of
from tests.support.reports import class_names, search_of


def test_a_partial_matrix_holds_both_classes_of_every_listed_pair_and_no_others():
    _, state = search_of(class_names(40), search={"generations": 1})
    card = state.ready_models()["best"].card
    mistakes = [(0, 1), (1, 2), *((truth, truth + 1) for truth in range(4, 30, 2))]
    card.confusion = [(truth, answer, 40 - truth) for truth, answer in mistakes]
    pairs, rows = confusion_of(card)
    assert len(pairs) == 8
    assert {row.name for row in rows} == {name for pair in pairs for name in (pair.truth, pair.answer)}
