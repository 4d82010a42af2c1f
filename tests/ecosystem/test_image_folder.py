"""`ImageFolder` against torchvision's, under PyTorch's `DataLoader` and under ours."""

import os

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import ConcatDataset, DataLoader, Subset, random_split
from torchvision import datasets
from torchvision import transforms as v1
from torchvision.transforms import v2

import fastrec
from support.loading import photo, photo_folder

FIXED = v1.Compose([v1.CenterCrop(16), v1.ToTensor()])
RANDOM = v1.Compose([v1.RandomResizedCrop(16), v1.ToTensor()])


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    photo_folder(folder, 8)
    return folder


def assert_same_batches(ours, theirs):
    torch.testing.assert_close(list(map(list, ours)), list(theirs), rtol=0, atol=0)


def test_a_folders_classes_and_order_are_torchvisions_whatever_it_looks_like(tmp_path, monkeypatch):
    names = [
        "train/cat/1.png",
        "train/cat-b/0.png",
        "train/cat/z/0.PNG",
        "train/9.png",
        "val/0.bmp",
    ]
    names += [".hidden/0.png", "val/._a.png", "val/a.gif", "Zoo/é.jpeg", "loose.png"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo(number, 16, 16)).convert("L" if number % 2 else "RGB").save(
            tmp_path / name
        )
    (tmp_path / "metadata.csv").write_text("file_name,label\nloose.png,3\n")
    os.symlink(tmp_path / "val", tmp_path / "again")
    monkeypatch.chdir(tmp_path)
    for root in tmp_path, ".", "train/":
        ours, theirs = fastrec.ImageFolder(root), datasets.ImageFolder(root)
        for name in "classes", "class_to_idx", "targets", "samples", "imgs", "root":
            assert getattr(ours, name) == getattr(theirs, name)
        for (image, label), (expected, target) in zip(ours, theirs, strict=True):
            assert (type(image), image.mode, label) == (type(expected), "RGB", target)
            np.testing.assert_allclose(np.array(image, int), expected, atol=3)
    (tmp_path / "empty").mkdir()
    for root, message in (tmp_path, "'empty'"), ("empty", "no folder"), ("absent", "absent"):
        for kind in datasets.ImageFolder, fastrec.ImageFolder:
            with pytest.raises(
                FileNotFoundError, match=message if kind is fastrec.ImageFolder else None
            ):
                kind(root)


@pytest.mark.parametrize(
    "recipe",
    [
        v1.CenterCrop(9),
        FIXED,
        v2.ToImage(),
        v2.Compose([v2.ToImage(), v2.ToPureTensor()]),
        v1.Compose([FIXED, v1.ToPILImage()]),
        v1.Compose([v1.FiveCrop(9), v1.Lambda(lambda crops: [FIXED(it) for it in crops])]),
        np.array,
    ],
)
def test_an_item_has_the_type_and_the_values_of_torchvisions(photos, recipe):
    (ours, label), (theirs, target) = (
        kind(photos, recipe, torch.tensor)[5]
        for kind in (fastrec.ImageFolder, datasets.ImageFolder)
    )
    assert type(ours) is type(theirs) and torch.equal(label, target)
    np.testing.assert_array_equal(np.asarray(ours), np.asarray(theirs), strict=True)


def test_torchs_seed_decides_the_draws_and_no_worker_or_epoch_repeats_them(photos):
    ds = Subset(fastrec.ImageFolder(photos, RANDOM), [0] * 8)

    def two_epochs(seed, **options):
        torch.manual_seed(seed)
        loader = DataLoader(ds, 2, **options)
        return torch.cat([images for _ in range(2) for images, _ in loader])

    for options in {}, {"num_workers": 2, "persistent_workers": True}:
        images = two_epochs(0, **options)
        assert len(images.unique(dim=0)) == 16
        assert torch.equal(images, two_epochs(0, **options))
    assert not torch.equal(two_epochs(0), two_epochs(1))


