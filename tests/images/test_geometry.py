"""Masks and boxes stay on their objects."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastrec
from support.pixels import SIDEWAYS, encoded, exif, save, voc_xml

# Off centre both ways, so that no turn or mirroring maps it to itself.
SHAPE = np.zeros((80, 120), bool)
SHAPE[8:30, 34:56] = True
FITS = {
    "keep": {},
    "stretch": {"size": (50, 44)},
    "crop": {"size": (60, 36), "fit": "crop"},
    "pad": {"size": (70, 64), "fit": "pad"},
    "shorter": {"size": 48, "fit": "shorter"},
    "longer": {"size": 150, "fit": "longer"},
}


def extent(shape):
    rows, columns = np.nonzero(shape)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def write(folder, files, **options):
    save(folder, files)
    options |= {name: folder / name for name in ("masks", "boxes") if (folder / name).exists()}
    fastrec.write_dir(folder / "images", folder / "out", background=(0, 0, 0), **options)
    return fastrec.Dataset(folder / "out")


def annotated(orientation, drawn_on, mask_orientation=1):
    """A sideways photograph of the shape, with a mask and a box of `drawn_on`."""
    stored = SIDEWAYS[orientation](SHAPE).astype(np.uint8) * 255
    mask = encoded(drawn_on.astype(np.uint8) * 3, exif=exif(mask_orientation))
    return {
        f"images/{orientation}.jpg": encoded(stored, "JPEG", exif=exif(orientation), quality=95),
        f"masks/{orientation}.png": mask,
        f"boxes/{orientation}.xml": voc_xml([("it", *extent(drawn_on))], drawn_on.shape[::-1]),
    }


def assert_on_the_shape(dataset, count):
    assert len(dataset) == count
    for sample in dataset:
        shape = extent(sample["image"][..., 0] > 127)
        assert sample["mask"].shape == sample["image"].shape[:2]
        assert extent(sample["mask"] == 3) == pytest.approx(shape, abs=1), sample["path"]
        assert sample["boxes"].tolist() == [pytest.approx(shape, abs=1)], sample["path"]


@pytest.mark.parametrize("orient", [True, False])
@pytest.mark.parametrize("fit", FITS)
def test_annotations_of_the_stored_pixels_turn_with_them(tmp_path, fit, orient):
    files = {}
    for orientation, turn in SIDEWAYS.items():
        files |= annotated(orientation, turn(SHAPE))
    dataset = write(tmp_path, files, orient=orient, **FITS[fit])
    assert_on_the_shape(dataset, 8)
    assert (len({sample["mask"].tobytes() for sample in dataset}) == 1) == orient


@pytest.mark.parametrize("orient", [True, False])
@pytest.mark.parametrize("fit", FITS)
def test_size_gives_away_annotations_of_the_upright_picture(tmp_path, fit, orient):
    files = {}
    for orientation in SIDEWAYS:
        files |= annotated(orientation, SHAPE)
    assert_on_the_shape(write(tmp_path, files, orient=orient, **FITS[fit]), 8)


def test_images_that_disagree_settle_nothing_for_a_half_turn(tmp_path):
    files = annotated(6, SHAPE) | annotated(8, SIDEWAYS[8](SHAPE)) | annotated(3, SHAPE)
    with pytest.raises(fastrec.ImageError, match=r"3\.png.*drawn_on"):
        write(tmp_path, files)
    with pytest.warns(UserWarning, match="skipped 1 file"):
        assert_on_the_shape(write(tmp_path, files, on_error="skip"), 2)


def test_the_other_images_decide_across_shards_workers_and_appends(tmp_path):
    write(tmp_path, annotated(6, SHAPE))
    with ThreadPoolExecutor(2) as executor:
        files = annotated(2, SHAPE) | annotated(3, SHAPE)
        assert_on_the_shape(
            write(tmp_path, files, if_exists="append", shards=2, executor=executor), 3
        )


def test_the_other_images_decide_across_fractions(tmp_path):
    save(tmp_path, annotated(6, SHAPE) | annotated(3, SHAPE))
    places = {name: tmp_path / name for name in ("masks", "boxes")}
    halves = {"train": 0.5, "val": 0.5}
    fastrec.write_splits(tmp_path / "images", tmp_path / "out", fractions=halves, **places)
    for name in halves:
        assert_on_the_shape(fastrec.Dataset(tmp_path / "out" / name), 1)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("orient", [True, False])
@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
def test_drawn_on_settles_every_orientation(tmp_path, drawn_on, orient):
    files = {}
    for orientation, turn in SIDEWAYS.items():
        files |= annotated(orientation, turn(SHAPE) if drawn_on == "stored" else SHAPE)
    assert_on_the_shape(write(tmp_path, files, orient=orient, drawn_on=drawn_on), 8)


def test_a_mask_that_does_not_fit_drawn_on_is_refused(tmp_path):
    with pytest.raises(fastrec.ImageError, match="the size of its stored image"):
        write(tmp_path, annotated(6, SHAPE), drawn_on="stored")


@pytest.mark.parametrize("orient", [True, False])
def test_mask_with_its_own_orientation_is_turned_once(tmp_path, orient):
    files = {}
    for orientation, turn in SIDEWAYS.items():
        files |= annotated(orientation, turn(SHAPE), mask_orientation=orientation)
    assert_on_the_shape(write(tmp_path, files, orient=orient, drawn_on="stored"), 8)


@pytest.mark.parametrize("layout", ["imagenet", "detection", "deeplab", "tfds"])
def test_every_layout_returns_pixel_coordinates(tmp_path, layout):
    files = annotated(6, SIDEWAYS[6](SHAPE))
    assert_on_the_shape(write(tmp_path, files, layout=layout, **FITS["pad"]), 1)


def write_boxes(folder, boxes, stated=(120, 80), **options):
    xml = voc_xml([("it", *box) for box in boxes], stated)
    return write(folder, {"images/a.png": encoded(SHAPE), "boxes/a.xml": xml}, **options)[0]


def test_box_past_the_edge_is_clipped_and_fractions_survive(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        sample = write_boxes(tmp_path, [(-5, 10.5, 500, 30.25)], size=(40, 60))
    assert sample["boxes"].tolist() == [[0, 5.25, 60, 15.125]]


@pytest.mark.parametrize(
    ("box", "fault"),
    [
        ((50, 10, 50, 30), "is empty"),
        ((60, 30, 50, 10), "is inverted"),
        ((130, 10, 140, 30), "outside the image"),
        ((0, 10, 20, 30), "outside the crop"),
    ],
)
def test_box_with_nothing_in_it_is_dropped_and_reported(tmp_path, box, fault):
    with pytest.warns(UserWarning, match=fault):
        sample = write_boxes(tmp_path, [box, (10, 0, 30, 80)], size=80, fit="crop")
    assert sample["boxes"].tolist() == [[0, 0, 10, 80]]
    assert len(sample["box_labels"]) == 1


def test_annotation_of_another_size_is_an_error(tmp_path):
    with pytest.raises(fastrec.ImageError, match=r"160x240.*80x120") as raised:
        write_boxes(tmp_path, [(1, 2, 3, 4)], stated=(240, 160))
    assert "a.xml" in str(raised.value)


def test_annotation_need_not_state_a_size(tmp_path):
    assert write_boxes(tmp_path, [(1, 2, 3, 4)], stated=None)["boxes"].tolist() == [[1, 2, 3, 4]]
