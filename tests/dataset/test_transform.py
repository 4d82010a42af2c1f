"""A dataset's own `transform` and `target_transform`, and `ImageFolder` without PyTorch."""

import pickle
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

import fastrec
from fastrec import ImageFolder, Loader
from fastrec import transforms as T
from support.loading import numbered, photo, photo_folder
from support.writing import in_store

__all__ = ["in_store"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transform")
    photo_folder(folder / "photos", 6)
    fastrec.write_dir(folder / "photos", folder / "records", shuffle=False, encoding="png")
    return folder


@pytest.fixture
def ds(folder):
    return fastrec.Dataset(folder / "records")


def test_every_way_to_read_samples_runs_the_transforms_before_any_map(ds):
    stored = [sample["image"] for sample in ds]
    ds.transform, ds.target_transform = [T.Pad((0, 0, -60, -60)), ImageOps.invert], str
    for samples in list(ds), ds.__getitems__(range(6)), [ds[at - 6] for at in range(6)]:
        for sample, image in zip(samples, stored, strict=True):
            np.testing.assert_array_equal(sample["image"], 255 - image[:-60, :-60])
        assert [sample["label"] for sample in samples] == list("000111")
    ds.transform, ds.target_transform = T.CenterCrop(5), np.eye(2).__getitem__
    pairs = pickle.loads(pickle.dumps(ds.to_tuple("image", "label").subset([0, 5])))
    images, labels, indices = pairs.with_index()[:]
    assert (images.shape, labels.tolist(), len(indices)) == ((2, 5, 5, 3), [[1, 0], [0, 1]], 2)
    assert pairs.map(lambda pair: pair[0].shape)[0] == (5, 5, 3)
    assert ds.labels.tolist() == ds.column("label").tolist() == [0, 0, 0, 1, 1, 1]
    assert ds.column("image")[0].shape == stored[0].shape
    ds.transform = ds.target_transform = None
    np.testing.assert_array_equal(ds[0]["image"], stored[0])


def test_indexing_draws_anew_each_time(ds):
    ds.transform = T.RandomResizedCrop(16)
    images = [*ds[[0] * 5]["image"], *(ds[0]["image"] for _ in range(5))]
    assert len(np.unique(images, axis=0)) == 10


def test_a_loader_runs_the_datasets_transforms_before_its_own_with_its_own_draws(ds):
    ds, crop, mix = ds.to_tuple("image", "label"), T.RandomCrop(9), T.CutMix()
    expected = list(Loader(ds, 3, True, transform=[crop, T.Pad(1), mix]))
    ds.transform = crop
    np.testing.assert_equal(list(Loader(ds, 3, True, transform=[T.Pad(1), mix])), expected)
    ds.target_transform = lambda label: 1 - label
    swapped = list(Loader(ds, 3, True, transform=[T.Pad(1), mix]))
    for (images, labels), (expected_images, expected_labels) in zip(swapped, expected, strict=True):
        np.testing.assert_array_equal(images, expected_images)
        np.testing.assert_allclose(labels[:, ::-1], expected_labels, atol=1e-6)


def test_what_cannot_take_effect_is_an_error(ds, tmp_path):
    plain = ds.subset([0])
    with pytest.raises(ValueError, match="no image"):
        numbered(tmp_path / "n.tfrecord", 2).transform = T.Pad(1)
    with pytest.raises(ValueError, match="label"):
        ds.to_tuple("image").target_transform = str
    for name in "transform", "target_transform":
        with pytest.raises(TypeError, match=name):
            setattr(ds, name, 1)
    ds.transform = T.MixUp()
    with pytest.raises(ValueError, match="Loader"):
        ds[0]
    with pytest.raises(ValueError, match="transforms"):
        fastrec.concat([ds, plain])
    with pytest.raises(ValueError, match="transform"):
        ds.to_tensorflow(native=True)


def test_tensorflow_gets_what_python_steps_make(folder, tf):
    ds = ImageFolder(folder / "photos", [T.CenterCrop(9), ImageOps.grayscale], float)
    images, labels = next(iter(ds.to_tensorflow(6)))
    np.testing.assert_array_equal(images[0, ..., 0], ds[0][0])
    assert labels.numpy().tolist() == [0.0] * 3 + [1.0] * 3


def test_every_kind_of_root_gives_the_same_items(folder, in_store, tmp_path):
    paths = sorted((folder / "photos").rglob("*.png"))
    archive = shutil.make_archive(tmp_path / "photos", "zip", folder, "photos")
    roots = [folder / "photos", archive, f"{archive}/photos", folder / "records"]
    roots += [fastrec.Dataset(folder / "records").files, fastrec.open_dir(folder / "photos")]
    for root in [*roots, in_store(shutil.copytree(folder / "photos", tmp_path / "copy"))]:
        ds = pickle.loads(pickle.dumps(ImageFolder(root)))
        assert (ds.class_to_idx, ds.targets) == ({"a": 0, "b": 1}, [0, 0, 0, 1, 1, 1])
        for (image, label), (path, target), file in zip(ds, ds.samples, paths, strict=True):
            assert (image.mode, type(label), label) == ("RGB", int, target)
            assert image.tobytes() == Image.open(file).tobytes() and path.endswith(file.name)


def test_grey_records_give_rgb_and_bgr_ones_are_refused(folder, tmp_path):
    for color in "gray", "bgr":
        fastrec.write_dir(folder / "photos", tmp_path / color, size=8, color=color)
    assert ImageFolder(tmp_path / "gray")[0][0].mode == "RGB"
    with pytest.raises(ValueError, match="bgr"):
        ImageFolder(tmp_path / "bgr")


def test_orient_and_exact_can_be_made_as_torchvisions(tmp_path):
    (tmp_path / "a").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(photo(0, 200, 240)).save(tmp_path / "a" / "0.jpg", exif=exif)
    assert ImageFolder(tmp_path)[0][0].size == (200, 240)
    expected = Image.open(tmp_path / "a" / "0.jpg").resize((30, 20), Image.Resampling.BILINEAR)

    def error(exact):
        ds = ImageFolder(tmp_path, T.Resize((20, 30)), orient=False, exact=exact)
        return np.abs(np.asarray(ds[0][0], float) - expected).mean()

    assert error(exact=True) < min(0.6, error(exact=False))


def test_samples_and_targets_can_be_assigned_but_not_changed_in_place(folder):
    ds = ImageFolder(folder / "photos", T.CenterCrop(4))
    last = ds[5][0]
    ds.samples = ds.samples[::-2]
    assert (len(ds), ds.targets, ds.imgs, ds[0]) == (3, [1, 1, 0], ds.samples, (last, 1))
    ds.targets = [0, 1, 1]
    assert next(iter(Loader(ds, 3)))[1].tolist() == [label for _, label in ds] == [0, 1, 1]
    for change in lambda: ds.samples.pop(), lambda: ds.targets.__setitem__(0, 1):
        with pytest.raises(TypeError, match="in place"):
            change()
    with pytest.raises(AttributeError, match="subset"):
        ImageFolder(folder / "records").samples = []


def test_a_subclass_keeps_its_own_items(folder):
    class WithIndex(ImageFolder):
        def __getitem__(self, index):
            return (*super().__getitem__(index), index)

    ds = WithIndex(folder / "photos")
    assert [item[2] for item in ds.__getitems__([4, 1])] == [4, 1]
    with pytest.raises(TypeError, match="__getitem__ of WithIndex"):
        Loader(ds)
    with pytest.raises(TypeError, match="find_classes"):
        type("Fewer", (ImageFolder,), {"find_classes": print})(folder / "photos")


def test_an_image_folder_converts_without_its_transform(folder, tmp_path):
    ds = ImageFolder(folder / "photos", T.CenterCrop(4))
    fastrec.write_dir(ds, tmp_path / "out", shuffle=False, encoding="png")
    assert list(ImageFolder(tmp_path / "out")) == list(ImageFolder(folder / "photos"))
