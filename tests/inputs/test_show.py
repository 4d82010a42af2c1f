import io
import sys

import numpy as np
import pytest
from PIL import Image

import fastrec
from fastrec.features import Raw
from support.inputs import make_folder

RED = (220, 30, 30)
GRAY = (100, 100, 100)
#: A sheet's first picture starts here, and a square one is this wide.
CORNER, SIDE = 8, 224


def png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(buffer, "PNG")
    return buffer.getvalue()


def flat(color, side=56):
    return np.full((side, side, 3), color, np.uint8)


def first_picture(sheet):
    return np.asarray(sheet)[CORNER : CORNER + SIDE, CORNER : CORNER + SIDE]


def changed_area(sheet):
    """The left, top, right and bottom of what is drawn on a grey picture."""
    rows, columns = np.nonzero((first_picture(sheet) != GRAY).any(axis=2))
    return [columns.min(), rows.min(), columns.max(), rows.max()]


def dataset(tmp_path, files, **options):
    fastrec.write_dir(
        make_folder(tmp_path / "src", files), tmp_path / "out", shuffle=False, **options
    )
    return fastrec.Dataset(tmp_path / "out")


def foreign(tf, path, *examples):
    with tf.io.TFRecordWriter(str(path)) as writer:
        for example in examples:
            writer.write(fastrec.encode_example(example))
    return path


@pytest.mark.parametrize("encoding", ["raw", "png"])
@pytest.mark.parametrize("color", ["rgb", "bgr"])
def test_records_show_in_true_colour(tmp_path, color, encoding):
    ds = dataset(tmp_path, {"a.png": png(flat(RED))}, color=color, encoding=encoding)
    for view in (ds, ds.to_tuple("label"), ds.map(str)):
        assert (first_picture(view.show()) == RED).all()


def test_a_sheet_is_saved_and_displays_itself(tmp_path):
    sheet = dataset(tmp_path, ["cat/a.jpg"]).show(path=tmp_path / "sheet.png")
    for source in (tmp_path / "sheet.png", io.BytesIO(sheet._repr_png_())):
        assert np.array_equal(Image.open(source, formats=["PNG"]), sheet)


def test_records_are_taken_from_the_whole_dataset(tmp_path):
    ds = dataset(tmp_path, {f"{n}.png": png(flat((n, 0, 0))) for n in range(9)})
    row = np.asarray(ds.show(3))[CORNER + 5, CORNER + 5 :: SIDE + CORNER, 0]
    assert row[:3].tolist() == [0, 3, 6]


@pytest.mark.parametrize("value", [3, 255])
def test_a_mask_is_overlaid_where_it_is_set(tmp_path, value):
    mask = np.zeros((56, 56))
    mask[10:20, 30:50] = value
    ds = dataset(tmp_path, {"a.png": png(flat(GRAY)), "a_m.png": png(mask)}, masks="{stem}_m.png")
    assert changed_area(ds.show()) == [120, 40, 199, 79]


def test_a_foreign_box_is_drawn_where_it_is(tf, tmp_path):
    corners = {"xmin": 0.25, "ymin": 0.5, "xmax": 0.75, "ymax": 0.625}
    example = {f"image/object/bbox/{key}": value for key, value in corners.items()}
    path = foreign(tf, tmp_path / "a.tfrecord", {"image/encoded": png(flat(GRAY)), **example})
    assert changed_area(fastrec.Dataset(path).show()) == [56, 112, 168, 140]


@pytest.mark.posix
def test_the_caption_shows_the_class(tmp_path):
    sheets = [
        np.asarray(dataset(tmp_path / name, [f"{name}/a.jpg"]).show())
        for name in ("cat", "d\x1bg\n")
    ]
    rows = np.flatnonzero((sheets[0] != sheets[1]).any(axis=(1, 2)))
    assert CORNER + SIDE <= rows.min() < rows.max() < CORNER + SIDE + 20


@pytest.mark.parametrize(
    ("example", "features"),
    [
        ({"photo": png(flat(RED))}, None),
        ({"img_raw": flat(RED).tobytes(), "label": 1}, None),
        ({"x": flat(RED).tobytes()}, {"picture": Raw("uint8", (56, 56, 3), key="x")}),
    ],
)
def test_images_in_no_known_layout_are_found(tf, tmp_path, example, features):
    ds = fastrec.Dataset(foreign(tf, tmp_path / "a.tfrecord", example), features)
    assert (first_picture(ds.show()) == RED).all()


def test_records_without_an_image_get_a_message(tf, tmp_path):
    ds = fastrec.Dataset(foreign(tf, tmp_path / "a.tfrecord", {"mass": 1.5}))
    with pytest.raises(fastrec.Error, match=r"no image .* mass"):
        ds.show()


def test_without_pillow_the_message_says_what_to_install(tmp_path, monkeypatch):
    ds = dataset(tmp_path, ["a.jpg"])
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(ImportError, match="pip install pillow"):
        ds.show()


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_the_command_writes_the_same_sheet(cli, tmp_path, scheme):
    ds = dataset(tmp_path, ["cat/a.jpg", "cat/b.jpg", "dog/c.jpg"])
    result = cli("show", tmp_path / "out", "-n", 2, "-o", f"{scheme}{tmp_path}/s.png")
    assert (result.returncode, result.stdout) == (0, f"{scheme}{tmp_path}/s.png\n")
    assert np.array_equal(Image.open(tmp_path / "s.png"), ds.show(2))
