"""Transforms against Pillow and numpy, with masks and boxes still on their objects."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

from fastrec import Dataset, Loader, Writer, features
from fastrec.transforms import (
    CenterCrop,
    ChannelsFirst,
    Normalize,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    Resize,
)
from support.loading import dataset_of, encoded, photo

PHOTO = photo(3, 150, 200)
#: Each pixel holds its own row and column.
GRID = np.dstack([*np.mgrid[:150, :200], np.zeros((150, 200))]).astype(np.uint8)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """store(pixels, encoding): a dataset of that one image, and the image as Pillow reads it."""

    def run(pixels, encoding="raw"):
        path = tmp_path_factory.mktemp("image") / "d.tfrecord"
        if encoding == "raw":
            declared = {"image": features.Raw("uint8", pixels.shape)}
            return dataset_of(path, [{"image": pixels.tobytes()}], declared), pixels
        file = encoded(pixels, encoding)
        return dataset_of(path, [{"image": file}]), np.asarray(Image.open(io.BytesIO(file)))

    return run


def transformed(ds, transform, count=1, **options):
    return next(iter(Loader(ds, count, sampler=[0] * count, transform=transform, **options)))


def resized(pixels, height, width, name="bilinear"):
    resampling = Image.Resampling["BOX" if name == "area" else name.upper()]
    return np.asarray(Image.fromarray(pixels).resize((width, height), resampling))


def psnr(ours, theirs):
    assert ours.shape == theirs.shape
    return 10 * np.log10(255**2 / max(np.mean((ours - theirs.astype(float)) ** 2), 1e-9))


@pytest.mark.parametrize("encoding", ["raw", "PNG", "JPEG"])
@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic", "lanczos", "area"])
def test_resize_then_center_crop_is_pillows(store, encoding, name):
    ds, pixels = store(PHOTO, encoding)
    expected = resized(pixels, 61, 81, name)[6:55, 16:65]
    exact = transformed(ds, [Resize(61, name, exact=True), CenterCrop(49)])["image"][0]
    fast = transformed(ds, [Resize(61, name), CenterCrop(49)])["image"][0]
    assert psnr(exact, expected) > 48
    assert psnr(fast, expected) > 33


@pytest.mark.parametrize("encoding", ["raw", "JPEG"])
def test_a_chain_equals_its_steps_one_by_one(store, encoding):
    ds, pixels = store(PHOTO, encoding)
    flip = RandomHorizontalFlip(1)
    chain = [
        flip,
        CenterCrop((101, 151)),
        Resize((20, 30), exact=True),
        flip,
        Resize(80),
        CenterCrop((90, 50)),
    ]
    expected = resized(resized(pixels[:, ::-1][24:125, 24:175], 20, 30)[:, ::-1], 80, 120)
    expected = np.pad(expected, ((5, 5), (0, 0), (0, 0)))[:, 35:85]
    assert psnr(transformed(ds, chain)["image"][0], expected) > 48


@pytest.mark.parametrize("encoding", ["raw", "JPEG"])
def test_crops_and_flips_change_no_pixel(store, encoding):
    ds, _ = store(PHOTO, encoding)
    image = transformed(ds, [CenterCrop((41, 33)), RandomHorizontalFlip(1)])["image"][0]
    np.testing.assert_array_equal(image, ds[0]["image"][54:95, 84:117][:, ::-1])


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_padding_is_numpys(store, mode):
    ds, pixels = store(PHOTO[:5, :6])
    crop = RandomCrop((5 + 2 + 13, 6 + 1 + 3), padding=(1, 2, 3, 13), fill=9, padding_mode=mode)
    fill = {"constant_values": 9} if mode == "constant" else {}
    expected = np.pad(pixels, ((2, 13), (1, 3), (0, 0)), mode, **fill)
    np.testing.assert_array_equal(transformed(ds, crop)["image"][0], expected)


def test_random_crops_and_flips_are_uniform(store):
    ds, _ = store(GRID[:7, :9])
    images = transformed(ds, [RandomCrop(4), RandomHorizontalFlip()], 4800)["image"].astype(int)
    top, left = images[:, 0, 0, 0], images[:, 0, :, 1].min(axis=1)
    is_flipped = images[:, 0, 0, 1] > images[:, 0, 1, 1]
    counts = np.bincount((top * 6 + left) * 2 + is_flipped)
    assert len(counts) == 4 * 6 * 2
    assert stats.chisquare(counts).pvalue > 0.001


def test_a_random_resized_crop_is_a_crop_resized(store):
    """The same seed cuts the same area out of the grid, which tells where it is."""
    (grid, _), (ds, pixels) = store(GRID), store(PHOTO, "JPEG")
    areas = transformed(grid, RandomResizedCrop(200, interpolation="nearest"), 30)["image"]
    images = transformed(ds, RandomResizedCrop((48, 64)), 30)["image"]
    for area, image in zip(areas, images, strict=True):
        (top, left, _), (bottom, right, _) = area[0, 0], area[-1, -1] + 1
        assert psnr(image, resized(pixels[top:bottom, left:right], 48, 64)) > 33
    assert len({area.tobytes() for area in areas}) == 30


def test_randomness_changes_with_seed_and_epoch(store):
    loader = Loader(store(GRID)[0], transform=RandomCrop(1))
    crops = [next(iter(loader))["image"].tobytes() for _ in range(2)]
    again, other = (
        transformed(loader.dataset, RandomCrop(1), seed=seed)["image"] for seed in (0, 1)
    )
    assert again.tobytes() == crops[0]
    assert len({*crops, other.tobytes()}) == 3


@pytest.mark.parametrize("channels_first", [False, True])
def test_normalize_divides_by_255_first(store, channels_first):
    ds, pixels = store(PHOTO)
    mean, std = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
    layout = [ChannelsFirst()] * channels_first
    axes = (2, 0, 1) if channels_first else (0, 1, 2)
    image = transformed(ds, [*layout, Normalize(mean, std)])["image"][0]
    expected = (pixels / np.float32(255) - mean) / std
    np.testing.assert_array_equal(image, expected.transpose(axes), strict=True)
    np.testing.assert_array_equal(transformed(ds, layout)["image"][0], pixels.transpose(axes))


def test_transforms_run_before_map(store):
    ds = store(PHOTO)[0].map(lambda sample: {"height": len(sample["image"])})
    assert transformed(ds, Resize(30))["height"].tolist() == [30]


sides = st.tuples(st.integers(20, 90), st.integers(20, 90))
geometric = st.one_of(
    st.builds(Resize, sides | st.integers(30, 90)),
    st.builds(CenterCrop, sides),
    st.builds(RandomCrop, sides, st.integers(0, 9), st.just(True)),
    st.builds(RandomResizedCrop, sides, st.just((0.3, 1))),
    st.builds(RandomHorizontalFlip),
)


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    """A red and a green rectangle, with the class ids 1 and 2."""
    boxes = np.array([[10, 8, 40, 36], [48, 30, 76, 60]])
    mask = np.zeros((64, 80), np.uint8)
    for label, (left, top, right, bottom) in enumerate(boxes, 1):
        mask[top:bottom, left:right] = label
    record = {
        "image/encoded": encoded(np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0]])[mask]),
        "image/segmentation/class/encoded": encoded(mask),
        "image/object/class/label": [1, 2],
    }
    for name, column in zip(
        ("xmin", "ymin", "xmax", "ymax"), (boxes / (80, 64, 80, 64)).T, strict=True
    ):
        record[f"image/object/bbox/{name}"] = column
    return dataset_of(tmp_path_factory.mktemp("annotated") / "d.tfrecord", [record])


@given(st.lists(geometric, min_size=1, max_size=3), st.integers(0, 99))
def test_masks_and_boxes_stay_on_their_objects(annotated, chain, seed):
    batch = transformed(annotated, chain, seed=seed)
    image, mask = batch["image"][0], batch["mask"][0]
    boxes = dict(zip(batch["box_labels"][0], batch["boxes"][0], strict=True))
    assert set(np.unique(mask)) <= {0, 255, *boxes}
    for label in (1, 2):
        assert (image[mask == label, label - 1] > 0).all()
        assert (mask[image[..., label - 1] == 255] == label).all()
    for label, box in boxes.items():
        rows, columns = np.nonzero(mask == label)
        if len(rows):
            extent = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
            np.testing.assert_allclose(box, extent, atol=3)
        else:
            assert min(box[2:] - box[:2]) < 3


def test_a_mask_is_resized_as_pillow_does_and_padded_with_255(annotated):
    mask = transformed(annotated, [Resize((48, 50)), CenterCrop(50)])["mask"][0]
    expected = resized(annotated[0]["mask"], 48, 50, "nearest")
    np.testing.assert_array_equal(mask, np.pad(expected, ((1, 1), (0, 0)), constant_values=255))


def test_what_cannot_be_transformed_says_why(store, tmp_path):
    gray, _ = store(PHOTO[..., :1].copy())
    with pytest.raises(ValueError, match=r"record 0.*150x200, smaller than.*pad_if_needed"):
        transformed(gray, RandomCrop(151))
    with pytest.raises(ValueError, match=r"3 values.*1 channel"):
        transformed(gray, Normalize((0.5,) * 3, (1,) * 3))
    with pytest.raises(ValueError, match="too large"):
        transformed(gray, Resize(100_000))
    with pytest.raises(ValueError, match="cannot follow Normalize"):
        transformed(gray, [Normalize(0.5, 1), RandomCrop(8, padding=4)])
    with pytest.raises(ValueError, match="no image to transform"):
        transformed(dataset_of(tmp_path / "d.tfrecord", [{"x": 1}]), Resize(8))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Normalize(0.5, 0), "std"),
        (lambda: Resize(0), "size"),
        (lambda: Resize((8, 8), max_size=9), "max_size"),
        (lambda: Resize(8, "cubic"), "bicubic"),
        (lambda: RandomCrop(8, padding=(1, 2, 3)), "padding"),
        (lambda: RandomResizedCrop(8, scale=(1, 0.5)), "scale"),
        (lambda: RandomHorizontalFlip(2), "from 0 to 1"),
    ],
)
def test_bad_arguments_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize("order", [("photo", "truth"), ("truth", "photo")])
def test_a_declared_mask_of_another_size_is_not_cropped_elsewhere(tmp_path, order):
    def png(side):
        file = io.BytesIO()
        Image.new("L", (side, side)).save(file, "PNG")
        return file.getvalue()

    with Writer(tmp_path / "set") as writer:
        writer.write({"photo": png(32), "truth": png(16)})
    specs = {"photo": features.Image(), "truth": features.Mask()}
    ds = Dataset(tmp_path / "set", {name: specs[name] for name in order})
    assert ds[0]["truth"].shape == (16, 16)
    with pytest.raises(ValueError, match="cannot be transformed together"):
        list(Loader(ds, transform=RandomCrop(8)))
