"""A costly network learns what is usual from the features that the search has stored."""

import pytest

from mocnn.api.network import Architecture
from mocnn_trainer.tasks import known
from tests.support.backbones import EFFICIENTNET
from tests.support.tasks import perform, publish_task, train_task


@pytest.mark.parametrize("recipe", ["frozen", "fineTune"])
def test_a_costly_network_is_fitted_on_more_images_than_it_can_afford_to_read(stocked, monkeypatch, recipe):
    store, dataset, assets = stocked
    architecture = Architecture(
        variables={"backbone": EFFICIENTNET, "resolution": 64, "fineTune": recipe == "fineTune"}
    )
    training = train_task(dataset, recipe, family="pretrained", architecture=architecture, asset=assets[EFFICIENTNET])
    network = perform(training, store)
    monkeypatch.setattr(known, "_FLOPS", 22 * network.flops)  # as for a ConvNeXt
    card = perform(publish_task(training, network), store)
    assert card.known.fitted_on == sum(dataset.counts["train"]) > card.known.threshold_images
