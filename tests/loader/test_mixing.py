"""MixUp and CutMix, against the same batches mixed with numpy."""

import numpy as np
import pytest

import fastrec
from fastrec import features as F
from fastrec import transforms as T
from support.loading import dataset_of, encoded, photo

COUNT = 7
OUTPUTS = {
    "uint8": ([], 0.501),
    "uint8, channels first": ([T.ChannelsFirst()], 0.501),
    "float16": ([T.Normalize(0.5, 0.25, dtype="float16")], 1e-3),
    "float32, channels first": ([T.Normalize(0.5, 0.25), T.ChannelsFirst()], 1e-6),
}


def labelled(folder, labels, spec=None):
    records = [{"image": encoded(photo(n)), "label": label} for n, label in enumerate(labels)]
    features = spec and {"image": F.Image(), "label": spec}
    return dataset_of(folder / "photos.tfrecord", records, features)


def first_batch(ds, *steps, **options):
    return next(iter(fastrec.Loader(ds, len(ds), transform=steps, **options)))


def blended(array, kept):
    return kept * array.astype(float) + (1 - kept) * np.roll(array, 1, 0).astype(float)


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("mixing"), range(COUNT))


@pytest.mark.parametrize("name", OUTPUTS)
def test_mixup_blends_images_and_labels_with_one_weight(ds, name):
    steps, tolerance = OUTPUTS[name]
    plain, mixed = (
        first_batch(ds, *steps),
        first_batch(ds, *steps, T.MixUp(alpha=9, num_classes=COUNT)),
    )
    kept = float(mixed["label"][0, 0])
    assert 0.1 < kept < 0.9
    assert (mixed["image"].dtype, mixed["label"].dtype) == (plain["image"].dtype, np.float32)
    np.testing.assert_allclose(mixed["label"], blended(np.eye(COUNT), kept), atol=1e-6)
    np.testing.assert_allclose(mixed["image"], blended(plain["image"], kept), atol=tolerance)


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize("seed", range(3))
def test_cutmix_pastes_one_rectangle_whose_area_weighs_the_labels(ds, name, seed):
    steps, _ = OUTPUTS[name]
    mixed = first_batch(ds, *steps, T.CutMix(alpha=9, num_classes=COUNT), seed=seed)
    before, after = first_batch(ds, *steps)["image"], mixed["image"]
    if "first" in name:
        before, after = before.transpose(0, 2, 3, 1), after.transpose(0, 2, 3, 1)
    rows, columns = np.nonzero((before != after).any(axis=(0, 3)))
    patch = np.s_[:, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    before[patch] = np.roll(before, 1, 0)[patch]
    np.testing.assert_array_equal(after, before)
    kept = 1 - before[patch].size / before.size
    np.testing.assert_allclose(mixed["label"], blended(np.eye(COUNT), kept), atol=1e-6)


def test_a_large_batch_is_mixed_alike_by_any_number_of_threads(ds):
    steps = [T.Resize((401, 399), "nearest"), T.Normalize(0.5, 0.25), T.ChannelsFirst()]
    steps += [T.CutMix(alpha=9, num_classes=COUNT), T.MixUp(num_classes=COUNT)]
    alone, shared = (first_batch(ds, *steps, num_workers=count) for count in (0, 20))
    np.testing.assert_equal(shared, alone)


def test_samples_are_mixed_as_batches_are(ds):
    steps = [T.CutMix(num_classes=COUNT), T.MixUp(num_classes=COUNT)]
    batch, samples = first_batch(ds, *steps), first_batch(ds, *steps, collate_fn=list)
    for name in ("image", "label"):
        np.testing.assert_array_equal([sample[name] for sample in samples], batch[name])


def test_each_batch_of_each_epoch_has_its_own_weight(ds):
    loader = fastrec.Loader(ds, 2, drop_last=True, transform=T.MixUp(num_classes=COUNT))
    assert len({batch["label"].max() for _ in range(4) for batch in loader}) == 12


def test_a_batch_that_is_not_mixed_has_one_hot_labels(ds):
    batch = first_batch(ds, T.RandomApply([T.MixUp(num_classes=9)], p=0))
    np.testing.assert_array_equal(batch["label"], np.eye(COUNT, 9, dtype=np.float32), strict=True)
    np.testing.assert_array_equal(batch["image"], first_batch(ds)["image"])


@pytest.mark.parametrize(
    ("labels", "spec"),
    [
        ([[1, 0, 1], [0, 1, 1]], F.Fixed("int64", 3)),
        ([[1.0, 0.0, 0.25], [0.0, 0.5, 0.5]], F.Fixed("float32", 3)),
    ],
)
def test_labels_with_a_weight_for_each_class_are_mixed_as_they_are(tmp_path, labels, spec):
    mixed = first_batch(labelled(tmp_path, labels, spec), T.MixUp(num_classes=3))["label"]
    np.testing.assert_allclose(mixed, blended(np.array(labels), float(mixed[0, 0])), atol=1e-6)


@pytest.mark.parametrize(
    ("labels", "spec", "message"),
    [
        ([0, 3], None, "the label is 3, but num_classes is 3"),
        ([0, -1], None, "no class number"),
        ([0.0, 1.5], F.Fixed("float32"), "the label is 1.5"),
        ([[0, 0, 1], [0, 1, 2]], F.Fixed("int64", 3), "3 values are not a weight"),
    ],
)
def test_a_label_that_is_no_class_names_its_record(tmp_path, labels, spec, message):
    with pytest.raises(ValueError, match=f"photos.tfrecord: record 1: .*{message}"):
        first_batch(labelled(tmp_path, labels, spec), T.MixUp(num_classes=3))


def test_samples_of_different_sizes_are_refused(ds):
    steps = [T.RandomShortestSize(range(20, 80)), T.MixUp(num_classes=COUNT)]
    with pytest.raises(ValueError, match="one size"):
        first_batch(ds, *steps, collate_fn=list)


def test_a_skipped_record_is_mixed_into_no_other(tmp_path):
    files = [encoded(photo(0)), encoded(photo(1))[:200], encoded(photo(2))]
    records = [{"image": file, "label": n} for n, file in enumerate(files)]
    ds = dataset_of(tmp_path / "photos.tfrecord", records)
    with pytest.warns(UserWarning, match="record 1"):
        batch = first_batch(ds, T.MixUp(num_classes=3), on_error="skip")
    kept = float(batch["label"][0, 0])
    np.testing.assert_allclose(batch["label"], blended(np.eye(3)[::2], kept), atol=1e-6)
    np.testing.assert_allclose(
        batch["image"], blended(np.stack([photo(0), photo(2)]), kept), atol=0.501
    )


@pytest.mark.parametrize("parallel", [False, True])
def test_mixed_labels_stay_one_array_through_a_map(tmp_path, parallel):
    ds, steps = labelled(tmp_path, [0, 1, 2, 1]), [T.Resize((8, 8)), T.MixUp(num_classes=3)]
    labels = first_batch(ds.map(lambda sample: sample, parallel=parallel), *steps)["label"]
    assert (labels.dtype, labels.shape) == (np.float32, (4, 3))
    assert np.array_equal(labels, first_batch(ds, *steps)["label"])
