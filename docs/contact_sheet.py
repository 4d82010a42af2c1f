"""Redraws contact-sheet.png from scikit-image's public-domain photographs and rough outlines."""

import json
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw
from skimage import data

import fastrec

#: Each photograph's class and objects. An object is an ellipse in its box.
PHOTOGRAPHS = {
    "astronaut": ("space", [("helmet", 280, 345, 508, 560), ("patch", 133, 348, 208, 422)]),
    "chelsea": (
        "home",
        [("eye", 135, 86, 206, 146), ("eye", 297, 110, 342, 160), ("nose", 236, 226, 292, 265)],
    ),
    "coffee": ("home", [("cup", 172, 18, 410, 205), ("spoon", 325, 240, 407, 326)]),
    "rocket": ("space", [("rocket", 306, 124, 338, 410)]),
}
NAMES = ["helmet", "patch", "eye", "nose", "cup", "spoon", "rocket"]


def make_dataset(folder: Path) -> fastrec.Dataset:
    images, annotations = [], []
    for stem, (subject, objects) in PHOTOGRAPHS.items():
        photograph = Image.fromarray(getattr(data, stem)())
        mask = Image.new("L", photograph.size)
        for name, left, top, right, bottom in objects:
            ImageDraw.Draw(mask).ellipse((left, top, right, bottom), NAMES.index(name) + 1)
            bbox = [left, top, right - left, bottom - top]
            annotations.append({"image_id": stem, "category_id": NAMES.index(name), "bbox": bbox})
        images.append({"id": stem, "file_name": f"{stem}.jpg"})
        (folder / subject).mkdir(exist_ok=True)
        photograph.save(folder / subject / f"{stem}.jpg", quality=95)
        mask.save(folder / subject / f"{stem}_mask.png")
    categories = [{"id": number, "name": name} for number, name in enumerate(NAMES)]
    coco = folder / "boxes.json"
    coco.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    fastrec.write_dir(
        folder, folder / "out", size=224, fit="crop", masks="{stem}_mask.png", boxes=coco
    )
    return fastrec.Dataset(folder / "out")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_dataset(Path(scratch)).show(path=Path(__file__).with_name("contact-sheet.png"))
