"""`Loader(on_error="skip")`."""

import numpy as np
import pytest

import fastrec
from fastrec import Loader
from fastrec.features import Fixed, Image
from fastrec.transforms import RandomCrop
from support.loading import dataset_of, encoded, ids, photo

FEATURES = {"image": Image(), "id": Fixed("int64")}


def photos(path, damaged):
    files = [encoded(photo(n, 20, 20))[: 60 if n in damaged else None] for n in range(12)]
    return dataset_of(path, [{"image": it, "id": n} for n, it in enumerate(files)], FEATURES)


def draw(sample, rng):
    return {**sample, "draw": rng.random()}


@pytest.mark.parametrize("parallel", [None, False, True])
def test_the_other_records_come_as_they_would_have(tmp_path, parallel):
    def new_loader(name, damaged):
        ds = photos(tmp_path / name, damaged).subset(slice(None, None, -1)).with_index()
        ds = ds if parallel is None else ds.map(draw, parallel=parallel, with_rng=True)
        return Loader(ds, 4, transform=RandomCrop(8), on_error="skip", num_workers=2)

    sound, loader = new_loader("a.tfrecord", ()), new_loader("b.tfrecord", (2, 10, 11))
    with pytest.warns(UserWarning, match="loader.problems") as caught:
        batches = [*loader, *loader]
    assert [warning.filename for warning in caught] == [__file__]
    for batch, whole in zip(batches, [*sound, *sound], strict=True):
        kept = ~np.isin(whole["id"], (2, 10, 11))
        np.testing.assert_equal(batch, {name: values[kept] for name, values in whole.items()})
    assert [problem.index for problem in loader.problems] == [0, 1, 9]
    assert "b.tfrecord: record 11" in loader.problems[0].reason
    assert sound.problems == []


@pytest.mark.filterwarnings("ignore:skipped a record")
@pytest.mark.parametrize("parallel", [False, True])
def test_one_process_passes_over_a_batch_with_nothing_left(tmp_path, parallel):
    ds = photos(tmp_path / "a.tfrecord", (0, 1, 2, 3, 9, 10, 11)).map(dict, parallel=parallel)
    loader = Loader(ds, 3, on_error="skip")
    assert ids(loader) == [[4, 5], [6, 7, 8]]
    assert (loader.epoch, len(loader.problems)) == (1, 7)


@pytest.mark.filterwarnings("ignore:skipped a record")
@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    "order",
    [
        {"batch_size": 2},
        {"batch_size": 2, "sampler": range(12)},
        {"batch_sampler": np.arange(12).reshape(6, 2)},
    ],
)
def test_among_ranks_the_next_good_record_fills_it(tmp_path, parallel, order):
    ds = photos(tmp_path / "a.tfrecord", (0, 1, 2, 10, 11)).map(dict, parallel=parallel)
    ranks = [Loader(ds, rank=rank, world_size=2, on_error="skip", **order) for rank in range(2)]
    assert list(map(ids, ranks)) == [[[3], [4, 5], [8, 9]], [[3], [6, 7], [3]]]


@pytest.mark.filterwarnings("ignore:skipped a record")
def test_a_rank_is_filled_only_from_its_own_order(tmp_path, monkeypatch):
    ds = photos(tmp_path / "a.tfrecord", (5, 7, 9))
    buckets = fastrec.samplers.Bucketed([0] * 12, 1)
    for rank in range(2):
        loader = Loader(ds, batch_sampler=buckets, rank=rank, world_size=2, on_error="skip")
        assert list(map(len, ids(loader))) == [1] * 6
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert ids(Loader(ds, 1, sampler=[3, 5, 11, 7], on_error="skip")) == [[3], [11], [11], [3]]


@pytest.mark.filterwarnings("ignore:skipped a record")
@pytest.mark.parametrize("world_size", [1, 2])
def test_an_epoch_with_nothing_left_raises(tmp_path, world_size):
    ds = photos(tmp_path / "a.tfrecord", range(12))
    with pytest.raises(fastrec.ImageError, match="record"):
        list(Loader(ds, 2, rank=0, world_size=world_size, on_error="skip"))


@pytest.mark.filterwarnings("ignore")
def test_tensorflow_gets_the_shorter_batches(tf, tmp_path):
    tensors = photos(tmp_path / "a.tfrecord", (0,)).to_tensorflow(
        6, drop_last=True, on_error="skip"
    )
    assert list(map(len, ids(tensors.as_numpy_iterator()))) == [5, 6]


@pytest.mark.filterwarnings("ignore")
def test_tensorflow_gets_as_many_batches_as_it_was_promised(tf, tmp_path):
    ds = photos(tmp_path / "a.tfrecord", range(4, 8))
    batches = ds.to_tensorflow(4, on_error="skip").as_numpy_iterator()
    assert ids(batches) == [[0, 1, 2, 3], [8], [8, 9, 10, 11]]
    assert ids(ds.to_tensorflow(on_error="skip").as_numpy_iterator()) == [0, 1, 2, 3, 8, 9, 10, 11]
