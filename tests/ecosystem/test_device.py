"""`device` and `pin_memory`: with a stand-in for the allocator, and with CUDA if it is there."""

import collections
import dataclasses
import gc
import os
import pickle
import shutil
import threading

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_sequence
from torch.utils import data
from torch.utils._pytree import tree_leaves
from torchvision import tv_tensors
from torchvision.transforms import v2

import fastrec
from fastrec import Loader
from fastrec import transforms as T
from support.coco import make_coco
from support.loading import damage_record, photo_folder
from support.page_locked import Allocator

CROP = [T.RandomResizedCrop(96), T.RandomHorizontalFlip()]
TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("device")
    photo_folder(folder / "photos")
    fastrec.write_dir(folder / "photos", folder / "out", shards=1)
    make_coco(folder, sizes=[(240, 320), (200, 164)], counts=[6, 0])
    fastrec.write_dir(folder / "images", folder / "coco", boxes=folder / "coco.json")
    return folder


@pytest.fixture
def ds(folder):
    return fastrec.Dataset(folder / "out")


@pytest.fixture
def allocator(monkeypatch):
    return Allocator(monkeypatch)


def doubled(sample):
    return {**sample, "image": sample["image"] * 2}


def detection(ds):
    return fastrec.Dataset(os.path.dirname(ds.files[0]) + "/../coco").to_detection(masks=True)


#: The dataset and the arguments for each way in which a batch is made.
WAYS = {
    "dicts": lambda ds: (ds, {}),
    "indices": lambda ds: (ds.to_tuple("image", "label").with_index(), {}),
    "no threads": lambda ds: (ds, {"num_workers": 0}),
    "channels last": lambda ds: (ds, {"channels_last": True}),
    "bfloat16": lambda ds: (ds, {"transform": [*CROP, T.Normalize(0.5, 0.2, dtype="bfloat16")]}),
    "MixUp": lambda ds: (ds, {"transform": [*CROP, T.MixUp()]}),
    "views": lambda ds: (ds, {"transform": T.Views(CROP, CROP)}),
    "samples": lambda ds: (ds, {"batch_size": None, "transform": [*CROP, *TO_FLOATS]}),
    "map": lambda ds: (ds.map(doubled), {}),
    "parallel map": lambda ds: (
        ds.map(doubled, parallel=True),
        {"transform": [*CROP, T.ChannelsFirst()], "channels_last": True},
    ),
    "Python step": lambda ds: (ds, {"transform": [*CROP, *TO_FLOATS, torch.sqrt]}),
    "concatenation": lambda ds: (data.ConcatDataset([ds, ds]), {}),
    "padded": lambda ds: (ds, {"transform": T.PadToLargest(32)}),
    "detection": lambda ds: (detection(ds), {"transform": TO_FLOATS}),
    "stored detection": lambda ds: (detection(ds), {"transform": ()}),
    "padded detection": lambda ds: (detection(ds), {"transform": [*TO_FLOATS, T.PadToLargest()]}),
    "collate_fn": lambda ds: (ds.to_tuple("image", "label"), {"collate_fn": data.default_collate}),
}


def batches(ds, way, **options):
    dataset, own = WAYS[way](ds)
    defaults = {"batch_size": 5, "transform": CROP, "output": "torch", "num_workers": 2}
    return list(Loader(dataset, **defaults | own | options))


def tensors(batch):
    return [leaf for leaf in tree_leaves(batch) if torch.is_tensor(leaf)]


def assert_equal(ours, expected):
    for leaf, other in zip(tree_leaves(ours), tree_leaves(expected), strict=True):
        assert type(leaf) is type(other)
        if torch.is_tensor(leaf):
            torch.testing.assert_close(leaf.cpu(), other, rtol=0, atol=0)
            assert leaf.stride() == other.stride() or not leaf.numel()
        else:
            assert leaf == other


@pytest.mark.parametrize("way", WAYS)
def test_every_tensor_goes_to_the_device(ds, way):
    expected = batches(ds, way)
    assert_equal(batches(ds, way, device="cpu", output=None), expected)
    moved = tensors(batches(ds, way, device=torch.device("meta"), output=None))
    assert moved and all(it.is_meta for it in moved)
    assert [(type(it), it.shape, it.dtype) for it in moved] == [
        (type(it), it.shape, it.dtype) for it in tensors(expected)
    ]


@pytest.mark.parametrize("way", WAYS)
def test_batches_are_the_allocators_own_memory(ds, way, allocator):
    expected = batches(ds, way)
    assert not allocator.blocks
    ours = batches(ds, way, pin_memory=True)
    assert_equal(ours, expected)
    assert all(allocator.block_of(it) for it in tensors(ours) if it.numel())
    # The masks of the largest image need no padding, so their one copy is that of `pin_memory`.
    unpadded = tv_tensors.Mask if way == "padded detection" else ()
    large = [it for it in tensors(ours) if it.nbytes > 50_000 and not isinstance(it, unpadded)]
    large = list(map(allocator.block_of, large))
    assert large and all(block.is_copy == (way == "collate_fn") for block in large)
    by_caller = way in ("no threads", "map", "padded", "padded detection", "collate_fn")
    assert {block.thread == threading.get_ident() for block in large} == {by_caller}
    # Only the labels that MixUp replaces are allocated and not delivered.
    assert len(allocator.blocks) - len(allocator.in_use) == (len(ours) if way == "MixUp" else 0)
    del ours
    gc.collect()
    assert not allocator.in_use


