"""A pretrained network in a federation, against pooled training: python -m benchmarks.federated_photos IMAGES

Five sites share the images by Dirichlet(0.5). The pooled network is trained as a search's candidate is, without a
teacher. Both get the same passes over the same training split, and are scored on the same test split.
"""

import argparse
import tempfile
from pathlib import Path

import torch

from mocnn.api.dataset import DatasetSpec
from mocnn.api.training import Training
from mocnn.documents.assets import Asset
from mocnn.families.pretrained import Variant
from mocnn.store import DirectoryStore
from mocnn.store.weights import download_weights, store_weights
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.prepare import Prepare
from mocnn_trainer.datasets.prepare import prepare
from mocnn_trainer.recipes.finetune import fit_candidate
from mocnn_trainer.training.data import Images
from tests.support.federation import CPU, play_for, simulate
from tests.support.tasks import context_for

SITES = 5
VARIANT = Variant(backbone="mobilenetv3_small_100.lamb_in1k", resolution=128)


def federated(images: Path, asset: Asset, store: DirectoryStore, epochs: int, seed: int) -> float:
    settings = {
        "simulation": {"dataset": {"source": str(images)}, "sites": SITES, "alpha": 0.5},
        "model": {"family": "pretrained", "variables": VARIANT.architecture.variables},
        "local": {"epochs": 1, "augmentation": "cropFlip"},
    }
    with simulate(asset=asset, asset_file=store.root / str(asset.key), rounds=epochs, seed=seed, **settings) as server:
        test = play_for(server, epochs)
    for each in server.record.rounds:
        print(f"  rate {each.learning_rate:.3f}, {each.local_epochs:.2f} epochs: validation {each.score.metric:.1%}")
    return test


def pooled(images: Path, asset: Asset, store: DirectoryStore, epochs: int, seed: int) -> float:
    spec = DatasetSpec(source=str(images), image_size=VARIANT.resolution)
    dataset = prepare(spec, context_for(Prepare(dataset=spec), store), store, fit="stretch")
    network = {"family": "pretrained", "architecture": VARIANT.architecture, "asset": asset}
    task = TrainCandidate(
        **network, dataset_digest=dataset.digest, metric="accuracy", seed=seed, recipe=Training(), epochs=epochs
    )
    context = context_for(task, store)
    model, test = (
        fit_candidate(task, dataset, context).model.eval(),
        Images.load(dataset.digest, ["test"], context, CPU),
    )
    with torch.no_grad():
        answers = torch.cat([model(inputs).argmax(dim=1) for inputs, _ in test.in_order(64)])
    return (answers == test.labels).double().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("images", type=lambda text: Path(text).resolve())
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = DirectoryStore(Path(folder))
        asset = store_weights(VARIANT.backbone, download_weights(VARIANT.backbone), store)
        for seed in arguments.seeds:
            for method in (federated, pooled):
                test = method(arguments.images, asset, store, arguments.epochs, seed)
                print(f"seed {seed}, {method.__name__}: {test:.1%}", flush=True)


if __name__ == "__main__":
    main()
