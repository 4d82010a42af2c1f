"""`Loader(on_error="skip")`."""

import numpy as np
import pytest

import fastrec
from fastrec import Loader
from fastrec.features import Fixed, Image
from fastrec.transforms import RandomCrop
from support.loading import dataset_of, encoded, flat, ids, photo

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
def test_a_batch_with_nothing_left_raises(tmp_path, parallel):
    ds = photos(tmp_path / "a.tfrecord", (0, 1, 2, 3)).map(dict, parallel=parallel)
    loader = Loader(ds, 4, on_error="skip")
    batches = iter(loader)
    with pytest.raises(fastrec.Error, match="record 0"):
        next(batches)
    assert (flat(ids(batches)), len(loader.problems)) == (list(range(4, 12)), 4)


@pytest.mark.filterwarnings("ignore")
def test_tensorflow_gets_the_shorter_batches(tf, tmp_path):
    tensors = photos(tmp_path / "a.tfrecord", (0,)).to_tensorflow(
        6, drop_last=True, on_error="skip"
    )
    assert list(map(len, ids(tensors.as_numpy_iterator()))) == [5, 6]