@pytest.mark.parametrize("way", ["dicts", "MixUp", "views", "bfloat16", "channels last"])
def test_the_callers_thread_neither_allocates_nor_copies(ds, way, allocator):
    ours = tensors(batches(ds, way, pin_memory=True))
    assert sorted(it.data_ptr() for it in ours) == sorted(it.address for it in allocator.in_use)
    assert not any(it.is_copy or it.thread == threading.get_ident() for it in allocator.blocks)


def test_a_batch_with_a_skipped_record_is_written_there_too(folder, tmp_path, allocator):
    shutil.copytree(folder / "out", tmp_path / "out")
    ds = fastrec.Dataset(tmp_path / "out")
    damage_record(ds.files[0], 2)
    with pytest.warns(UserWarning, match="skipped"):
        ours, expected = (
            batches(ds, "dicts", on_error="skip", pin_memory=it) for it in (True, False)
        )
    assert len(ours[0]["image"]) == 4
    assert_equal(ours, expected)
    assert not any(allocator.block_of(it).is_copy for it in tensors(ours))


def test_copies_are_queued_only_from_page_locked_memory(ds, allocator, monkeypatch):
    allocator.watch_copies()
    count = len(tensors(batches(ds, "dicts", device="meta")))
    assert [(block.is_copy, is_queued) for block, is_queued in allocator.copies] == [
        (False, True)
    ] * count
    allocator.copies.clear()
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    batches(ds, "dicts", device="meta")
    assert allocator.copies == [(None, False)] * count


def test_the_threads_allocate_for_the_callers_device(ds, allocator, monkeypatch):
    current, seen = threading.local(), set()

    class Module:
        is_available, current_device = staticmethod(lambda: True), staticmethod(lambda: 3)

        @dataclasses.dataclass
        class device:
            index: int

            def __enter__(self):
                current.index = self.index

            def __exit__(self, *error):
                current.index = 0

    monkeypatch.setattr(torch, "meta", Module, raising=False)
    allocator.before = lambda size: seen.add(getattr(current, "index", 0))
    for device, index in (("meta", 3), ("meta:5", 5)):
        seen.clear()
        batches(ds, "dicts", device=device)
        assert seen == {index}


@dataclasses.dataclass(frozen=True)
class Targets:
    boxes: torch.Tensor
    name: str


class Own:
    def __init__(self, tensor):
        self.tensor = tensor

    def pin_memory(self):
        return Own(self.tensor.pin_memory())

    def to(self, device):
        return Own(self.tensor.to(device))


def test_tensors_are_found_in_what_a_collate_fn_returns(ds, allocator):
    pair = collections.namedtuple("Pair", "first second")
    boxes = tv_tensors.BoundingBoxes([[1, 2, 3, 4]], format="XYWH", canvas_size=(8, 9))
    made = collections.UserDict(pair=pair([Targets(boxes, "cat")], Own(torch.ones(2))))
    for options, is_there in (
        ({"pin_memory": True, "output": "torch"}, lambda it: it.is_pinned()),
        ({"device": "meta"}, lambda it: it.is_meta),
    ):
        batch = next(iter(Loader(ds, collate_fn=lambda samples: made, **options)))
        (targets,), own = batch["pair"].first, batch["pair"].second
        assert type(batch) is collections.UserDict and targets.name == "cat"
        assert (targets.boxes.format, targets.boxes.canvas_size) == (boxes.format, (8, 9))
        assert is_there(targets.boxes) and is_there(own.tensor)
    assert made["pair"].first[0].boxes is boxes


def test_a_tuple_with_methods_of_its_own_moves_itself(ds, allocator):
    packed = pack_sequence([torch.ones(3), torch.ones(2)])
    moved = next(iter(Loader(ds, collate_fn=lambda samples: packed, device="meta")))
    expected = packed.to("meta")
    assert moved.data.is_meta and moved.batch_sizes.device == expected.batch_sizes.device
    pinned = next(
        iter(Loader(ds, collate_fn=lambda samples: packed, output="torch", pin_memory=True))
    )
    assert pinned.data.is_pinned()


class Fields(dict):
    def __setitem__(self, name, value):
        super().__setitem__(name, value)
        setattr(self, name, value)


@pytest.mark.parametrize("device", [None, "meta"])
def test_a_dict_keeps_its_class(ds, device):
    made = Fields()
    made["sizes"] = np.ones(2)
    batch = next(iter(Loader(ds, collate_fn=lambda samples: made, output="torch", device=device)))
    assert batch.sizes is batch["sizes"] and batch.sizes.device.type == (device or "cpu")
    assert type(made.sizes) is np.ndarray


