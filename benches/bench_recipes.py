"""Whole training recipes. The loader and PyTorch's `DataLoader` are given the same objects."""

import itertools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from PIL import Image, ImageFilter
from torch.utils.data import DataLoader, default_collate
from torchvision import tv_tensors
from torchvision.io import decode_image
from torchvision.transforms import InterpolationMode, v2

import fastrec
from fastrec.transforms import Views

CORES = os.cpu_count()
CLASSES = 1000
NORMALIZE = v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
TO_INPUT = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), NORMALIZE]
BILINEAR = InterpolationMode.BILINEAR


def with_pillow(path):
    image = Image.open(path)
    return image if image.mode == "RGB" else image.convert("RGB")


def with_tensors(path):
    return decode_image(str(path), "RGB")


DECODERS = {"DataLoader, Pillow": with_pillow, "DataLoader, tensors": with_tensors}


class Files(torch.utils.data.Dataset):
    def __init__(self, paths, load):
        self.paths, self.load = paths, load

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.load(self.paths[index], index % CLASSES)


def data_loader(paths, load, batch_size, collate_fn=None):
    options = {"num_workers": CORES, "persistent_workers": True, "collate_fn": collate_fn}
    return DataLoader(Files(paths, load), batch_size, shuffle=True, **options)


def classifying(paths, recipe, batch_size, collate_fn=None):
    """A `DataLoader` for each way to decode."""

    def loading(decode):
        return lambda path, label: (recipe(decode(path)), label)

    return {
        name: data_loader(paths, loading(decode), batch_size, collate_fn)
        for name, decode in DECODERS.items()
    }


def photographs(images):
    return sorted(path for path in images.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))


def write(images, dst, per_core):
    """Records of the folder's JPEGs as they are, repeated as needed, and those files' paths."""
    paths = list(itertools.islice(itertools.cycle(photographs(images)), per_core * CORES))
    fastrec.write_dir(paths, dst, labels=np.arange(len(paths)) % CLASSES, progress=False)
    return fastrec.Dataset(dst).to_tuple("image", "label"), paths


def compare(race, figure, work, ds, batch_size, recipe, peers, output="torch"):
    """Races one epoch, and reports the CPU time that a loader takes of the thread that iterates."""

    def epoch(batches):
        return sum(len(targets) for _, targets in batches)

    def checked(batches):
        def run():
            assert epoch(batches) == len(ds)

        return run

    options = {"shuffle": True, "transform": recipe, "output": output}
    ours = checked(fastrec.Loader(ds, batch_size, **options))
    race(work, len(ds), ours, {name: checked(peer) for name, peer in peers.items()})
    # The race's epochs and batches are small for the peers' sake; these are nearer to real ones.
    longer = fastrec.Loader(ds.subset(np.arange(512) % len(ds)), 32, **options)
    epoch(longer)
    start = time.thread_time()
    each = 1e6 / epoch(longer) * (time.thread_time() - start)
    figure(f"{work}: training thread, batches of 32", f"{each:.1f} µs an image")


def test_trivial_augment(race, figure, images, tmp_path):
    ds, paths = write(images, tmp_path / "records", 256)
    augment = [v2.RandomResizedCrop(176), v2.RandomHorizontalFlip()]
    policy = v2.TrivialAugmentWide(interpolation=BILINEAR)
    recipe = v2.Compose([*augment, policy, *TO_INPUT, v2.RandomErasing(0.1)])
    compare(
        race, figure, "TrivialAugmentWide at 176", ds, 32, recipe, classifying(paths, recipe, 32)
    )


def test_rand_augment_and_mixing(race, figure, images, tmp_path):
    ds, paths = write(images, tmp_path / "records", 192)
    augment = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
    policy = v2.RandAugment(interpolation=BILINEAR)
    recipe = v2.Compose([*augment, policy, *TO_INPUT, v2.RandomErasing(0.1)])
    mix = v2.RandomChoice(
        [v2.MixUp(alpha=0.2, num_classes=CLASSES), v2.CutMix(num_classes=CLASSES)]
    )
    peers = classifying(paths, recipe, 32, lambda samples: mix(*default_collate(samples)))
    compare(race, figure, "RandAugment at 224, MixUp or CutMix", ds, 32, [recipe, mix], peers)


