"""What a user would write: timm's whole MobileNetV3-Small, AdamW with one cycle to 0.001, batch 32 and flips.

It trains on train/ and validation/, as mocnn's final models do, and prints its accuracy on test/. With a labels.csv in
place of class folders, as benchmarks.tiled writes it, the loss is binary and the score is mean average precision.
"""

import argparse
import csv
import json
import time
from pathlib import Path

import timm
import torch
from sklearn.metrics import average_precision_score
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.utils.data import DataLoader, TensorDataset
from torchvision import datasets, transforms

from mocnn_trainer.families.measure import measure

BACKBONE = "mobilenetv3_small_100.lamb_in1k"
SPLITS = ("train", "validation", "test")

Labelled = list[tuple[Path, int | list[float]]]


def labelled(folder: Path) -> tuple[list[str], dict[str, Labelled]]:
    """Returns the classes, and each split's files with a class's number, or with 0 or 1 for every class."""
    if not (table := folder / "labels.csv").exists():
        splits = {split: datasets.ImageFolder(folder / split) for split in SPLITS if (folder / split).is_dir()}
        return splits["train"].classes, {split: images.samples for split, images in splits.items()}
    with table.open(encoding="utf-8", newline="") as file:
        labels = {Path(row["image"]): json.loads(row["labels"]) for row in csv.DictReader(file)}
    classes, splits = sorted(set().union(*labels.values())), {}
    for image, names in labels.items():
        splits.setdefault(image.parts[0], []).append((folder / image, [float(each in names) for each in classes]))
    return classes, splits


def load(samples: Labelled, size: int) -> TensorDataset:
    """Decoded once, so that its time goes to training."""
    steps = [transforms.Resize((size, size)), transforms.ToTensor()]
    steps.append(transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD))
    files, labels = zip(*samples, strict=True)
    images = map(transforms.Compose(steps), map(datasets.folder.pil_loader, files))
    return TensorDataset(torch.stack(list(images)), torch.tensor(labels))


def train(model: torch.nn.Module, data: TensorDataset, epochs: int) -> None:
    batches = DataLoader(data, 32, shuffle=True, drop_last=True)
    optimizer = torch.optim.AdamW(model.train().parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.001, total_steps=epochs * len(batches))
    for _ in range(epochs):
        for images, labels in batches:
            flipped = torch.where(torch.rand(len(images), 1, 1, 1) < 0.5, images.flip(3), images)
            loss = cross_entropy if labels.ndim == 1 else binary_cross_entropy_with_logits
            optimizer.zero_grad()
            loss(model(flipped), labels).backward()
            optimizer.step()
            schedule.step()


def seconds_per_epoch(model: torch.nn.Module, data: TensorDataset) -> float:
    train(model, TensorDataset(*data[:96]), 1)  # the first steps are slow
    began, sample = time.monotonic(), TensorDataset(*data[:320])
    train(model, sample, 1)
    return (time.monotonic() - began) * len(data) / len(sample)


def score(logits: torch.Tensor, labels: torch.Tensor) -> float:
    if labels.ndim == 1:
        return (logits.argmax(dim=1) == labels).double().mean().item()
    shown = labels.any(dim=0)  # a class with no test image has no average precision
    return float(average_precision_score(labels[:, shown], logits[:, shown]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--max-flops", type=float, default=float("inf"))
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--epochs", type=int)
    length.add_argument("--seconds", type=float)
    options, began = parser.parse_args(), time.monotonic()

    torch.manual_seed(0)
    classes, splits = labelled(options.folder)
    model = timm.create_model(BACKBONE, pretrained=True, num_classes=len(classes))
    costs = ((size, measure(model, (3, size, size)).flops) for size in range(224, 0, -8))
    size, flops = next((size, flops) for size, flops in costs if flops <= options.max_flops)
    data = load(splits["train"] + splits.get("validation", []), size)
    epochs = options.epochs
    if not epochs:
        epoch_seconds = seconds_per_epoch(timm.create_model(BACKBONE, num_classes=len(classes)), data)
        epochs = max(1, round((options.seconds - (time.monotonic() - began)) / epoch_seconds))
    train(model, data, epochs)

    images, labels = load(splits["test"], size).tensors
    with torch.no_grad():
        logits = torch.cat([model.eval()(batch) for batch in images.split(64)])
    print(json.dumps({"flops": flops, "resolution": size, "epochs": epochs, "testAccuracy": score(logits, labels)}))


if __name__ == "__main__":
    main()
