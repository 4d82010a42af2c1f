"""Segment with torchvision's recipe: python recipe_segmentation.py [IMAGES MASKS CLASSES]

MASKS has a PNG of class ids for each image in IMAGES, and CLASSES is their number. Without them,
the example draws some shapes on a background.
"""

import sys
import tempfile
from pathlib import Path

import torch
from shapes import draw_shapes
from small_network import block
from torch import nn
from torchvision import tv_tensors
from torchvision.transforms import v2

import fastrec

EPOCHS = 4
SIDE = 32
#: The class of padding, which the loss leaves out.
VOID = 255
TO_INPUT = [
    v2.ToImage(),
    v2.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64}, scale=True),
    v2.Normalize([0.3], [0.3]),
]
RECIPE = v2.Compose(
    [
        v2.RandomResize(SIDE * 3 // 4, SIDE * 3 // 2),
        v2.RandomHorizontalFlip(),
        v2.RandomCrop(SIDE, pad_if_needed=True, fill={tv_tensors.Mask: VOID, "others": 0}),
        *TO_INPUT,
    ]
)


@torch.no_grad()
def mean_iou(model: nn.Module, batches: fastrec.Loader, classes: int) -> float:
    pairs = torch.cat([(y * classes + model(x).argmax(1))[y != VOID] for x, y in batches])
    confusion = pairs.bincount(minlength=classes**2).view(classes, classes)
    unions = confusion.sum(0) + confusion.sum(1) - confusion.diag()
    return float((confusion.diag() / unions).nanmean())


def main(work: Path) -> None:
    if len(sys.argv) > 1:
        photos, masks, classes = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    else:
        masks, classes = work / "masks", 2
        photos = draw_shapes(work / "shapes", 60, masks)
    fastrec.write_dir(photos, work / "records", masks=masks)
    train, validation = fastrec.Dataset(work / "records").to_tuple("image", "mask").split(0.8, 0.2)
    batches = fastrec.Loader(train, 16, True, transform=RECIPE, output="torch")
    whole = [v2.Resize((SIDE, SIDE)), *TO_INPUT]
    validation_batches = fastrec.Loader(validation, 64, transform=whole, output="torch")

    torch.manual_seed(0)
    model = nn.Sequential(block(3, 16), block(16, 16), nn.Conv2d(16, classes, 1))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
    for epoch in range(EPOCHS):
        model.train()
        for images, targets in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), targets, ignore_index=VOID).backward()
            optimizer.step()
        score = mean_iou(model.eval(), validation_batches, classes)
        print(f"epoch {epoch}: validation mean IoU {score:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
