"""Indexing, iterating and sharing a dataset of images."""

import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.loading import damage_record, dataset_of, encoded, numbered, photo, photo_folder


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return photo_folder(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="module")
def write(paths, tmp_path_factory):
    def run(**options):
        dst = tmp_path_factory.mktemp("records") / "out"
        fastrec.write_dir(paths[0].parents[1], dst, shuffle=False, shards=3, **options)
        return fastrec.Dataset(dst)

    return run


def test_a_sample_holds_the_image_its_label_and_its_names(write, paths):
    ds = write()
    assert (len(ds), ds.classes, ds.labels.tolist()) == (12, ["a", "b"], [0] * 6 + [1] * 6)
    for sample, path in zip(ds, paths, strict=True):
        np.testing.assert_array_equal(
            sample.pop("image"), np.asarray(Image.open(path)), strict=True
        )
        name = path.parent.name
        assert sample == {
            "label": "ab".index(name),
            "path": f"{name}/{path.name}",
            "class_name": name,
        }


@pytest.mark.parametrize("encoding", ["raw", "png", "jpeg"])
@pytest.mark.parametrize(("color", "channels"), [("rgb", 3), ("bgr", 3), ("gray", 1)])
def test_a_batch_of_one_size_is_its_samples_stacked(write, encoding, color, channels):
    ds = write(size=(20, 30), encoding=encoding, color=color)
    indices = [11, 0, 5, 0, -2]
    batch = ds[indices]
    assert (batch["image"].shape, batch["label"].dtype) == ((5, 20, 30, channels), np.int64)
    for row, index in enumerate(indices):
        np.testing.assert_array_equal(batch["image"][row], ds[index]["image"], strict=True)
        assert (batch["label"][row], batch["path"][row]) == (ds[index]["label"], ds[index]["path"])


def test_images_of_no_fixed_size_are_a_list_even_when_they_agree(write):
    assert type(write()[[3, 3]]["image"]) is list


def test_a_shard_copied_alone_opens_as_images(write, tmp_path):
    ds = write(size=16)
    alone = fastrec.Dataset(shutil.copy(ds.files[0], tmp_path))
    np.testing.assert_array_equal(alone[1]["image"], ds[1]["image"])


def test_absent_keys_are_left_out_of_samples_and_none_in_batches(tmp_path):
    image = {"image/encoded": encoded(photo(0))}
    ds = dataset_of(tmp_path / "d.tfrecord", [image, {**image, "image/class/label": 4, "x": 1.0}])
    assert ds[0].keys() == {"image"}
    assert ds[:]["label"].tolist() == ds.labels.tolist() == [-1, 4]
    assert ds[:]["x"] == [None, 1.0]
    with pytest.raises(fastrec.Error, match=r"record 0: feature 'x': missing"):
        ds.subset([1, 0]).to_tuple("image", "x")[:]


def test_an_image_that_does_not_decode_names_its_record(tmp_path):
    files = [encoded(photo(0), "JPEG"), encoded(photo(1), "JPEG")[:900]]
    ds = dataset_of(tmp_path / "d.tfrecord", [{"image/encoded": file} for file in files])
    with pytest.raises(fastrec.ImageError, match=r"d\.tfrecord: record 1: feature 'image'"):
        ds[:]


@pytest.mark.parametrize(
    "key",
    [
        slice(None, None, -3),
        slice(5, 2),
        [-1, 0, 0],
        (2, 1),
        range(3),
        np.array([9], np.uint64),
        np.arange(10) % 4 == 0,
        [],
    ],
    ids=repr,
)
def test_keys_select_what_they_select_in_numpy(tmp_path, key):
    ds = numbered(tmp_path / "n.tfrecord", 10)
    expected = np.arange(10)[list(key) if isinstance(key, tuple) else key]
    np.testing.assert_array_equal(ds[key]["id"], expected, strict=True)
    np.testing.assert_array_equal(ds.subset(key).column("id"), expected, strict=True)


def test_bad_keys_raise_what_a_list_raises(tmp_path):
    ds = numbered(tmp_path / "n.tfrecord", 10)
    assert ds[np.int8(-10)]["id"] == ds[np.array(0)]["id"] == 0
    for key in (10, -11, 2**70, [0, 10], [-11], [2**70], np.array([2**64 - 1], np.uint64), [True]):
        with pytest.raises(IndexError):
            ds[key]
    for key in ("id", 1.0, None, [0.0], [[0]], True):
        with pytest.raises(TypeError):
            ds[key]


def test_iteration_gives_every_record_before_a_damaged_one(tmp_path):
    ds = numbered(tmp_path / "n.tfrecord", 5000)
    offset = damage_record(ds.files[0], 1234)
    seen = []
    with pytest.raises(fastrec.CorruptRecordError, match="record 1234") as raised:
        seen.extend(sample["id"] for sample in ds)
    assert (seen, raised.value.offset) == (list(range(1234)), offset)


def test_arrays_belong_to_the_caller(write):
    ds = write(size=16)
    before = ds[0]["image"].copy()
    ds[0]["image"][:] = 0
    ds[[0]]["image"][:] = 0
    np.testing.assert_array_equal(ds[0]["image"], before)


def total(ds):
    return int(ds[:]["image"].sum())


def test_threads_and_pickles_read_the_same(write):
    ds = write(size=64).subset(slice(1, None))
    expected = total(ds)
    assert len(pickle.dumps(ds)) < 2000
    assert repr(pickle.loads(pickle.dumps(ds))) == repr(ds)
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(total, [ds] * 16)) == {expected}
    assert total(pickle.loads(pickle.dumps(ds))) == expected


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.posix
@pytest.mark.forks_beside_threads
def test_forked_workers_read_the_same(write):
    ds = write(size=64).subset(slice(1, None))
    expected = total(ds)
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map(total, [ds] * 2) == [expected] * 2


def test_a_dataset_with_no_records(tmp_path):
    (tmp_path / "empty.tfrecord").touch()
    ds = fastrec.Dataset(tmp_path / "empty.tfrecord")
    assert (len(ds), list(ds), ds[:], ds.column("x"), list(fastrec.Loader(ds, 4))) == (
        0,
        [],
        {},
        [],
        [],
    )


def test_masks_have_one_type_throughout_a_dataset(tmp_path):
    masks = [np.full((90, 120), 7, np.uint8), np.full((90, 120), 300, np.uint16)]
    for number, mask in enumerate(masks):
        Image.fromarray(photo(number)).save(tmp_path / f"{number}.jpg")
        Image.fromarray(mask).save(tmp_path / f"{number}_gt.png")
    fastrec.write_dir(tmp_path, tmp_path / "out", size=8, masks="{stem}_gt.png", shuffle=False)
    ds = fastrec.Dataset(tmp_path / "out")
    assert ds[0]["mask"].dtype == ds[[0]]["mask"].dtype == np.uint16
    np.testing.assert_array_equal(ds[:]["mask"], np.stack(masks)[:, :8, :8], strict=True)
