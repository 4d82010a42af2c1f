"""Class ids survive every kind of mask file, and every mapping."""

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.image_files import opencv, tiff
from support.pixels import encoded, photo, save

PHOTO = encoded(photo(), "JPEG")
REGIONS = np.add.outer(np.arange(50) // 17, np.arange(75) // 40)


def mask_of(ids, dtype=np.uint8):
    return np.array(ids, dtype)[REGIONS]


def painted(ids, size=256):
    """A palette image whose colours say nothing of their indices."""
    image = Image.fromarray(mask_of(ids))
    image.putpalette(
        (np.outer(np.arange(size) + 3, [67, 151, 29]) % 256).astype(np.uint8).tobytes()
    )
    return image


def write(folder, masks, **options):
    save(folder / "images", {f"{index}.jpg": PHOTO for index in range(len(masks))})
    save(folder / "masks", {f"{index}.png": mask for index, mask in enumerate(masks)})
    options = {"masks": folder / "masks", "shuffle": False} | options
    fastrec.write_dir(folder / "images", folder / "out", **options)
    return fastrec.Dataset(folder / "out")


IDS, SMALL, WIDE = [0, 7, 20, 255], [0, 1, 7, 15], [0, 3, 300, 65535]
COLOURS = [(0, 0, 0), (128, 0, 0), (0, 128, 0), (224, 224, 192)]
MASKS = {
    "gray": (encoded(mask_of(IDS)), IDS),
    "palette": (encoded(painted(IDS)), IDS),
    "palette_with_transparency": (encoded(painted(IDS), transparency=0), IDS),
    "four_bit": (encoded(painted(SMALL, 16), bits=4), SMALL),
    "one_bit": (encoded(mask_of([0, 1, 1, 0], bool)), [0, 1, 1, 0]),
    "sixteen_bit": (encoded(mask_of(WIDE, np.uint16)), WIDE),
    "equal_channels": (encoded(np.dstack([mask_of(IDS)] * 3)), IDS),
    "equal_channels_16_bit": (opencv(".png", np.dstack([mask_of(WIDE, np.uint16)] * 3)), WIDE),
    "with_alpha": (encoded(Image.fromarray(mask_of(IDS)).convert("RGBA")), IDS),
    "gif": (encoded(painted(IDS), "GIF", optimize=False), IDS),
    "bmp": (encoded(painted(IDS), "BMP"), IDS),
    "bmp_one_bit": (encoded(mask_of([0, 1, 1, 0], bool), "BMP"), [0, 1, 1, 0]),
    "webp": (encoded(mask_of(IDS), "WEBP", lossless=True), IDS),
    "tiff_palette": (encoded(painted(IDS), "TIFF"), IDS),
    "tiff_32_bit": (tiff(mask_of(WIDE, np.int32)), WIDE),
    "tiff_float": (tiff(mask_of(WIDE, np.float32)), WIDE),
}


@pytest.mark.parametrize("name", MASKS)
def test_ids_survive_and_resize_as_in_pillow(tmp_path, name):
    file, ids = MASKS[name]
    mask = write(tmp_path, [file], size=(25, 31))[0]["mask"]
    expected = Image.fromarray(mask_of(ids, np.int32)).resize((31, 25), Image.NEAREST)
    assert np.array_equal(mask, expected)
    assert mask.dtype == (np.uint16 if ids == WIDE else np.uint8)


@pytest.mark.parametrize(
    ("file", "mapping", "ids"),
    [
        (encoded(mask_of(IDS)), {255: 1}, [0, 7, 20, 1]),
        (encoded(mask_of(IDS)), {0: 7, 7: 0, 20: 999}, [7, 0, 999, 255]),
        (encoded(painted(IDS)), {20: 2}, [0, 7, 2, 255]),
        (encoded(mask_of(WIDE, np.uint16)), {65535: 1}, [0, 3, 300, 1]),
        (encoded(np.dstack([mask_of(IDS)] * 3)), {255: 1}, [0, 7, 20, 1]),
        (encoded(mask_of(COLOURS)), dict(zip(COLOURS, SMALL, strict=True)), SMALL),
        (
            encoded(Image.fromarray(mask_of(COLOURS)).quantize()),
            dict(zip(COLOURS, IDS, strict=True)),
            IDS,
        ),
        (encoded(mask_of([0, 255, 0, 0])), {(0, 0, 0): 4, (255, 255, 255): 5}, [4, 5, 4, 4]),
        (
            encoded(mask_of([0, 255, 0, 0]), "JPEG", quality=90),
            {value: int(value > 127) for value in range(256)},
            [0, 1, 0, 0],
        ),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value)[:30],
)
def test_values_and_colours_are_mapped(tmp_path, file, mapping, ids):
    assert np.array_equal(
        write(tmp_path, [file], mask_values=mapping)[0]["mask"], mask_of(ids, int)
    )


@pytest.mark.parametrize(
    ("file", "mapping", "cause"),
    [
        (encoded(mask_of(COLOURS)), None, r"colour \(128, 0, 0\) at x=40, y=0.*mask_values"),
        (encoded(mask_of(COLOURS)), dict.fromkeys(COLOURS[1:], 1), r"colour \(0, 0, 0\)"),
        (encoded(painted(IDS)), {(1, 2, 3): 1}, r"colour \(201, 197, 87\)"),
        (encoded(mask_of(IDS), "JPEG"), None, "JPEG"),
        (encoded(mask_of([0, 255, 0, 0]), "JPEG"), {0: 0, 255: 1}, r"value \d+"),
        (encoded(np.dstack([mask_of([9] * 4), mask_of(IDS)])), None, "alpha"),
        (tiff(mask_of([0, 1, 2, -1], np.int16)), None, "-1"),
        (tiff(mask_of([0, 1, 0.5, 1], np.float32)), None, "0.5"),
        (encoded(mask_of(IDS)[::2]), None, "25x75.*50x75"),
        (encoded(mask_of(IDS).T), None, "75x50.*50x75"),
        (encoded(mask_of(IDS))[:-40], None, "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_doubtful_mask_is_an_error_that_names_it(tmp_path, file, mapping, cause):
    with pytest.raises(fastrec.ImageError, match=cause) as raised:
        write(tmp_path, [file], mask_values=mapping)
    assert "0.png" in str(raised.value)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("other", "fill"), [(255, 0), (7, 255)])
def test_padding_is_never_the_object_of_binary_masks(tmp_path, other, fill):
    masks = [encoded(np.eye(50, 75, dtype=np.uint8) * value) for value in (255, other, 255)]
    assert write(tmp_path, masks[:2], size=75, fit="pad")[:]["mask"][:, 0, 0].tolist() == [fill] * 2
    assert write(tmp_path, masks, size=75, fit="pad", if_exists="append")[2]["mask"][0, 0] == fill
    sources = {"train": [tmp_path / "images/0.jpg"], "val": [tmp_path / "images/1.jpg"]}
    with pytest.warns(UserWarning, match="more than one split|left unused"):
        fastrec.write_splits(
            sources, tmp_path / "splits", masks=tmp_path / "masks", size=75, fit="pad"
        )
    assert fastrec.Dataset(tmp_path / "splits/train")[0]["mask"][0, 0] == fill


@pytest.mark.parametrize(("first", "stored", "then"), [(255, 0, 7), (255, 255, 255)])
def test_an_append_is_not_padded_with_a_fill_that_does_not_suit_it(tmp_path, first, stored, then):
    masks = [encoded(np.eye(50, 75, dtype=np.uint8) * value) for value in (first, then)]
    options = {"size": 75, "fit": "pad", "if_exists": "append"}
    write(tmp_path, masks[:1], mask_fill=stored, **options)
    with pytest.raises(ValueError, match=f"give mask_fill={stored} "):
        write(tmp_path, masks, **options)
    assert write(tmp_path, masks, mask_fill=stored, **options)[1]["mask"][0, 0] == stored


@pytest.mark.parametrize("fill", [0, 255, 1000])
def test_padding_takes_the_fill(tmp_path, fill):
    mask = write(tmp_path, [encoded(mask_of(SMALL))], size=75, fit="pad", mask_fill=fill)[0]["mask"]
    expected = np.pad(mask_of(SMALL, int), ((12, 13), (0, 0)), constant_values=fill)
    assert np.array_equal(mask, expected)


def test_masks_that_are_mapped_to_other_ids_are_padded_with_255(tmp_path):
    binary = encoded(mask_of([0, 255, 0, 0]))
    mask = write(tmp_path, [binary], mask_values={255: 1}, size=40, fit="pad")[0]["mask"]
    assert (np.unique(mask).tolist(), mask[0, 0]) == ([0, 1, 255], 255)


def test_real_palette_masks_keep_their_indices(data, tmp_path):
    masks = data / "voc" / "SegmentationClass"
    fastrec.write_dir(data / "voc" / "JPEGImages", tmp_path / "out", masks=masks)
    samples = list(fastrec.Dataset(tmp_path / "out"))
    assert len(samples) == 3
    for sample in samples:
        assert np.array_equal(
            sample["mask"], Image.open(masks / sample["path"].replace("jpg", "png"))
        )
