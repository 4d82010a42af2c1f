"""What moves with an image: boxes and their features, planes, other pictures, and views."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastrec import Loader, features
from fastrec import transforms as T
from support.loading import dataset_of, encoded, photo

BOXES = np.array([[2, 2, 12, 10], [30, 22, 52, 44], [60, 46, 78, 62]])


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    """Three rectangles with the class ids 1 to 3, each lit in one channel."""
    mask = np.zeros((64, 80), np.uint8)
    for label, (left, top, right, bottom) in enumerate(BOXES, 1):
        mask[top:bottom, left:right] = label
    record = {
        "image/encoded": encoded(np.uint8([[0, 0, 0], *np.eye(3) * 255])[mask]),
        "image/segmentation/class/encoded": encoded(mask),
        "image/object/class/label": [1, 2, 3],
        "image/object/class/text": [b"1", b"2", b"3"],
        "image/object/area": [1.0, 2.0, 3.0],
        "box_crowd": [1, 2, 3],
        "tags": [1, 2, 3],
    }
    corners = (BOXES / (80, 64, 80, 64)).T
    for name, column in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True):
        record[f"image/object/bbox/{name}"] = column
    return dataset_of(tmp_path_factory.mktemp("annotated") / "d.tfrecord", [record])


def first(ds, transform, count=None, **options):
    sampler = [0] * (count or 1)
    return next(iter(Loader(ds, count, sampler=sampler, transform=transform, **options)))


def extent(is_inside):
    rows, columns = np.nonzero(is_inside)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


neighbours = st.sampled_from(
    [
        T.RandomVerticalFlip(),
        T.RandomHorizontalFlip(),
        T.Pad((3, -4, -9, 6)),
        T.RandomZoomOut(side_range=(1, 2)),
        T.ScaleJitter((90, 90), (0.8, 1.4)),
        T.RandomShortestSize([60, 75]),
        T.RandomCrop(60, pad_if_needed=True),
    ]
)
maps = st.sampled_from(
    [T.RandomRotation(180, expand=True), T.RandomAffine(40, (0.2, 0.2), (0.7, 1.3), (-9, 9, -9, 9))]
)


@given(st.lists(neighbours, max_size=2), maps, st.lists(neighbours, max_size=2), st.integers(0, 99))
def test_masks_and_boxes_stay_on_their_objects(annotated, before, affine, after, seed):
    sample = first(annotated, [*before, affine, *after], seed=seed)
    image, mask = sample["image"], sample["mask"]
    boxes = dict(zip(sample["box_labels"], sample["boxes"], strict=True))
    assert set(np.unique(mask)) <= {0, 255, *boxes}
    for label, box in boxes.items():
        assert (mask[image[..., label - 1] == 255] == label).all()
        if (mask == label).any():
            assert ((extent(mask == label) - box) * [1, 1, -1, -1] > -2.5).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_turned_box_is_the_one_around_its_object(annotated, seed):
    sample = first(annotated, T.RandomRotation(180, expand=True), seed=seed)
    expected = [extent(sample["mask"] == label) for label in (1, 2, 3)]
    np.testing.assert_allclose(sample["boxes"], expected, atol=1.5)


def test_features_of_boxes_are_dropped_with_them(annotated):
    sample = first(annotated, T.Pad((-20, 0, 0, 0)))
    for name in ("box_labels", "box_crowd", "image/object/area"):
        assert sample[name].tolist() == [2, 3]
    assert sample["image/object/class/text"] == [b"2", b"3"]
    assert sample["tags"].tolist() == [1, 2, 3]
    _, crowd = first(annotated.to_tuple("image", "box_crowd"), T.CenterCrop(20), 2)
    assert [flags.tolist() for flags in crowd] == [[2], [2]]


def test_an_overlapping_crop_keeps_the_boxes_whose_centres_it_holds(annotated):
    samples = first(annotated, T.RandomIoUCrop(sampler_options=[0.3]), 60, collate_fn=list)
    for sample in samples:
        areas = np.prod(sample["boxes"][:, 2:] - sample["boxes"][:, :2], axis=1)
        assert areas.max() / sample["mask"].size >= 0.3
        whole = np.prod(BOXES[:, 2:] - BOXES[:, :2], axis=1)[sample["box_labels"] - 1]
        assert (areas > whole / 4).all()
    assert len({sample["mask"].shape for sample in samples}) > 20


def test_an_overlap_that_no_crop_has_leaves_the_image_whole(annotated):
    sample = first(annotated, T.RandomIoUCrop(min_scale=0.9, sampler_options=[0.9]))
    np.testing.assert_allclose(sample["boxes"], BOXES, atol=1e-4)


def test_each_view_has_its_own_masks_and_boxes(annotated):
    batch = first(annotated, T.Views(T.CenterCrop(20), T.RandomHorizontalFlip(1)), 3)
    assert [view.shape for view in batch["image"]] == [(3, 20, 20, 3), (3, 64, 80, 3)]
    np.testing.assert_array_equal(batch["mask"][1][2], annotated[0]["mask"][:, ::-1])
    np.testing.assert_allclose(batch["boxes"][0], [[[0, 0, 20, 20]]] * 3, atol=1e-4)
    for name in ("box_labels", "box_crowd"):
        assert [view[2].tolist() for view in batch[name]] == [[2], [1, 2, 3]]
    assert len(batch["tags"]) == 3


def test_views_draw_apart_and_do_not_depend_on_the_threads(annotated):
    view = [T.RandomResizedCrop(24), T.RandomRotation(30, "bilinear"), T.GaussianBlur(3)]
    recipe = [T.RandomVerticalFlip(), T.Views(view, view)]
    alone, shared = (first(annotated, recipe, 40, num_workers=n)["image"] for n in (0, 3))
    np.testing.assert_array_equal(alone, shared)
    assert (alone[0] != alone[1]).any(axis=(1, 2, 3)).mean() > 0.9


def test_small_views_of_a_large_jpeg_are_those_of_its_full_pixels(tmp_path):
    ds = dataset_of(tmp_path / "d.tfrecord", [{"image": encoded(photo(0, 299, 449), "JPEG")}])

    def views(exact):
        crop = T.RandomResizedCrop(24, (0.3, 1), exact=exact)
        return np.array(first(ds, T.Views(crop, crop), 8)["image"], int)

    assert 0 < np.abs(views(False) - views(True)).mean() < 1.5


def test_the_frames_of_a_sequence_are_listed_by_view(tmp_path):
    def field(number, content):
        """A protobuf field of less than 128 bytes."""
        return bytes([number << 3 | 2, len(content)]) + content

    frames = [photo(number, 2, 4) for number in range(3)]
    steps = b"".join(field(1, field(1, field(1, frame.tobytes()))) for frame in frames)
    example = field(2, field(1, field(1, b"frames") + field(2, steps)))
    declared = {"frames": features.Sequence(features.Raw("uint8", (2, 4, 3)))}
    ds = dataset_of(tmp_path / "d.tfrecord", [example], declared)
    views = first(ds, T.Views(T.RandomVerticalFlip(1), T.CenterCrop(2)), 2)["frames"]
    np.testing.assert_array_equal(views[0][1], np.array(frames)[:, ::-1])
    np.testing.assert_array_equal(views[1][0], np.array(frames)[:, :, 1:3])


@pytest.mark.parametrize(("dtype", "depth"), [("uint16", ()), ("float32", (2,)), ("uint8", (3,))])
def test_a_spatial_array_moves_as_a_mask_does(tmp_path, dtype, depth):
    ids = np.arange(1, 241, dtype=np.uint8).reshape(12, 20)
    values = np.multiply.outer(ids, np.ones(depth)).astype(dtype)
    record = {"plane": values.tobytes(), "image": encoded(photo(0, 12, 20)), "mask": encoded(ids)}
    plane = features.Raw(dtype, values.shape, spatial=True)
    declared = {"plane": plane, "image": features.Image(), "mask": features.Mask()}
    ds = dataset_of(tmp_path / "d.tfrecord", [record], declared)
    np.testing.assert_array_equal(ds[0]["plane"], values, strict=True)
    recipe = [T.RandomResizedCrop(16), T.RandomHorizontalFlip(), T.RandomRotation(40)]
    batch = first(ds, [*recipe, T.Normalize(0.5, 0.5)], 20)
    expected = np.multiply.outer(batch["mask"] % 255, np.ones(depth)).astype(dtype)
    np.testing.assert_array_equal(batch["plane"], expected, strict=True)


def test_a_spatial_array_of_another_aspect_is_refused(tmp_path):
    declared = {"image": features.Image(), "depth": features.Raw("uint8", (8, 8), spatial=True)}
    record = {"image": encoded(photo(0, 8, 16)), "depth": bytes(64)}
    with pytest.raises(ValueError, match="spatial array is 8x8 but the image is 8x16"):
        first(dataset_of(tmp_path / "d.tfrecord", [record], declared), T.RandomCrop(4))
    with pytest.raises(ValueError, match=r"\(height, width\)"):
        features.Raw("uint8", 64, spatial=True)


@pytest.mark.parametrize("order", [("large", "small"), ("small", "large")])
@pytest.mark.parametrize(
    "crop",
    [[T.RandomResizedCrop(20)], [T.RandomCrop(30, padding=4)], [T.Resize(40), T.RandomCrop(20)]],
)
def test_pictures_of_one_aspect_keep_their_scale_or_are_refused(tmp_path, order, crop):
    large, small = photo(0, 91, 121), photo(0, 45, 60)
    record = {"large": encoded(large), "small": encoded(small)}
    ds = dataset_of(tmp_path / "d.tfrecord", [record], dict.fromkeys(order, features.Image()))
    with pytest.raises(ValueError, match="would not keep their scale"):
        first(ds, crop)
    flipped = first(ds, T.RandomHorizontalFlip(1))
    np.testing.assert_equal(flipped, {"large": large[:, ::-1], "small": small[:, ::-1]})
