"""`with_index`, `folds`, stratifying by a feature, and what a view says of its files."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastrec
from fastrec import Dataset, Loader
from fastrec.features import Fixed
from support.loading import dataset_of, flat, numbered

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return numbered(tmp_path_factory.mktemp("views") / "n.tfrecord", 60)


@given(st.lists(st.integers(0, 59), min_size=4, max_size=20), st.data())
def test_index_is_the_position_in_the_dataset_that_was_numbered(ds, records, data):
    positions = data.draw(st.lists(st.integers(0, len(records) - 1), min_size=1, max_size=9))
    view = pickle.loads(pickle.dumps(ds.subset(records).with_index().subset(positions)))
    expected = [(records[at], at) for at in positions]
    pairs = view.to_tuple("id", "index")
    for tuples in (pairs, view.map(dict).to_tuple("id", "index")):
        assert list(tuples) == tuples.__getitems__(range(len(tuples))) == expected
        assert tuples[-1] == expected[-1]
        assert list(zip(*tuples[:], strict=True)) == expected
        assert flat(zip(*batch, strict=True) for batch in Loader(tuples, 4)) == expected
    assert view[:]["index"].tolist() == view.column("index").tolist() == positions
    assert view[:0]["index"].dtype == np.int64


def test_index_takes_its_place_in_any_sample(ds):
    view = ds.subset([7, 8])
    assert view.to_tuple("id", "label").with_index()[1] == (8, 2, 1)
    assert view.with_index().to_tuple("index", "id")[1] == (1, 8)
    assert view.with_index().to_tuple("id")[1] == (8, 1)
    assert view.with_index().map(dict).to_tuple("id")[1] == (8, 1)
    assert view.map(dict).with_index().to_tuple("index", "id")[1] == (1, 8)
    assert view.with_index().to_tuple("index")[:][0].tolist() == [0, 1]
    assert view.map(lambda sample: {"x": sample["id"]}).with_index()[1] == {"x": 8, "index": 1}
    assert view.map(lambda sample: sample["id"]).with_index()[1] == (8, 1)


def test_ranks_and_a_resumed_epoch_get_the_right_index(ds):
    view = ds.subset(slice(None, None, -1)).with_index()
    first, resumed = (Loader(view, 4, True, rank=1, world_size=3) for _ in range(2))
    next(iter(first))
    resumed.load_state_dict(first.state_dict())
    assert [(batch["id"] + batch["index"]).tolist() for batch in resumed] == [[59] * 4] * 4


def test_a_stored_index_is_never_hidden(ds, tmp_path):
    stored = dataset_of(tmp_path / "a.tfrecord", [{"x": 1}, {"x": 2, "index": 9}])
    assert stored[1]["index"].tolist() == [9]
    for hide in (
        lambda: stored.subset([1]).with_index(),
        lambda: stored.with_index()[1],
        lambda: stored.with_index()[:],
        lambda: ds.with_index().with_index(),
    ):
        with pytest.raises(ValueError, match="would hide"):
            hide()
    renamed = Dataset(stored.files, {"row": Fixed("int64", default=0, key="index")})
    assert renamed.with_index()[1] == {"row": 9, "index": 1}


@given(st.integers(2, 7), st.integers(0, 99), st.booleans())
def test_each_record_is_validated_in_one_fold(ds, k, seed, stratify):
    pairs = ds.folds(k, seed=seed, stratify=stratify)
    folds = [[part.column("id").tolist() for part in pair] for pair in pairs]
    assert len(folds) == k and all(sorted(flat(fold)) == list(range(60)) for fold in folds)
    assert sorted(flat(held for _, held in folds)) == list(range(60))
    assert np.ptp([len(held) for _, held in folds]) <= 1
    if stratify:
        assert all(abs(np.bincount(held.labels) - 20 / k).max() < 2 for _, held in pairs)


def test_folds_keep_groups_together(ds):
    for train, held in ds.folds(4, groups=np.arange(60) // 5):
        assert len(held) == 15
        assert not set(train.column("id") // 5) & set(held.column("id") // 5)
    for k in (1, 61):
        with pytest.raises(ValueError, match=str(k)):
            ds.folds(k)


def test_stratify_takes_a_name_or_values(ds, tmp_path):
    sites = [f"site {n // 4}" for n in range(80)]
    records = [{"label": n % 2, "site": site, "n": n} for n, site in enumerate(sites)]
    stored = dataset_of(tmp_path / "a.tfrecord", records)
    for stratify in ("site", sites, np.arange(80) // 4):
        part, _ = stored.split(0.25, 0.75, stratify=stratify)
        assert (np.ravel(part.column("n")) // 4).tolist() == list(range(20))
    by_name, by_flag = (ds.split(0.5, 0.5, stratify=it)[0] for it in ("label", True))
    assert by_name.column("id").tolist() == by_flag.column("id").tolist()
    with pytest.raises(ValueError, match="stratify has 2 values"):
        ds.split(0.5, 0.5, stratify=[0, 1])


def test_files_are_refused_where_they_hold_other_records_than_the_view(ds):
    assert ds.map(dict).files == ds.subset(slice(None, None, -1)).files == ds.files
    for view in (ds.subset(slice(59)), ds.subset([0] * 60), ds.subset([])):
        assert "1 file" in repr(view)
        with pytest.raises(ValueError, match=r"call save.*to_tensorflow"):
            _ = view.files


def test_compression_is_that_of_all_files(tmp_path):
    for kind in (None, "gzip", "zlib"):
        with fastrec.Writer(tmp_path / f"{kind}.tfrecord", compression=kind) as writer:
            writer.write({"x": 1})
        assert Dataset(tmp_path / f"{kind}.tfrecord").compression == kind
    with pytest.raises(ValueError, match="differ in compression"):
        _ = Dataset(sorted(tmp_path.glob("*.tfrecord"))).compression


def test_a_functions_lists_of_equally_many_arrays_are_batched_place_by_place(ds):
    def lists(sample):
        n = sample["id"]
        return {"pair": [np.full(2, n), np.full(3, -n)], "uneven": [np.zeros(2)] * (n + 1)}

    for batch in (ds.map(lists)[:3], next(iter(Loader(ds.map(lists, parallel=True), 3)))):
        assert [it[:, 0].tolist() for it in batch["pair"]] == [[0, 1, 2], [0, -1, -2]]
        assert list(map(len, batch["uneven"])) == [1, 2, 3]


def test_lists_that_agree_by_chance_never_change_their_meaning(ds):
    def batches(counts):
        view = ds.subset(range(4)).with_index()
        return fastrec.Loader(view.map(lambda it: {"m": [np.zeros(2)] * counts[it["index"]]}), 2)

    assert [list(map(len, batch["m"])) for batch in batches([1, 2, 3, 3])] == [[1, 2], [3, 3]]
    with pytest.raises(fastrec.Error, match="collate_fn"):
        list(batches([3, 3, 1, 2]))
