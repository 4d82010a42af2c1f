"""Learn features without labels, as SimCLR does: python recipe_self_supervised.py [FOLDER]

FOLDER holds one folder of images for each class. Without it, the example draws some shapes.
`Views` decodes each image once and augments it twice. Labels serve only to judge the features, by
giving each validation image the class of its nearest training image.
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
from fastrec.transforms import Views

EPOCHS = 10
SIDE = 24
TEMPERATURE = 0.2
TO_INPUT = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.3], [0.3])]
VIEW = v2.Compose(
    [
        v2.RandomResizedCrop(SIDE, scale=(0.4, 1.0)),
        v2.RandomHorizontalFlip(),
        v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.8, 0.5)], p=0.9),
        v2.RandomGrayscale(0.5),
        v2.RandomApply([v2.GaussianBlur(3, sigma=(0.1, 1.0))]),
        *TO_INPUT,
    ]
)


def contrastive_loss(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Each view should be nearer to the other view of its image than to any other in the batch."""
    points = nn.functional.normalize(torch.cat([first, second]))
    likeness = (points @ points.T / TEMPERATURE).fill_diagonal_(-torch.inf)
    return nn.functional.cross_entropy(likeness, torch.arange(len(points)).roll(len(first)))


@torch.no_grad()
def embed(encoder: nn.Module, dataset: fastrec.Dataset) -> torch.Tensor:
    whole = [v2.Resize((SIDE, SIDE)), *TO_INPUT]
    batches = fastrec.Loader(dataset, 256, transform=whole, output="torch")
    return nn.functional.normalize(torch.cat([encoder.eval()(images) for images, _ in batches]))


def report(when: str, encoder: nn.Module, train: fastrec.Dataset, held: fastrec.Dataset) -> None:
    nearest = (embed(encoder, held) @ embed(encoder, train).T).argmax(1).numpy()
    print(f"{when}: validation accuracy {(train.labels[nearest] == held.labels).mean():.3f}")


def main(work: Path) -> None:
    photos = sys.argv[1] if len(sys.argv) > 1 else draw_shapes(work / "shapes", 250)
    fastrec.write_dir(photos, work / "records")
    dataset = fastrec.Dataset(work / "records").to_tuple("image", "label")
    train, validation = dataset.split(0.8, 0.2, stratify=True)
    pairs = fastrec.Loader(train, 50, True, transform=Views(VIEW, VIEW), output="torch")

    torch.manual_seed(0)
    encoder = backbone()
    model = nn.Sequential(encoder, nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 32))
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    report("untrained", encoder, train, validation)
    model.train()
    for epoch in range(EPOCHS):
        for (first, second), _ in pairs:
            optimizer.zero_grad()
            loss = contrastive_loss(model(first), model(second))
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")
    report("trained", encoder, train, validation)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
