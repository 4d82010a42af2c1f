"""With PyTorch's `DataLoader`, its samplers and its tensors."""

import itertools

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils import data
from torchvision.transforms import v2

import fastrec
from fastrec import Loader
from support.loading import flat, ids, numbered, photo_folder


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return numbered(tmp_path_factory.mktemp("torch") / "n.tfrecord", 23)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    photo_folder(folder / "photos")
    fastrec.write_dir(folder / "photos", folder / "out", size=24, shards=2)
    return fastrec.Dataset(folder / "out")


def test_batches_and_refusals_equal_those_of_data_loader(ds):
    def outcome(kind, dataset, options):
        try:
            loader = kind(dataset, **options)
        except ValueError:
            return "refused"
        batches = [np.asarray(batch["id"]) for batch in loader]
        return len(loader), [
            batch.shape if options["shuffle"] else batch.tolist() for batch in batches
        ]

    choices = {
        "batch_size": (None, -1, 0, 1, 4, 23, 30, 2.0, True),
        "shuffle": (None, False, True),
        "drop_last": (False, True),
        "sampler": (None, [5, 2, 2, 7, 0]),
        "batch_sampler": (None, [[1], [4, 3]]),
    }
    for values in itertools.product(*choices.values()):
        options = dict(zip(choices, values, strict=True))
        assert outcome(Loader, ds, options) == outcome(data.DataLoader, ds, options), options


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_dataset_serves_data_loader_workers(images, start_method):
    whole = images[:]
    loader = data.DataLoader(images, 5, num_workers=2, multiprocessing_context=start_method)
    batches = list(loader)
    np.testing.assert_array_equal(torch.cat([batch["image"] for batch in batches]), whole["image"])
    np.testing.assert_array_equal(torch.cat([batch["label"] for batch in batches]), whole["label"])
    assert flat(batch["path"] for batch in batches) == whole["path"]


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_an_unconverted_folder_serves_data_loader_workers(tmp_path, start_method):
    for number in range(6):
        Image.new("RGB", (5, 4), (number, 0, 0)).save(tmp_path / f"{number}.png")
    ds = fastrec.open_dir(tmp_path, labels=lambda path: int(path[0])).to_tuple("image", "label")
    loader = data.DataLoader(ds, 3, num_workers=2, multiprocessing_context=start_method)
    found = [(images[:, 0, 0, 0].tolist(), labels.tolist()) for images, labels in loader]
    assert found == [([0, 1, 2],) * 2, ([3, 4, 5],) * 2]


def test_data_loader_reads_in_batches(ds, monkeypatch):
    monkeypatch.setattr(fastrec.Dataset, "__getitem__", None)
    assert flat(ids(data.DataLoader(ds, 5))) == list(range(23))


@pytest.mark.parametrize("workers", [0, 1])
def test_our_samplers_serve_data_loader(ds, workers):
    theirs = data.DataLoader(ds, 5, sampler=fastrec.samplers.Shuffled(ds), num_workers=workers)
    ours = Loader(ds, 5, shuffle=True)
    assert [ids(theirs), ids(theirs)] == [ids(ours), ids(ours)]


@pytest.mark.parametrize(
    "make",
    [
        lambda ds, generator: {"sampler": data.SequentialSampler(ds)},
        lambda ds, generator: {"sampler": data.RandomSampler(ds, generator=generator)},
        lambda ds, generator: {"sampler": data.SubsetRandomSampler([3, 9, 4], generator)},
        lambda ds, generator: {
            "sampler": data.WeightedRandomSampler(range(23), 9, True, generator)
        },
        lambda ds, generator: {"sampler": torch.randperm(23, generator=generator)},
        lambda ds, generator: {
            "batch_sampler": data.BatchSampler(data.RandomSampler(ds, generator=generator), 4, True)
        },
    ],
)
def test_its_samplers_give_the_same_epochs_in_our_loader(ds, make):
    ours, theirs = (
        kind(ds, **make(ds, torch.Generator().manual_seed(0))) for kind in (Loader, data.DataLoader)
    )
    assert [len(ours), ids(ours), ids(ours)] == [len(theirs), ids(theirs), ids(theirs)]


