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
