"""`Loader.show`, and `Views` in what else a loader feeds."""

import numpy as np
import pytest

import fastrec
from fastrec import Loader
from fastrec import transforms as T
from support.loading import dataset_of, encoded, ids, photo, photo_folder

#: A sheet's first picture starts here, and a square one is this wide.
CORNER, SIDE = 8, 224
TO_FLOATS = [T.Normalize((0.5, 0.4, 0.3), (0.2, 0.3, 0.1)), T.ChannelsFirst()]


def tile(sheet, column=0):
    left = CORNER + column * (SIDE + CORNER)
    return np.asarray(sheet)[CORNER : CORNER + SIDE, left : left + SIDE]


def enlarged(image):
    return image.repeat(SIDE // len(image), 0).repeat(SIDE // len(image), 1)


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    """Two records whose mask and box cover the same part of a grey picture."""
    mask = np.zeros((56, 56), np.uint8)
    mask[10:20, 4:24] = 3
    record = {"height": 56, "width": 56, "channels": 3, "color": "rgb", "label": 1}
    record |= {"img_raw": bytes([100]) * 56 * 56 * 3, "mask": encoded(mask)}
    record |= {"boxes": [4.0, 10.0, 24.0, 20.0], "extra": [1, 2]}
    return dataset_of(tmp_path_factory.mktemp("show") / "a.tfrecord", [record] * 2)


@pytest.mark.parametrize("color", ["rgb", "bgr"])
def test_it_draws_the_first_batch_with_normalize_undone(tmp_path, color):
    photo_folder(tmp_path / "photos", 6)
    fastrec.write_dir(tmp_path / "photos", tmp_path / "out", color=color)
    ds = fastrec.Dataset(tmp_path / "out")
    images = next(iter(Loader(ds, 3, True, transform=T.RandomCrop(56))))["image"]
    for view in (ds, ds.to_tuple("label", "image"), ds.map(lambda it: (it["image"], it["label"]))):
        loader = Loader(view, 3, True, transform=[T.RandomCrop(56), *TO_FLOATS], collate_fn=len)
        sheet = loader.show(path=tmp_path / "sheet.png")
        for column, image in enumerate(images[..., ::-1] if color == "bgr" else images):
            np.testing.assert_array_equal(tile(sheet, column), enlarged(image))
    assert loader.show(1).width < sheet.width and (tmp_path / "sheet.png").exists()


@pytest.mark.parametrize("names", [("image", "mask"), ("image", "boxes")])
def test_masks_and_boxes_are_drawn_where_each_view_has_them(annotated, names):
    views = T.Views([T.RandomHorizontalFlip(1), *TO_FLOATS], T.CenterCrop(56))
    sheet = Loader(annotated.to_tuple(*names), 2, transform=views).show()
    for column, expected in enumerate(([128, 40, 208, 80], [16, 40, 96, 80]) * 2):
        rows, columns = np.nonzero((tile(sheet, column) != 100).any(axis=2))
        drawn = [columns.min(), rows.min(), columns.max(), rows.max()]
        np.testing.assert_allclose(drawn, expected, atol=1)


def test_it_leaves_the_loader_and_its_sampler_where_they_were(tmp_path):
    records = [{"image": encoded(photo(n, 8, 8)), "id": n} for n in range(6)]
    ds = dataset_of(tmp_path / "a.tfrecord", records).map(lambda it: {**it, "id": it["id"][0]})
    for options in ({"shuffle": True}, {"sampler": iter([5, 4, 3])}):
        loader = Loader(ds, 2, **options)
        loader.show()
        assert ids(loader) == (ids(Loader(ds, 2, True)) if "shuffle" in options else [[5, 4], [3]])
    with pytest.raises(fastrec.Error, match="no image, only 'id'"):
        Loader(ds.to_tuple("id")).show()


@pytest.mark.parametrize("parallel", [False, True])
def test_mapped_views_are_batched_view_by_view(annotated, parallel):
    views = T.Views(T.RandomCrop(40), T.Resize(8))
    for ds, same in ((annotated, dict), (annotated.to_tuple("image", "boxes", "extra"), tuple)):
        mapped = list(Loader(ds.map(same, parallel=parallel), 2, transform=views))
        np.testing.assert_equal(mapped, list(Loader(ds, 2, transform=views)))
    images, boxes, extra = mapped[0]
    assert [view.shape for view in images] == [(2, 40, 40, 3), (2, 8, 8, 3)]
    assert type(boxes[0]) is type(extra) is list


def test_tensorflow_gets_a_tuple_of_views(tf, annotated):
    ds, views = (
        annotated.to_tuple("image", "boxes", "extra"),
        T.Views(T.CenterCrop(40), T.Resize((8, 8))),
    )
    tensors = ds.to_tensorflow(2, transform=views)
    assert [spec.shape for spec in tensors.element_spec[0]] == [(None, 40, 40, 3), (None, 8, 8, 3)]
    ((_, boxes, extra),) = tensors
    assert (boxes[0].to_list(), extra.to_list()) == ([[[0, 2, 16, 12]]] * 2, [[1, 2]] * 2)