def test_a_distributed_sampler_gets_the_epoch_unless_the_caller_sets_it(ds):
    def order_of(epoch):
        reference = data.DistributedSampler(ds, 2, 1)
        reference.set_epoch(epoch)
        return list(reference)

    sampler = data.DistributedSampler(ds, 2, 1)
    loader = Loader(ds, 5, sampler=sampler)
    next(iter(loader))
    assert [flat(ids(loader)) for _ in range(2)] == [order_of(0), order_of(1)]
    for epoch in (7, 7, 2):
        sampler.set_epoch(epoch)
        assert flat(ids(loader)) == order_of(epoch)
    for options in ({"sampler": sampler}, {"batch_sampler": data.BatchSampler(sampler, 2, False)}):
        with pytest.raises(ValueError, match="shards the records already"):
            Loader(ds, rank=1, world_size=2, **options)


def test_an_unseeded_sampler_on_several_ranks_is_refused_unless_it_replaces(ds):
    with pytest.raises(ValueError, match="same seed on every rank"):
        Loader(ds, sampler=data.RandomSampler(ds), rank=0, world_size=2)
    loader = Loader(ds, sampler=data.WeightedRandomSampler([1] * 23, 40), rank=0, world_size=2)
    next(iter(loader))
    loader.load_state_dict(loader.state_dict())
    assert len(list(loader)) == 19


@pytest.mark.parametrize("parallel", [False, True])
def test_functions_get_what_they_would_under_data_loader(images, parallel):
    def two_views(sample):
        image, label = sample
        return [v2.functional.invert(image), image.flip(-1)], label

    pairs, recipe = images.to_tuple("image", "label"), v2.PILToTensor()
    theirs = pairs.map(lambda it: two_views((recipe(Image.fromarray(it[0])), it[1])))
    ours = Loader(pairs.map(two_views, parallel=parallel), 5, transform=recipe, output="torch")
    torch.testing.assert_close(list(ours), list(data.DataLoader(theirs, 5)))
    flipped = pairs.map(lambda it: it[0].flip(-1), parallel=parallel)
    assert Loader(flipped, 2, transform=recipe, output="torch").show(2) is not None

    def kinds(**options):
        return next(iter(Loader(pairs, collate_fn=lambda it: list(map(type, it[0])), **options)))

    assert kinds(transform=recipe, output="torch") == [torch.Tensor, int]
    assert kinds(transform=recipe) == kinds(output="torch") == [np.ndarray, int]


def test_torch_output_shares_the_batchs_memory(images):
    batch = next(iter(Loader(images, 4, output="torch")))
    assert (batch["image"].dtype, batch["label"].dtype) == (torch.uint8, torch.int64)
    np.testing.assert_array_equal(batch["image"], images[:4]["image"])
    assert batch["path"] == images[:4]["path"]
    array = np.zeros(3)
    tensor = next(iter(Loader(images, collate_fn=lambda samples: array, output="torch")))
    assert tensor.data_ptr() == array.ctypes.data


def test_tensors_from_map_are_stacked(images):
    flipped = images.map(lambda sample: torch.from_numpy(sample["image"]).flip(1))
    assert torch.equal(
        next(iter(Loader(flipped, 4))), torch.from_numpy(images[:4]["image"]).flip(2)
    )


def test_pin_memory_pins_or_warns(images):
    if torch.accelerator.is_available():
        assert next(iter(Loader(images, output="torch", pin_memory=True)))["image"].is_pinned()
    else:
        with pytest.warns(UserWarning, match="no accelerator"):
            Loader(images, output="torch", pin_memory=True)
