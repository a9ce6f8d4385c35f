"""The quickest search that learns the images of tests.support.tiles."""

from tests.support.specs import blocks

SEARCH = {
    "space": {"blocks": blocks(layers=(2, 2), growth=(12, 16), count=2)},
    "search": {"population": 1},
    "training": {"recipe": "fast", "maxEpochs": 12, "batchSize": 32},
    "finalTraining": {"epochs": 4, "batchSize": 32},
    "models": [{"name": "best"}],
}
