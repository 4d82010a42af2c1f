import os

import pytest

import fastrec
from support.inputs import make_folder, mask

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

# With "_gt" added these sort in another order, so pairing by position would mix them up.
STEMS = {"img1": 1, "img10": 2, "img2": 3, "scan.2021.v2": 4}
TRUTH = {f"{stem}.jpg": value for stem, value in STEMS.items()}

#: The masks argument and where each mask lies, both starting from the folder above src.
PLACES = [
    ("{stem}_gt.png", "src/{}_gt.png"),
    ("{stem}.png", "src/{}.png"),
    ("gt_{stem}.png", "src/gt_{}.PNG"),
    ("masks/{stem}.png", "src/masks/{}.png"),
    ("../masks/{stem}_m.png", "masks/{}_m.png"),
    ("ROOT/masks/{stem}_m.png", "masks/{}_m.png"),
    ("ROOT/src/masks/{stem}_m.png", "src/masks/{}_m.png"),
    ("ROOT/src/{stem}_m.png", "src/{}_m.png"),
    ("ROOT/masks", "masks/{}.png"),
    ("ROOT/masks", "masks/{}.jpg.png"),
    ("ROOT/src/masks", "src/masks/{}.png"),
    ("ROOT", "{}.png"),
]


def make_pairs(root, place, stems=STEMS):
    make_folder(root / "src", TRUTH.keys())
    make_folder(root, {place.format(stem): mask(value) for stem, value in stems.items()})


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(("masks", "place"), PLACES)
def test_masks_pair_by_stem_and_are_never_images(
    convert, tmp_path, masks, place, is_stored, in_store
):
    root = tmp_path / "data"
    make_pairs(root, place)
    root = in_store(root) if is_stored else str(root)
    result = convert(f"{root}/src", masks=masks.replace("ROOT", root))
    assert result.masks == TRUTH
    assert (result.report.classes, result.report.ignored) == ([], [])


@pytest.mark.parametrize(("masks", "place"), PLACES)
def test_orphans_on_either_side_are_raised_or_skipped(convert, tmp_path, masks, place):
    root, stray = tmp_path / "data", os.path.basename(place.format("stray"))
    masks = masks.replace("ROOT", str(root))
    make_pairs(root, place, {**STEMS, "stray": 9})
    with pytest.raises(fastrec.ImageError, match=f"{stray}: there is no image"):
        convert(root / "src", masks=masks)
    make_folder(root, ["src/alone.jpg"])
    result = convert(root / "src", masks=masks, on_error="skip")
    assert (result.masks, set(result.skipped)) == (TRUTH, {stray, "alone.jpg"})
    assert "mask" in result.skipped["alone.jpg"]


def test_class_folders_may_repeat_a_stem(convert, src, tmp_path):
    make_folder(src, ["cat/1.jpg", "dog/1.jpg", "dog/2.jpg"])
    masks = make_folder(
        tmp_path / "m", {"cat/1.png": mask(1), "dog/1.png": mask(2), "2.png": mask(3)}
    )
    assert convert(src, masks=masks).masks == {"cat/1.jpg": 1, "dog/1.jpg": 2, "dog/2.jpg": 3}


@pytest.mark.parametrize(
    ("files", "masks", "message"),
    [
        (["src/a/1.jpg", "src/b/1.jpg", "m/1.png"], "m", "fits several images"),
        (["src/1.jpg", "m/1.png", "m/1.bmp"], "m", "1.bmp and the mask 1.png conflict"),
        (["src/1.jpg", "src/1.webp", "src/1_gt.png"], "{stem}_gt.png", "fits 1.webp too"),
        (["src/1.jpg", "src/1.png"], "src", "give a template"),
        (["src/1.png"], "{stem}.png", "every file fits"),
        (["src/1.jpg"], "{name}.png", "must hold {stem}"),
        (["src/1.jpg", "m/"], "m", "no masks in this folder"),
    ],
)
def test_an_ambiguous_pairing_is_refused(convert, tmp_path, monkeypatch, files, masks, message):
    monkeypatch.chdir(make_folder(tmp_path, files))
    with pytest.raises((fastrec.Error, ValueError), match=message):
        convert("src", masks=masks)


def test_a_mask_is_not_lent_to_an_image_of_another_case(convert, src):
    make_folder(src, {"a.jpg": None, "A.jpeg": None, "a.png": mask(1)})
    assert convert(src, masks="{stem}.png", on_error="skip").masks == {"a.jpg": 1}


def test_a_sequence_that_lists_the_masks_too_keeps_its_labels(convert, src, tmp_path):
    make_pairs(tmp_path, "src/{}_gt.png")
    paths = sorted(src.iterdir())
    result = convert(paths, masks="{stem}_gt.png", labels=[path.name for path in paths])
    assert result.masks == {(src / name).as_posix(): value for name, value in TRUTH.items()}
    assert result.names == {(src / name).as_posix(): name for name in TRUTH}


def test_a_sequence_may_be_one_split_of_the_masks(convert, src, tmp_path):
    make_pairs(tmp_path, "masks/{}.png")
    with pytest.warns(UserWarning, match="3 annotations left unused"):
        result = convert([src / "img2.jpg"], masks=tmp_path / "masks")
    assert list(result.masks.values()) == [3]


@pytest.mark.parametrize("folder", ["fine", "src/fine", "src"])
def test_a_function_names_each_mask(convert, tmp_path, monkeypatch, folder):
    def mask_of(path):
        (stem, _) = path.split(".jpg")  # This fails on a mask, which must not matter.
        return f"{folder}/{stem}_ids.png"

    masks = {f"{folder}/{stem}_ids.png": mask(value) for stem, value in STEMS.items()}
    monkeypatch.chdir(make_folder(tmp_path, masks))
    result = convert(make_folder("src", TRUTH.keys()), masks=mask_of)
    assert (result.masks, result.report.classes) == (TRUTH, [])


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "gives no path"),
        ("src/a.jpg", "own path"),
        ("ghost.png", "ghost.png: .*no such file"),
    ],
)
def test_a_function_that_finds_no_mask_is_reported(tmp_path, monkeypatch, result, message):
    monkeypatch.chdir(make_folder(tmp_path, ["src/a.jpg"]))
    with pytest.raises(fastrec.ImageError, match=message):
        fastrec.write_dir("src", "out", masks=lambda path: result)
