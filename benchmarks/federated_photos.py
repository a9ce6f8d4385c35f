"""A pretrained network in a federation, against pooled training: python -m benchmarks.federated_photos IMAGES

Five sites share the images by Dirichlet(0.5). The pooled network is trained as a search's candidate is, without a
teacher, for as many epochs as the sites had, to the nearest one. Both are scored on the same test split.
"""

import argparse
import tempfile
from pathlib import Path

import torch

from mocnn.api.dataset import DatasetSpec
from mocnn.documents.assets import Asset
from mocnn.families.pretrained import Variant
from mocnn.store import DirectoryStore
from mocnn.store.weights import download_weights, store_weights
from mocnn.tasks.prepare import Prepare
from mocnn_trainer.datasets.prepare import prepare
from mocnn_trainer.federated.pooling import pooled_test_score
from mocnn_trainer.recipes.finetune import fit
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.device import open_device
from mocnn_trainer.training.run import Run
from tests.support.federation import CPU, simulate
from tests.support.tasks import context_for, train_task

SITES, AUGMENTATION = 5, "cropFlip"
VARIANT = Variant(backbone="mobilenetv3_small_100.lamb_in1k", resolution=128)


def federated(images: Path, asset: Asset, store: DirectoryStore, rounds: int, seed: int) -> tuple[float, float]:
    """The test accuracy, and the local epochs that the agent chose in all."""
    settings = {
        "simulation": {"dataset": {"source": str(images)}, "sites": SITES, "alpha": 0.5},
        "model": {"family": "pretrained", "variables": VARIANT.architecture.variables},
        "local": {"epochs": 1, "augmentation": AUGMENTATION},
    }
    with simulate(asset=asset, asset_file=store.root / str(asset.key), rounds=rounds, seed=seed, **settings) as server:
        for _ in range(rounds):
            played = server.play_round()
            choices = f"rate {played.learning_rate:.3f}, {played.local_epochs:.2f} epochs"
            print(f"  {choices}: validation {played.score.metric:.1%}", flush=True)
        return pooled_test_score(server.test()[0]), sum(each.local_epochs for each in server.record.rounds)


def pooled(images: Path, asset: Asset, store: DirectoryStore, epochs: int, seed: int) -> float:
    spec = DatasetSpec(source=str(images), image_size=VARIANT.resolution)
    dataset = prepare(spec, context_for(Prepare(dataset=spec), store), store, fit="stretch")
    network = {"family": "pretrained", "architecture": VARIANT.architecture, "asset": asset}
    task = train_task(dataset, "fineTune", epochs, **network, augmentation=AUGMENTATION, seed=seed)
    run = Run(task, context_for(task, store))
    fit(run)
    model, test = run.model.eval(), Images.load(dataset.digest, ["test"], run.context, CPU)
    with torch.no_grad():
        answers = torch.cat([model(inputs).argmax(dim=1) for inputs, _ in test.in_order(64)])
    return (answers == test.labels).double().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("images", type=lambda text: Path(text).resolve())
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    open_device("cpu")  # as a trainer does
    with tempfile.TemporaryDirectory() as folder:
        store = DirectoryStore(Path(folder))
        asset = store_weights(VARIANT.backbone, download_weights(VARIANT.backbone, f"timm/{VARIANT.backbone}"), store)
        for seed in arguments.seeds:
            test, epochs = federated(arguments.images, asset, store, arguments.rounds, seed)
            print(f"seed {seed}, federated, {epochs:.1f} epochs: {test:.1%}", flush=True)
            test = pooled(arguments.images, asset, store, round(epochs), seed)
            print(f"seed {seed}, pooled, {round(epochs)} epochs: {test:.1%}", flush=True)


if __name__ == "__main__":
    main()