def test_big_endian_arrays_are_stacked_too(ds, allocator):
    fits = ds.map(lambda sample: np.arange(3, dtype=">f4"))
    batch = next(iter(Loader(fits, 2, output="torch", pin_memory=True)))
    assert batch.is_pinned() and batch.tolist() == [[0, 1, 2]] * 2


def test_a_state_counts_only_delivered_batches(ds, allocator):
    options = {"shuffle": True, "transform": CROP, "output": "torch"}
    expected, loader = list(Loader(ds, 3, **options)), Loader(ds, 3, device="meta", **options)
    next(iter(loader))
    resumed = pickle.loads(pickle.dumps(Loader(ds, 3, pin_memory=True, device="cpu", **options)))
    resumed.load_state_dict(loader.state_dict())
    assert_equal(list(resumed), expected[1:])


def test_an_abandoned_pass_gives_its_memory_back(ds, allocator):
    running = iter(Loader(ds, 2, transform=CROP, device="meta", prefetch=4))
    next(running)
    del running
    assert allocator.blocks and not allocator.in_use


def test_the_collector_may_end_a_pass_from_inside_the_allocator(ds, allocator):
    is_dropped, is_collected = threading.Event(), threading.Event()

    def collect(size):
        if size > 96 * 96 * 3 and is_dropped.wait(10):
            gc.collect()
            is_collected.set()

    allocator.before = collect
    options = {"batch_sampler": [[0], [1] * 200], "transform": CROP, "num_workers": 4}
    cycle = [iter(Loader(ds.to_tuple("image"), device="meta", **options))]
    cycle.append(cycle)
    next(cycle[0])
    del cycle
    is_dropped.set()
    assert is_collected.wait(20)


@pytest.mark.parametrize("threads", [0, 2])
def test_the_allocators_error_is_raised_at_its_batch(ds, allocator, threads):
    def refuse(size):
        raise torch.OutOfMemoryError("no page-locked memory")

    allocator.before = refuse
    running = iter(Loader(ds, 3, transform=CROP, device="meta", num_workers=threads))
    with pytest.raises(torch.OutOfMemoryError, match="no page-locked memory"):
        next(running)
    allocator.before = lambda size: None
    assert [batch["path"] for batch in running] == [ds[at : at + 3]["path"] for at in (3, 6, 9)]


def test_ctrl_c_inside_the_allocator_is_raised_and_loses_no_batch(ds, allocator):
    def interrupt(size):
        allocator.before = lambda size: None
        raise KeyboardInterrupt

    expected = batches(ds, "dicts")
    allocator.before = interrupt
    running = iter(Loader(ds, 5, transform=CROP, output="torch", pin_memory=True, num_workers=0))
    with pytest.raises(KeyboardInterrupt):
        next(running)
    assert_equal(list(running), expected)


@pytest.mark.posix
@pytest.mark.forks_beside_threads
def test_a_forked_child_goes_on_with_the_pass(ds, allocator):
    expected = batches(ds, "dicts", batch_size=2)
    running = iter(Loader(ds, 2, transform=CROP, output="torch", pin_memory=True, num_workers=2))
    next(running)
    if (child := os.fork()) == 0:
        try:
            torch.set_num_threads(1)
            assert_equal(list(running), expected[1:])
            os._exit(0)
        finally:
            os._exit(1)
    assert_equal(list(running), expected[1:])
    assert os.waitpid(child, 0)[1] == 0


def test_devices_that_cannot_be_used_are_refused(ds, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match="'cuda' is not available"):
        Loader(ds, device="cuda")
    with pytest.raises(ValueError, match="'gpu' is refused by PyTorch"):
        Loader(ds, device="gpu")
    with pytest.raises(TypeError, match="device must be"):
        Loader(ds, device=True)
    with pytest.raises(ValueError, match='not for output="numpy"'):
        Loader(ds, device="cpu", output="numpy")


@needs_cuda
@pytest.mark.parametrize("way", WAYS)
def test_cuda_gets_the_same_batches(ds, way):
    expected, moved = batches(ds, way), batches(ds, way, device="cuda")
    assert all(it.is_cuda for it in tensors(moved))
    assert_equal(moved, expected)
    assert all(it.is_pinned() for it in tensors(batches(ds, way, pin_memory=True)) if it.numel())


@needs_cuda
def test_no_batch_is_overwritten_while_its_copy_waits_behind_other_work(ds):
    def epochs(**options):
        loader = Loader(ds, 4, True, transform=CROP, output="torch", **options)
        return [batch["image"] for _ in range(10) for batch in loader]

    expected = epochs()
    epochs(device="cuda")  # This fills the allocator's cache, so that memory is reused.
    torch.cuda._sleep(2_000_000_000)
    assert_equal(epochs(device="cuda"), expected)


def test_the_device_and_the_memory_format_can_be_read(ds):
    loader = Loader(ds, 2, device="meta", channels_last=True)
    assert (loader.device, loader.channels_last) == (torch.device("meta"), True)
    assert (Loader(ds, 2).device, Loader(ds, 2).channels_last) == (None, False)
