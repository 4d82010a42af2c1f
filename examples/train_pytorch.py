"""Train a small classifier with PyTorch: python train_pytorch.py [FOLDER]

FOLDER holds one folder of images for each class. Without it, the example draws some shapes.
"""

import sys
import tempfile
from pathlib import Path

import torch
from shapes import draw_shapes
from torch import nn

import fastrec
from fastrec import transforms as T

EPOCHS = 8


def build_model(classes: int) -> nn.Module:
    def block(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3), nn.ReLU(), nn.MaxPool2d(2))

    return nn.Sequential(
        block(3, 16), block(16, 32), block(32, 32), nn.Flatten(), nn.Linear(32 * 2 * 2, classes)
    )


def main(work: Path) -> None:
    photos = sys.argv[1] if len(sys.argv) > 1 else draw_shapes(work / "shapes")
    fastrec.write_dir(photos, work / "records", size=36)
    dataset = fastrec.Dataset(work / "records").to_tuple("image", "label")
    train, validation = dataset.split(0.8, 0.2, stratify=True)

    to_input = [T.Normalize(mean=0.5, std=0.25), T.ChannelsFirst()]
    augment = [T.RandomCrop(32), T.RandomHorizontalFlip(), *to_input]
    train_batches = fastrec.Loader(train, 32, shuffle=True, transform=augment, output="torch")
    validation_batches = fastrec.Loader(
        validation, 256, transform=[T.CenterCrop(32), *to_input], output="torch"
    )

    torch.manual_seed(0)
    model = build_model(len(dataset.classes))
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    for epoch in range(EPOCHS):
        for images, labels in train_batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        with torch.no_grad():
            correct = sum(int((model(x).argmax(1) == y).sum()) for x, y in validation_batches)
        print(f"epoch {epoch}: validation accuracy {correct / len(validation):.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
