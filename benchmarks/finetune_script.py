"""What a user would write: timm's whole MobileNetV3-Small, AdamW with one cycle to 0.001, batch 32 and flips.

It trains on train/ and validation/, as mocnn's final models do, and prints its accuracy on test/.
"""

import argparse
import json
import time
from pathlib import Path

import timm
import torch
from torch.utils.data import ConcatDataset, DataLoader, TensorDataset
from torchvision import datasets, transforms

from mocnn_trainer.families.measure import measure

BACKBONE = "mobilenetv3_small_100.lamb_in1k"


def load(folders: list[Path], size: int) -> TensorDataset:
    """Decoded once, so that its time goes to training."""
    steps = [transforms.Resize((size, size)), transforms.ToTensor()]
    steps.append(transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD))
    images = ConcatDataset([datasets.ImageFolder(each, transforms.Compose(steps)) for each in folders if each.is_dir()])
    return TensorDataset(*next(iter(DataLoader(images, len(images)))))


def train(model: torch.nn.Module, data: TensorDataset, epochs: int) -> None:
    batches = DataLoader(data, 32, shuffle=True, drop_last=True)
    optimizer = torch.optim.AdamW(model.train().parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.001, total_steps=epochs * len(batches))
    for _ in range(epochs):
        for images, labels in batches:
            flipped = torch.where(torch.rand(len(images), 1, 1, 1) < 0.5, images.flip(3), images)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(flipped), labels).backward()
            optimizer.step()
            schedule.step()


def seconds_per_epoch(model: torch.nn.Module, data: TensorDataset) -> float:
    train(model, TensorDataset(*data[:96]), 1)  # the first steps are slow
    began, sample = time.monotonic(), TensorDataset(*data[:320])
    train(model, sample, 1)
    return (time.monotonic() - began) * len(data) / len(sample)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--max-flops", type=float, default=float("inf"))
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--epochs", type=int)
    length.add_argument("--seconds", type=float)
    options, began = parser.parse_args(), time.monotonic()

    torch.manual_seed(0)
    classes = len(datasets.folder.find_classes(options.folder / "train")[0])
    model = timm.create_model(BACKBONE, pretrained=True, num_classes=classes)
    costs = ((size, measure(model, (3, size, size)).flops) for size in range(224, 0, -8))
    size, flops = next((size, flops) for size, flops in costs if flops <= options.max_flops)
    data = load([options.folder / "train", options.folder / "validation"], size)
    epochs = options.epochs
    if not epochs:
        epoch_seconds = seconds_per_epoch(timm.create_model(BACKBONE, num_classes=classes), data)
        epochs = max(1, round((options.seconds - (time.monotonic() - began)) / epoch_seconds))
    train(model, data, epochs)

    images, labels = load([options.folder / "test"], size).tensors
    with torch.no_grad():
        answers = torch.cat([model.eval()(batch).argmax(dim=1) for batch in images.split(64)])
    accuracy = (answers == labels).double().mean().item()
    print(json.dumps({"flops": flops, "resolution": size, "epochs": epochs, "testAccuracy": accuracy}))


if __name__ == "__main__":
    main()
