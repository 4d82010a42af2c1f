"""Threads, memory and errors while a loader runs."""

import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest

import fastrec
from fastrec import Loader
from fastrec.transforms import RandomHorizontalFlip, RandomResizedCrop, Resize
from support.loading import damage_record, ids, loader_threads, numbered, photo_folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("running")
    photo_folder(folder / "photos", 20, "jpg")
    fastrec.write_dir(folder / "photos", folder / "raw", size=227)
    fastrec.write_dir(folder / "photos", folder / "kept")
    return folder


def run(program, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_batches_do_not_depend_on_workers_batch_size_or_ranks(folder):
    ds = fastrec.Dataset(folder / "kept").to_tuple("image")
    options = {"shuffle": True, "transform": [RandomResizedCrop(48), RandomHorizontalFlip()]}
    (expected,) = next(iter(Loader(ds, 20, num_workers=0, **options)))
    for workers, size in ((1, 20), (3, 1), (8, 7)):
        batches = [images for (images,) in Loader(ds, size, num_workers=workers, **options)]
        np.testing.assert_array_equal(np.concatenate(batches), expected)
    (second_half,) = next(iter(Loader(ds, 10, rank=1, world_size=2, **options)))
    np.testing.assert_array_equal(second_half, expected[10:])


def test_kept_batches_and_views_of_them_never_change(folder):
    ds = fastrec.Dataset(folder / "raw")
    by_path = {sample["path"]: sample["image"] for sample in ds}
    loader = Loader(ds, 4, shuffle=True)
    kept = [(batch["path"][1], batch["image"][1]) for _ in range(6) for batch in loader]
    for batch in loader:
        batch["image"][:] = 0
    for path, image in kept:
        np.testing.assert_array_equal(image, by_path[path])


def test_images_of_different_sizes_say_what_to_do(folder):
    ds = fastrec.Dataset(folder / "kept")
    for dataset, transform in ((ds, ()), (ds, Resize(32)), (ds.map(dict), ())):
        with pytest.raises(ValueError, match=r"record.*Resize\(\(height, width\)\).*collate_fn"):
            next(iter(Loader(dataset, 8, transform=transform)))
    assert next(iter(Loader(ds, 3, sampler=[5] * 3)))["image"].shape == (3, *ds[5]["image"].shape)
    samples = next(iter(Loader(ds, 8, collate_fn=list)))
    assert [sample["path"] for sample in samples] == ds[:8]["path"]


def test_no_batch_size_gives_samples_and_records_give_bytes(numbers):
    assert list(Loader(numbers(2), None)) == [{"id": 0, "label": 0}, {"id": 1, "label": 1}]
    records = fastrec.Records(numbers(10_000).files)
    assert next(iter(Loader(records, 3))) == records[:3]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_corrupt_record_fails_at_its_batch_and_the_next_one_comes(tmp_path, workers):
    ds = numbered(tmp_path / "n.tfrecord", 8)
    offset = damage_record(ds.files[0], 5)
    loader = Loader(ds, 2, num_workers=workers)
    batches = iter(loader)
    assert ids([next(batches), next(batches)]) == [[0, 1], [2, 3]]
    with pytest.raises(fastrec.CorruptRecordError, match="record 5") as raised:
        next(batches)
    assert (raised.value.offset, loader.state_dict()["position"]) == (offset, 4)
    assert ids(batches) == [[6, 7]]


@pytest.mark.parametrize(("raised", "seen"), [(KeyError, KeyError), (StopIteration, RuntimeError)])
def test_an_exception_in_collate_fn_comes_at_its_batch(numbers, raised, seen):
    def collate(samples):
        if samples[0]["id"] == 4:
            raise raised
        return len(samples)

    batches = iter(Loader(numbers(7), 2, collate_fn=collate))
    assert [next(batches), next(batches)] == [2, 2]
    with pytest.raises(seen, match=r"records \[4, 5\]"):
        next(batches)
    assert list(batches) == [1]


def test_an_interrupted_batch_is_not_skipped(numbers):
    interruptions = [None, KeyboardInterrupt, None, None]

    def collate(samples):
        if interruption := interruptions.pop(0):
            raise interruption
        return samples[0]["id"]

    loader = Loader(numbers(3), collate_fn=collate)
    batches = iter(loader)
    with pytest.raises(KeyboardInterrupt):
        list(batches)
    with pytest.raises(RuntimeError, match="load_state_dict"):
        next(batches)
    loader.load_state_dict(loader.state_dict())
    assert list(loader) == [1, 2]


@pytest.mark.linux
def test_no_threads_outlive_a_pass(folder):
    def settled_threads():
        time.sleep(0.1)  # A thread takes its name, and leaves /proc, a moment late.
        return loader_threads()

    before = settled_threads()
    loader = Loader(fastrec.Dataset(folder / "raw").to_tuple("image", "label"), 4, num_workers=2)
    batches = iter(loader)
    next(batches)
    assert settled_threads() == before + 2
    list(batches)
    images, labels = next(iter(loader))
    assert (images.shape, labels.dtype, settled_threads()) == ((4, 227, 227, 3), np.int64, before)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.posix
@pytest.mark.forks_beside_threads
def test_a_pass_goes_on_in_a_forked_child(numbers):
    batches = iter(Loader(numbers(12), 2))
    next(batches)
    expected = [[record, record + 1] for record in range(2, 12, 2)]
    if (child := os.fork()) == 0:
        try:
            os._exit(ids(batches) != expected)
        finally:
            os._exit(2)
    assert (os.waitpid(child, 0)[1], ids(batches)) == (0, expected)


@pytest.mark.parametrize("workers", [0, 2])
def test_ctrl_c_ends_the_wait_for_a_long_batch_and_exit_is_clean(folder, workers):
    program = """
        import os, signal, sys, threading, time
        import fastrec
        from fastrec.transforms import Resize
        slow = [Resize((300, 300)), Resize((8, 8))]
        loader = fastrec.Loader(fastrec.Dataset(sys.argv[1]), 100_000, sampler=[0] * 100_000,
                                transform=slow, num_workers=int(sys.argv[2]))
        batches = iter(loader)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            next(batches)
        except KeyboardInterrupt:
            print("interrupted at", loader.state_dict()["position"])
    """
    assert run(program, folder / "raw", workers) == "interrupted at 0\n"


@pytest.mark.linux
def test_memory_is_flat_over_100_epochs(folder):
    def resident_after(epochs):
        for _ in range(epochs):
            assert sum(len(batch["path"]) for batch in loader) == 20
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    loader = Loader(fastrec.Dataset(folder / "raw"), 16, shuffle=True, num_workers=2)
    warm = resident_after(10)
    assert resident_after(100) - warm < 15e6  # An epoch's images take 3e6 bytes.


def test_a_store_gives_the_batches_of_local_files(folder, tmp_path, in_store):
    def batches(path):
        return list(Loader(fastrec.Dataset(path).to_tuple("image", "label"), 3, shuffle=True))

    url = in_store(shutil.copytree(folder / "raw", tmp_path / "raw"))
    np.testing.assert_equal(batches(url), batches(folder / "raw"))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"transform": [3]}, TypeError),
        ({"transform": Resize}, TypeError),
        ({"transform": Resize(8)}, ValueError),
        ({"output": "jax"}, ValueError),
        ({"num_workers": -1}, ValueError),
        ({"sampler": 3}, TypeError),
    ],
    ids=lambda value: str(*value) if isinstance(value, dict) else "",
)
def test_bad_arguments_are_refused_at_once(numbers, options, error):
    with pytest.raises(error, match=str(*options)):
        Loader(numbers(3), **options)
