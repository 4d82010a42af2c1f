"""`Dataset.to_tensorflow`."""

import numpy as np
import pytest

import fastrec
from fastrec.features import Fixed, Ragged, Sequence
from fastrec.transforms import ChannelsFirst, Normalize, RandomCrop
from support.loading import dataset_of, ids, photo_folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    photo_folder(folder / "photos")
    fastrec.write_dir(folder / "photos", folder / "sized", size=(20, 30))
    fastrec.write_dir(folder / "photos", folder / "kept")
    return folder


def shapes(tf, tensors):
    return tf.nest.map_structure(lambda spec: str(spec.shape), tensors.element_spec)


def test_each_pass_is_the_loaders_next_epoch(tf, numbers):
    tensors, loader = (
        numbers(10).to_tensorflow(4, shuffle=True, seed=2),
        fastrec.Loader(numbers(10), 4, True, seed=2),
    )
    assert tensors.cardinality() == 3
    assert [ids(tensors.as_numpy_iterator()) for _ in range(2)] == [ids(loader), ids(loader)]


def test_sides_are_known_exactly_where_all_records_share_them(tf, folder):
    sized, kept = (
        fastrec.Dataset(folder / name).to_tuple("image", "label") for name in ("sized", "kept")
    )
    assert shapes(tf, sized.to_tensorflow(5)) == ("(None, 20, 30, 3)", "(None,)")
    assert shapes(tf, sized.to_tensorflow(5, drop_last=True)) == ("(5, 20, 30, 3)", "(5,)")
    assert shapes(tf, kept.to_tensorflow()) == ("(None, None, 3)", "()")
    cropped = kept.to_tensorflow(5, transform=[RandomCrop(8), Normalize(0, 1), ChannelsFirst()])
    assert cropped.element_spec[0] == tf.TensorSpec((None, 3, 8, 8), tf.float32)
    mapped = sized.map(lambda sample: (sample[0][..., 0], np.eye(2)[sample[1]]))
    assert shapes(tf, mapped.to_tensorflow(5)) == ("(None, 20, 30)", "(None, 2)")
    assert len(list(kept.map(tuple).to_tensorflow())) == 12


def test_samples_arrive_unchanged(tf, folder):
    ds = fastrec.Dataset(folder / "kept")
    for ours, theirs in zip(ds, ds.to_tensorflow().as_numpy_iterator(), strict=True):
        np.testing.assert_array_equal(theirs["image"], ours["image"], strict=True)
        assert (theirs["path"].decode(), theirs["label"]) == (ours["path"], ours["label"])


@pytest.mark.parametrize("batch_size", [None, 2])
def test_lists_become_ragged_tensors(tf, tmp_path, batch_size):
    expected = {
        "tokens": [[], [1, 2], [3]],
        "words": [[], [b"a\0"], [b"", b"c"]],
        "xy": [[[1, 2]], [], [[3, 4], [5, 6]]],
        "nested": [[], [[7], [8, 9]], [[]]],
    }
    records = [
        fastrec.encode_sequence_example(
            {"tokens": tokens, "words": words}, {"xy": xy, "nested": nested}
        )
        for tokens, words, xy, nested in zip(*expected.values(), strict=True)
    ]
    features = {
        "tokens": Ragged("int64"),
        "words": Ragged("bytes"),
        "xy": Sequence(Fixed("int64", 2)),
        "nested": Sequence(Ragged("int64")),
    }
    tensors = dataset_of(tmp_path / "d.tfrecord", records, features).to_tensorflow(batch_size)
    samples = list(tensors.unbatch() if batch_size else tensors)
    for name, rows in expected.items():
        values = [sample[name] for sample in samples]
        assert [
            v.to_list() if hasattr(v, "to_list") else v.numpy().tolist() for v in values
        ] == rows


@pytest.mark.parametrize("batch_size", [None, 4])
def test_no_value_is_rounded_to_the_type_of_others(tf, numbers, tmp_path, batch_size):
    halves = numbers(100).map(lambda sample: max(0, sample["id"] / 2 - 20))
    values = np.hstack(list(halves.to_tensorflow(batch_size).as_numpy_iterator()))
    assert values.tolist() == list(halves)
    mixed = dataset_of(tmp_path / "d.tfrecord", [{"x": 0.5 if n == 1 else n} for n in range(100)])
    with pytest.raises(tf.errors.OpError, match="is float32, but a sample of the records gave"):
        list(mixed.to_tensorflow(batch_size))


def test_sides_that_vary_late_or_with_the_batch_are_unknown(tf, numbers):
    growing = numbers(100).map(lambda sample: np.zeros((1 + sample["id"] // 50, 2)))
    assert shapes(tf, growing.to_tensorflow()) == "(None, 2)"

    def collate(samples):
        return np.zeros((7, len(samples))), np.zeros((len(samples), 3)), np.float32(len(samples))

    tensors = numbers(10).to_tensorflow(4, drop_last=True, collate_fn=collate)
    assert shapes(tf, tensors) == ("(7, None)", "(4, 3)", "()")
    assert len(list(tensors)) == 2


@pytest.mark.filterwarnings("error:WORLD_SIZE")
def test_a_rank_is_not_told_that_it_has_none(tf, numbers, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert numbers(8).to_tensorflow(2, rank=1, world_size=2).cardinality() == 2


def test_features_with_no_kind_are_empty_rows(tf, tmp_path):
    rows = [[], [0.5, 1.5], [], [2.5]]
    records = [fastrec.encode_sequence_example({"x": row}, {"steps": rows}) for row in rows]
    (batch,) = dataset_of(tmp_path / "d.tfrecord", records).to_tensorflow(4)
    assert (batch["x"].to_list(), batch["steps"].to_list()) == (rows, [rows] * 4)


@pytest.mark.parametrize("batch_size", [None, 50])
def test_real_sequences_arrive_whole(tf, data, batch_size):
    ds = fastrec.Dataset(data / "records" / "tfx_sequence.tfrecord.gz").subset(slice(100))
    tensors = ds.to_tensorflow(batch_size)
    for ours, theirs in zip(ds, tensors.unbatch() if batch_size else tensors, strict=True):
        assert theirs["f"].numpy().tolist() == list(ours["f"])
        assert theirs["s"].to_list() == ours["s"]


def test_epoch_is_that_of_the_first_pass(tf, numbers):
    ds = numbers(10).with_index().to_tuple("index", "id")
    loader = fastrec.Loader(ds, 10, True)
    loader.set_epoch(3)
    tensors = ds.to_tensorflow(10, shuffle=True, epoch=3)
    for _ in range(2):
        np.testing.assert_array_equal(list(tensors.as_numpy_iterator()), list(loader))


def test_a_functions_lists_are_ragged_and_its_tuples_are_never_cut(tf, numbers):
    (batch,) = numbers(3).map(lambda it: {"x": [np.ones(1)] * (1 + it["id"])}).to_tensorflow(3)
    assert batch["x"].row_lengths().numpy().tolist() == [1, 2, 3]
    with pytest.raises(tf.errors.OpError, match="a tuple has 2 items"):
        list(numbers(100).map(lambda it: (0,) * (1 + (it["id"] == 1))).to_tensorflow())
