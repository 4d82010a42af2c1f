"""Train a classifier with torchvision's ImageNet recipe: python recipe_imagenet.py [FOLDER]

FOLDER holds one folder of images for each class. Without it, the example draws some shapes.
The recipe is torchvision's own objects, scaled down; the loader runs all of it natively.
"""

import sys
import tempfile
from pathlib import Path

import torch
from shapes import draw_shapes
from small_network import backbone
from torch import nn
from torchvision.transforms import v2

import fastrec

EPOCHS = 10
SIDE = 24
TO_INPUT = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.3], [0.3])]


def training_recipe(classes: int) -> v2.Compose:
    return v2.Compose(
        [
            v2.RandomResizedCrop(SIDE, scale=(0.6, 1.0)),
            v2.RandomHorizontalFlip(),
            v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR),
            *TO_INPUT,
            v2.RandomErasing(0.1),
            v2.RandomChoice(
                [v2.MixUp(alpha=0.2, num_classes=classes), v2.CutMix(num_classes=classes)]
            ),
        ]
    )


def main(work: Path) -> None:
    photos = sys.argv[1] if len(sys.argv) > 1 else draw_shapes(work / "shapes", 250)
    fastrec.write_dir(photos, work / "records")
    dataset = fastrec.Dataset(work / "records").to_tuple("image", "label")
    train, validation = dataset.split(0.8, 0.2, stratify=True)
    classes = len(dataset.classes)

    batches = fastrec.Loader(train, 32, True, transform=training_recipe(classes), output="torch")
    centre = v2.Compose([v2.Resize(SIDE + 2), v2.CenterCrop(SIDE), *TO_INPUT])
    validation_batches = fastrec.Loader(validation, 256, transform=centre, output="torch")

    torch.manual_seed(0)
    model = nn.Sequential(backbone(), nn.Linear(64, classes))
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, EPOCHS * len(batches))
    for epoch in range(EPOCHS):
        model.train()
        for images, mixed_labels in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), mixed_labels).backward()
            optimizer.step()
            schedule.step()
        model.eval()
        with torch.no_grad():
            correct = sum(int((model(x).argmax(1) == y).sum()) for x, y in validation_batches)
        print(f"epoch {epoch}: validation accuracy {correct / len(validation):.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