def test_a_worker_reads_its_batch_in_one_call_on_one_thread(photos):
    class Reader:
        def samples(self, records, threads, *rest):
            read = real.samples(records, threads, *rest)
            return [(image, (len(records), threads)) for image, _ in read]

    ds = fastrec.ImageFolder(photos, FIXED)
    real, ds._reader = ds._reader, Reader()
    ((_, (counts, threads)),) = DataLoader(ds, 8, num_workers=1, multiprocessing_context="fork")
    assert (counts.tolist(), threads.tolist()) == ([8] * 8, [1] * 8)


def test_an_error_in_a_worker_names_the_file(photos):
    ds = fastrec.ImageFolder(photos, lambda image: 1 / (image.height - 80))
    with pytest.raises(ZeroDivisionError, match=r"000\.png"):
        list(DataLoader(ds, num_workers=1))


@pytest.mark.parametrize("workers", [0, 2])
def test_a_loader_takes_subsets_and_concatenations_as_data_loader_does(photos, workers):
    def combined(kind):
        flipped = v1.Compose([v1.RandomVerticalFlip(1), FIXED])
        first, second = kind(photos, FIXED), kind(photos, flipped, lambda label: label + 2)
        part, _ = random_split(first, [5, 3], torch.Generator().manual_seed(0))
        return [part, part + second, Subset(ConcatDataset([second, part]), [9, 0, -1, 3, 4])]

    for ours, theirs in zip(
        combined(fastrec.ImageFolder), combined(datasets.ImageFolder), strict=True
    ):
        loader = fastrec.Loader(ours, 4, num_workers=workers)
        assert loader.dataset is ours
        assert_same_batches(loader, DataLoader(theirs, 4))


def test_a_concatenation_is_shuffled_mixed_and_resumed(photos):
    ds = fastrec.ImageFolder(photos, RANDOM) + fastrec.ImageFolder(photos, FIXED)
    whole, stopped, resumed = (
        fastrec.Loader(ds, 6, True, transform=v2.MixUp(num_classes=2), num_workers=it)
        for it in (0, 1, 3)
    )
    first = next(iter(stopped))
    resumed.load_state_dict(stopped.state_dict())
    assert_same_batches([first, *resumed], map(list, whole))
    assert first[1].shape == (6, 2)
    with pytest.raises(ValueError, match="dataset"):
        fastrec.Loader(Subset(ds, range(15, -1, -1)), 6, True).load_state_dict(whole.state_dict())


def test_a_loader_follows_the_dataset_in_a_subset(photos):
    subset = Subset(fastrec.ImageFolder(photos, FIXED), [0, 1])
    loader = fastrec.Loader(subset, 2)
    subset.dataset.transform, subset.indices = v1.CenterCrop(5), [0, 7]
    ((images, labels),) = loader
    assert (images.shape, labels.tolist()) == ((2, 5, 5, 3), [0, 1])
    subset.indices = [0]
    with pytest.raises(ValueError, match="length has changed"):
        list(loader)


def test_a_loader_has_data_loaders_arguments_and_attributes(photos):
    ds = fastrec.ImageFolder(photos, RANDOM)
    options = {"num_workers": 1, "collate_fn": list, "timeout": 50, "worker_init_fn": print}
    options |= {"generator": torch.Generator().manual_seed(7), "prefetch_factor": 3}
    options |= {"persistent_workers": True, "in_order": False, "pin_memory_device": ""}
    ours, theirs = fastrec.Loader(ds, 4, True, **options), DataLoader(ds, 4, True, **options)
    for name in (
        *options,
        "dataset",
        "batch_size",
        "drop_last",
        "pin_memory",
        "multiprocessing_context",
    ):
        assert getattr(ours, name) == getattr(theirs, name)
    torch.testing.assert_close(
        list(ours), list(fastrec.Loader(ds, 4, True, seed=7, collate_fn=list))
    )
    assert isinstance(next(iter(fastrec.Loader(ds, output="numpy")))[0], np.ndarray)