def ten_crops(blur):
    """DINO's views."""

    def view(side, scale, blur_chance):
        return v2.Compose(
            [
                v2.RandomResizedCrop(side, scale, interpolation=InterpolationMode.BICUBIC),
                v2.RandomHorizontalFlip(),
                v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
                v2.RandomGrayscale(0.2),
                v2.RandomApply([blur], blur_chance),
                *TO_INPUT,
            ]
        )

    return [view(224, (0.4, 1), 1.0), view(224, (0.4, 1), 0.1), *[view(96, (0.05, 0.4), 0.5)] * 8]


def pillows_blur(image):
    """DINO's own code blurs thus, with box filters that approximate a Gaussian."""
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


def test_ten_crops(race, figure, images, tmp_path):
    ds, paths = write(images, tmp_path / "records", 32)
    # Nine taps reach two deviations of the widest blur; more would only slow the peers.
    views, with_boxes = ten_crops(v2.GaussianBlur(9)), ten_crops(pillows_blur)

    def all_of(views):
        return lambda image: [view(image) for view in views]

    peers = classifying(paths, all_of(views), 8)
    peers["DataLoader, Pillow and its own blur"] = data_loader(
        paths, lambda path, label: (all_of(with_boxes)(with_pillow(path)), label), 8
    )
    compare(race, figure, "two views of 224, eight of 96", ds, 8, Views(*views), peers)


def test_segmentation(race, figure, images, tmp_path):
    folder, masks, paths = tmp_path / "images", tmp_path / "masks", []
    folder.mkdir()
    masks.mkdir()
    for number, path in zip(range(48 * CORES), itertools.cycle(photographs(images))):
        paths.append(folder / f"{number}.jpg")
        paths[-1].write_bytes(path.read_bytes())
        image = Image.open(path)
        blobs = image.convert("L").resize((12, 9)).resize(image.size, Image.Resampling.BICUBIC)
        Image.fromarray(np.asarray(blobs) // 64).save(masks / f"{number}.png")
    fastrec.write_dir(folder, tmp_path / "records", masks=masks, progress=False)
    types = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64}
    recipe = v2.Compose(
        [
            v2.RandomResize(260, 1040),
            v2.RandomCrop(480, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0}),
            v2.RandomHorizontalFlip(),
            v2.ToImage(),
            v2.ToDtype(types, scale=True),
            NORMALIZE,
            v2.ToPureTensor(),
        ]
    )

    def loading(decode):
        def load(path, _):
            return recipe(decode(path), tv_tensors.Mask(Image.open(masks / f"{path.stem}.png")))

        return load

    peers = {name: data_loader(paths, loading(decode), 8) for name, decode in DECODERS.items()}
    ds = fastrec.Dataset(tmp_path / "records").to_tuple("image", "mask")
    compare(race, figure, "segmentation at 480", ds, 8, recipe, peers)


class AlbumentationsPool:
    """Each thread makes whole batches, with a pipeline of its own."""

    def __init__(self, paths, batch_size):
        self.batches = [paths[at : at + batch_size] for at in range(0, len(paths), batch_size)]
        self.local = threading.local()
        self.pool = ThreadPoolExecutor(CORES, initializer=self.make_pipeline)

    def make_pipeline(self):
        import albumentations as A

        self.local.pipeline = A.Compose(
            [
                A.RandomResizedCrop((224, 224)),
                A.HorizontalFlip(),
                A.ColorJitter(0.4, 0.4, 0.4, 0.1, p=1),
                A.Rotate(15, cv2.INTER_LINEAR, p=1),
                A.GaussianBlur((7, 7), (0.1, 2), p=1),
            ]
        )

    def make_batch(self, paths):
        decoded = (cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in paths)
        return np.stack([self.local.pipeline(image=image)["image"] for image in decoded]), paths

    def __iter__(self):
        return self.pool.map(self.make_batch, self.batches)


def test_against_albumentations(race, figure, images, tmp_path, monkeypatch, request):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    # The pool has every core, so OpenCV's own threads would only contend with it.
    threads = cv2.getNumThreads()
    request.addfinalizer(lambda: cv2.setNumThreads(threads))
    cv2.setNumThreads(0)
    ds, paths = write(images, tmp_path / "records", 256)
    recipe = [
        v2.RandomResizedCrop(224),
        v2.RandomHorizontalFlip(),
        v2.ColorJitter(0.4, 0.4, 0.4, 0.1),
        v2.RandomRotation(15, BILINEAR),
        v2.GaussianBlur(7),
    ]
    peers = {"pool: Albumentations, OpenCV": AlbumentationsPool(paths, 32)}
    compare(race, figure, "jitter, rotation and blur", ds, 32, recipe, peers, "numpy")
