"""Redraws transforms/*.jpg from two of scikit-image's photographs.

The cat is by Stefan van der Walt and the coffee by Rachel Michetti; both are under CC0.
"""

import tempfile
from pathlib import Path

from PIL import Image, ImageDraw
from skimage import data

import fastrec
from fastrec import transforms as T

HEIGHT, WIDTH, DRAWS, GAP = 72, 108, 4, 4
#: Around the cat's eyes and nose, as fractions: left, top, right, bottom.
FACE = (0.28, 0.26, 0.78, 0.9)
PICTURES = [
    T.Compose([]),
    T.Resize(40),
    T.CenterCrop(56),
    T.RandomCrop(56),
    T.RandomResizedCrop(HEIGHT),
    T.RandomHorizontalFlip(),
    T.RandomVerticalFlip(),
    T.Pad(14, padding_mode="reflect"),
    T.RandomRotation(40, "bilinear"),
    T.RandomAffine(15, (0.2, 0.2), (0.6, 1.1), 20, "bilinear"),
    T.ScaleJitter((WIDTH, HEIGHT), (0.3, 1)),
    T.RandomShortestSize([30, 50, 70]),
    T.RandomZoomOut(side_range=(1.2, 2.5), p=1),
    T.RandomIoUCrop(sampler_options=[0.3]),
    T.ColorJitter(0.5, 0.5, 0.5, 0.15),
    T.RandomPhotometricDistort(),
    T.Grayscale(3),
    T.RandomGrayscale(0.5),
    T.GaussianBlur(9, (0.5, 3)),
    T.RandomSolarize(128),
    T.RandomErasing(1),
    T.RandAugment(magnitude=15),
    T.TrivialAugmentWide(),
    T.AutoAugment(),
    T.RandomApply([T.Grayscale(3), T.RandomVerticalFlip(1)]),
    T.RandomChoice([T.Grayscale(3), T.RandomVerticalFlip(1)]),
    T.Views(*[T.RandomResizedCrop(72, (0.4, 1))] * 2, *[T.RandomResizedCrop(36, (0.05, 0.4))] * 2),
    T.MixUp(alpha=1.5, num_classes=2),
    T.CutMix(alpha=8, num_classes=2),
]


def make_dataset(path: Path) -> fastrec.Dataset:
    corners = ("xmin", "ymin", "xmax", "ymax")
    box = {f"image/object/bbox/{name}": [at] for name, at in zip(corners, FACE, strict=True)}
    with fastrec.Writer(path) as writer:
        for label, photograph in enumerate((data.chelsea(), data.coffee())):
            file = path.with_suffix(".png")
            Image.fromarray(photograph).resize((WIDTH, HEIGHT)).save(file)
            writer.write({"image/encoded": file.read_bytes(), "image/class/label": label, **box})
    return fastrec.Dataset(path)


def outcomes(ds: fastrec.Dataset, transform: T.Transform) -> list[Image.Image]:
    def load(view: fastrec.Dataset, batch_size: int, order: list[int]) -> list:
        return list(fastrec.Loader(view, batch_size, sampler=order, transform=transform, seed=1))

    if isinstance(transform, T.MixUp | T.CutMix):
        batches = load(ds.to_tuple("image", "label"), 2, [0, 1] * (DRAWS // 2))
        return [Image.fromarray(image) for images, _ in batches for image in images]
    if isinstance(transform, T.Views):
        ((views,),) = load(ds.to_tuple("image"), 1, [0])
        return [Image.fromarray(view[0]) for view in views]
    pictures = []
    for (image,), (boxes,) in load(ds.to_tuple("image", "boxes"), 1, [0] * 4 * DRAWS):
        pictures.append(Image.fromarray(image))
        for box in boxes:
            ImageDraw.Draw(pictures[-1]).rectangle(box.tolist(), outline="cyan")
    distinct = {picture.tobytes(): picture for picture in pictures}
    return list(distinct.values())[:DRAWS]


def strip(pictures: list[Image.Image]) -> Image.Image:
    sheet = Image.new("RGB", (len(pictures) * (WIDTH + GAP) - GAP, HEIGHT), "white")
    for place, picture in enumerate(pictures):
        picture.thumbnail((WIDTH, HEIGHT))
        sheet.paste(picture, (place * (WIDTH + GAP), 0))
    return sheet


if __name__ == "__main__":
    folder = Path(__file__).with_name("transforms")
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        ds = make_dataset(Path(scratch) / "photographs.tfrecord")
        for transform in PICTURES:
            strip(outcomes(ds, transform)).save(folder / f"{type(transform).__name__}.jpg")
