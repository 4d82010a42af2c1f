"""Training scripts with one line changed, against torchvision's `ImageFolder` and `DataLoader`."""

import itertools
import os
import random
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter
from torch.utils.data import DataLoader
from torchvision import datasets
from torchvision import transforms as v1

import fastrec
from fastrec._bench.files import list_images

os.environ.update(
    NO_ALBUMENTATIONS_UPDATE="1", LIGHTLY_DID_VERSION_CHECK="True", HF_HUB_DISABLE_TELEMETRY="1"
)
CORES = os.cpu_count()
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def timms():
    """The recipe of DeiT and ConvNeXt."""
    from timm.data import create_transform

    policy = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
    return create_transform(224, is_training=True, interpolation="bicubic", **policy)


class Blur:
    def __init__(self, p):
        self.p = p

    def __call__(self, image):
        if random.random() > self.p:
            return image
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


class TenCrops:
    """DINO's views, as its own script makes them."""

    def __init__(self):
        def view(side, scale, blur):
            crop = v1.RandomResizedCrop(side, scale, interpolation=v1.InterpolationMode.BICUBIC)
            jitter = v1.RandomApply([v1.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8)
            colours = [v1.RandomHorizontalFlip(), jitter, v1.RandomGrayscale(0.2)]
            return v1.Compose([crop, *colours, Blur(blur), v1.ToTensor(), v1.Normalize(MEAN, STD)])

        self.large = [view(224, (0.4, 1), 1.0), view(224, (0.4, 1), 0.1)]
        self.small = view(96, (0.05, 0.4), 0.5)

    def __call__(self, image):
        return [view(image) for view in self.large] + [self.small(image) for _ in range(8)]


def lightlys():
    from lightly.transforms import DINOTransform

    return DINOTransform()


def albumentations():
    import albumentations as A
    import cv2
    from albumentations.pytorch import ToTensorV2

    # The workers fill the cores, so OpenCV's own threads would only contend with them.
    cv2.setNumThreads(0)
    moves = [A.HorizontalFlip(), A.VerticalFlip(), A.ShiftScaleRotate()]
    pipeline = A.Compose([A.RandomResizedCrop((224, 224)), *moves, A.Normalize(), ToTensorV2()])
    return lambda image: pipeline(image=np.array(image))["image"]


def all_python(image):
    """A random square, as a script without any library of transforms cuts it."""
    side = int(min(image.size) * random.uniform(0.5, 1))
    left, top = (random.randint(0, whole - side) for whole in image.size)
    square = image.crop((left, top, left + side, top + side))
    pixels = np.array(square.resize((224, 224), Image.Resampling.BILINEAR))
    return torch.from_numpy(pixels).permute(2, 0, 1).float().div_(255)


def data_loader(ds, batch_size):
    return DataLoader(ds, batch_size, True, num_workers=CORES, persistent_workers=True)


def loader(ds, batch_size):
    return fastrec.Loader(ds, batch_size, True)


#: The recipe, what fastrec's folder is read by, the batch size, and the images for each core.
ROWS = {
    "timm's RandAugment and erasing, Loader": (timms, loader, 32, 256),
    "timm's RandAugment and erasing, DataLoader": (timms, data_loader, 32, 256),
    "ten views with a blur of the script's own, Loader": (TenCrops, loader, 8, 64),
    "lightly's DINO transform, Loader": (lightlys, loader, 8, 64),
    "Albumentations, Loader": (albumentations, loader, 32, 256),
    "a recipe that is all Python, DataLoader": (lambda: all_python, data_loader, 32, 256),
}


def class_folders(images, folder, count):
    for number, path in zip(range(count), itertools.cycle(sorted(list_images(images)))):
        (folder / str(number % 10)).mkdir(exist_ok=True)
        shutil.copy(path, folder / str(number % 10) / f"{number}.jpg")
    return folder


def epoch_of(batches):
    def run():
        assert sum(len(labels) for _, labels in batches) == len(batches.dataset)

    return run


@pytest.mark.filterwarnings("ignore:ShiftScaleRotate")
@pytest.mark.parametrize("work", ROWS)
def test_image_folder(race, images, tmp_path, request, work):
    import cv2

    threads = cv2.getNumThreads()
    request.addfinalizer(lambda: cv2.setNumThreads(threads))
    make_recipe, read, batch_size, per_core = ROWS[work]
    root, recipe = class_folders(images, tmp_path, per_core * CORES), make_recipe()
    ours = read(fastrec.ImageFolder(root, recipe), batch_size)
    theirs = data_loader(datasets.ImageFolder(root, recipe), batch_size)
    peers = {"torchvision's ImageFolder, DataLoader": epoch_of(theirs)}
    race(f"ImageFolder: {work}", per_core * CORES, epoch_of(ours), peers)
