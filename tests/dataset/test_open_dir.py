"""A dataset over images where they lie gives what converting and opening them gives."""

import inspect
import json
import pickle
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import fastrec
from fastrec import samplers
from fastrec import transforms as T
from support.archives import files_of, make_tar, make_zip
from support.image_files import all_files
from support.pixels import encoded, exif, photo, save, voc_xml
from support.tables import as_lists
from support.writing import Inline, in_store, snapshot  # noqa: F401

COUNT = 16


def name_of(number):
    return f"{'ab'[number % 2]}/{number:02}"


def make_scenes(folder, drawn_on):
    """Photographs in every orientation, with masks and boxes. One box is empty, one is clipped."""
    files, rng = {}, np.random.default_rng(0)
    coco = {"images": [], "annotations": [], "categories": [{"id": 5, "name": "thing"}]}
    for number in range(COUNT):
        name, orientation = name_of(number), number % 8 + 1
        extension = "jpg" if number < 12 else "png"
        width, height = 60 + number, 40
        kind = {"jpg": "JPEG", "png": "PNG"}[extension]
        file = encoded(photo(width, height), kind, exif=exif(orientation))
        if drawn_on == "upright" and orientation > 4:
            width, height = height, width
        boxes = [[3.25, 5, 20.1, 11], [9, 9, 0, 4], [30, 30, width - 29, 7]][: number % 4]
        files[f"images/{name}.{extension}"] = file
        files[f"masks/{name}.png"] = encoded(rng.integers(0, 5, (height, width), np.uint8))
        files[f"voc/{name}.xml"] = voc_xml([("cat", 2, 3, 20, 30)], (width, height))
        image = {"id": number, "file_name": f"{name}.{extension}", "width": width, "height": height}
        coco["images"].append(image)
        coco["annotations"] += [
            {"image_id": number, "category_id": 5, "bbox": box, "iscrowd": at // 2}
            for at, box in enumerate(boxes)
        ]
    return save(folder, files | {"coco.json": json.dumps(coco)})


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return make_scenes(tmp_path_factory.mktemp("scenes"), "upright")


def annotated(root):
    def scores(path):
        return [0.5, 1.5, 2.5][: int(Path(path).stem) % 4]

    extra = {"weight": len, "note": str.upper, "objects/score": scores}
    return {"masks": f"{root}/masks", "boxes": f"{root}/coco.json", "extra": extra}


def stored(src, dst, encoding="png", **options):
    with warnings.catch_warnings(action="ignore"):  # The report has notes on the bad boxes.
        fastrec.write_dir(src, dst, shuffle=False, encoding=encoding, **options)
    return fastrec.Dataset(dst)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(ours, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_same_dataset(ours, theirs):
    assert (ours.classes, ours.box_classes) == (theirs.classes, theirs.box_classes)
    assert_same(list(ours), list(theirs))
    assert_same(ours[[3, 0]], theirs[[3, 0]])


@pytest.mark.parametrize("form", ["folder", "zip", "tar", "bucket"])
def test_samples_are_those_of_records_from_any_place(tmp_path, scenes, form, request):
    root = shutil.copytree(scenes, tmp_path / "scenes")
    if form == "bucket":
        root = request.getfixturevalue("in_store")(root)
    elif form != "folder":
        root = {"zip": make_zip, "tar": make_tar}[form](tmp_path / f"a.{form}", files_of(scenes))
    ours = fastrec.open_dir(f"{root}/images", **annotated(root))
    theirs = stored(scenes / "images", tmp_path / "records", **annotated(scenes))
    assert list(ours[9]) == [
        *("image", "label", "path", "class_name", "mask", "boxes", "box_labels", "box_crowd"),
        *("image_id", "note", "objects/score", "weight"),
    ]
    assert ours[9]["objects/score"].tolist() == [0.5, 2.5]
    assert_same_dataset(ours, theirs)
    if form != "bucket":  # A store in memory does not outlive its process.
        assert_same_dataset(pickle.loads(pickle.dumps(ours)), theirs)


@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
@pytest.mark.parametrize(
    "options",
    [{}, {"orient": False, "color": "bgr"}, {"color": "gray", "mask_values": {1: 300, 2: 0}}],
    ids=str,
)
def test_options_apply_as_they_do_to_records(tmp_path, drawn_on, options):
    root = make_scenes(tmp_path / "scenes", drawn_on)
    options = options | annotated(root)
    theirs = stored(root / "images", tmp_path / "records", **options)
    assert_same_dataset(fastrec.open_dir(root / "images", **options), theirs)


def test_photographs_are_upright_as_pillow_shows_them(scenes):
    for sample in fastrec.open_dir(scenes / "images"):
        expected = ImageOps.exif_transpose(Image.open(scenes / "images" / sample["path"]))
        assert np.abs(sample["image"] - np.asarray(expected, int)).max() <= 3


@pytest.mark.parametrize("options", [{"background": (9, 0, 200)}, {"value_range": (20, 200)}])
def test_every_format_is_read_as_a_conversion_reads_it(tmp_path, options):
    folder = save(tmp_path / "src", {name: file[0] for name, file in all_files().items()})
    theirs = stored(folder, tmp_path / "records", **options)
    assert_same_dataset(fastrec.open_dir(folder, **options), theirs)


def test_label_files_and_masks_of_two_depths(tmp_path):
    masks = {"m/0.png": np.full((4, 4), 7, np.uint8), "m/1.png": np.full((4, 4), 700, np.uint16)}
    files = {f"i/{n}.png": encoded(photo(4, 4)) for n in range(4)}
    files |= {f"m/{n}.png": encoded(masks[f"m/{n % 2}.png"]) for n in range(4)}
    save(tmp_path, files | {"l.csv": "file,labels\n0.png,x y\n1.png,y\n2.png,z\n3.png,x"})
    labels = fastrec.LabelFile(tmp_path / "l.csv", multi_label=True)
    options = {"labels": labels, "masks": tmp_path / "m"}
    ours = fastrec.open_dir(tmp_path / "i", **options)
    assert_same_dataset(ours, stored(tmp_path / "i", tmp_path / "records", **options))
    assert ours.column("labels").tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_it_takes_write_dirs_keywords_with_their_defaults():
    ours, theirs = (
        inspect.signature(it).parameters for it in (fastrec.open_dir, fastrec.write_dir)
    )
    shared = ours.keys() - {"src", "cache", "cache_limit"}
    assert all(ours[name] == theirs[name] for name in shared)


def test_views_columns_and_find(tmp_path, scenes):
    options = annotated(scenes)
    pair = (
        fastrec.open_dir(scenes / "images", **options),
        stored(scenes / "images", tmp_path / "records", **options),
    )

    def ask(ds):
        train, held_out = ds.split(0.75, 0.25, stratify=True)
        names = ("path", "label", "class_name", "weight", "note", "source_height", "source_width")
        return [
            *(as_lists(view.columns(*names)) for view in (ds, held_out)),
            *(ds.find(path="b/03.jpg"), train.find(class_name="a", weight=8), train.labels),
            ds.sample(4, seed=1, balanced=True),
            ds.with_index().to_tuple("index", "box_crowd", "mask")[2:4],
            fastrec.concat([held_out, train]).map(lambda sample: sample["path"])[:],
            ds.subset([])[:],
        ]

    assert_same(*map(ask, pair))
    assert list(pair[0].columns()) == ["path", "label", "note", "weight"]
    assert repr(pair[0]).startswith("<fastrec.Dataset of 16 images, 2 classes; id ")
    with pytest.raises(fastrec.Error, match=r"00\.jpg.*boxes. is not one number or text"):
        pair[0].columns("boxes")
    with pytest.raises(KeyError, match="no feature 'age'"):
        pair[0].columns("age")
    assert pair[0].show(4).width > 0


EXACT = [
    [T.RandomResizedCrop(24, exact=True), T.RandomHorizontalFlip(), T.Normalize(0.5, 0.2)],
    [T.RandomIoUCrop(), T.RandomRotation(20), T.RandomCrop(24, pad_if_needed=True)],
    [T.RandomVerticalFlip(), T.Views([T.RandomCrop(20)], [T.Pad(3), T.CenterCrop(30)])],
]


@pytest.mark.parametrize("recipe", EXACT, ids=["resized", "detection", "views"])
def test_loader_gives_the_batches_of_records(tmp_path, scenes, recipe):
    options = annotated(scenes)
    theirs = stored(scenes / "images", tmp_path / "records", **options)
    ours = fastrec.open_dir(scenes / "images", **options)

    def batches(ds):
        return list(fastrec.Loader(ds, 5, sampler=samplers.Balanced(ds, seed=1), transform=recipe))

    for one, other in zip(batches(ours), batches(theirs), strict=True):
        images = [batch.pop("image") for batch in (one, other)]
        assert_same(one, other)
        # A JPEG is resized before it is turned, and before its colours are converted.
        for view, expected in zip(*images, strict=True):
            assert np.abs(view.astype(float) - expected).mean() < (
                0.03 if recipe is EXACT[0] else 1e-9
            )


def test_a_state_resumes_over_a_copy_but_not_over_other_images(tmp_path, scenes):
    def loader(root, **options):
        ds = fastrec.open_dir(root / "images", **options)
        return fastrec.Loader(ds, 3, shuffle=True, seed=5, transform=T.RandomCrop(20))

    first = loader(scenes)
    batches = iter(first)
    next(batches)
    state, rest = first.state_dict(), list(batches)
    copy = shutil.copytree(scenes, tmp_path / "copy", copy_function=shutil.copy)
    resumed = loader(copy)
    resumed.load_state_dict(state)
    assert_same(list(resumed), rest)
    (copy / "images/a/00.jpg").write_bytes(encoded(photo(), "JPEG"))
    for other in (loader(copy), loader(scenes, labels="index"), loader(scenes, color="gray")):
        with pytest.raises(ValueError, match="dataset"):
            other.load_state_dict(state)


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("images/a/04.jpg", None, "cannot be read"),
        ("images/a/04.jpg", b"", "the file is empty"),
        ("images/a/04.jpg", encoded(photo(64, 40), "JPEG", exif=exif(5))[:-300], "truncated"),
        ("masks/a/04.png", None, "cannot be read"),
        ("masks/a/04.png", encoded(np.zeros((3, 3), np.uint8)), "the mask is 3x3 but"),
        ("masks/a/04.png", encoded(photo(40, 64)), "has no class id"),
    ],
    ids=["vanished", "empty", "cut", "mask vanished", "mask small", "mask coloured"],
)
def test_a_bad_file_fails_at_its_batch_unless_it_is_skipped(
    tmp_path, scenes, file, content, reason
):
    root = shutil.copytree(scenes, tmp_path / "scenes")
    ds = fastrec.open_dir(root / "images", masks=root / "masks", drawn_on="upright")
    (root / file).unlink() if content is None else (root / file).write_bytes(content)
    resize = T.Resize((8, 8))
    batches = iter(fastrec.Loader(ds, 2, transform=resize))
    assert next(batches)["path"] == ["a/00.jpg", "a/02.jpg"]
    with pytest.raises(fastrec.ImageError, match=reason) as raised:
        next(batches)
    assert Path(raised.value.path) == root / file
    with pytest.warns(match="04"):
        kept = [it["path"] for it in fastrec.Loader(ds, 4, transform=resize, on_error="skip")]
    assert [path for paths in kept for path in paths] == [
        path for path in ds.column("path") if path != "a/04.jpg"
    ]


def test_listing_problems_raise_or_are_listed(tmp_path, scenes):
    root = shutil.copytree(scenes, tmp_path / "scenes")
    (root / "voc/a/04.xml").unlink()
    with pytest.raises(fastrec.ImageError, match=r"04\.jpg: it has no annotation"):
        fastrec.open_dir(root / "images", boxes=root / "voc")
    with pytest.warns(match=r"skipped 1 file, listed in \.problems: .*04\.jpg: it has no"):
        ds = fastrec.open_dir(root / "images", boxes=root / "voc", on_error="skip")
    assert (len(ds), [Path(it.path).name for it in ds.problems]) == (COUNT - 1, ["04.jpg"])


def test_a_half_turn_that_no_other_image_settles_names_drawn_on(tmp_path):
    files = {"i/0.jpg": encoded(photo(), "JPEG", exif=exif(3)), "m/0.png": encoded(photo()[..., 0])}
    ds = fastrec.open_dir(save(tmp_path, files) / "i", masks=tmp_path / "m")
    with pytest.raises(fastrec.ImageError, match="drawn_on"):
        ds[0]


def test_a_pickle_needs_neither_the_functions_nor_the_working_directory(scenes, monkeypatch):
    monkeypatch.chdir(scenes)
    ds = fastrec.open_dir("images", labels=lambda path: path[0], masks="masks").subset([5, 1])
    expected, pickled = list(ds), pickle.dumps(ds)
    monkeypatch.chdir(scenes.parent)
    copy = pickle.loads(pickled)
    assert_same(list(copy), expected)
    assert repr(copy) == repr(ds)


@pytest.mark.filterwarnings("ignore:.*on images that were written")
@pytest.mark.parametrize(
    ("opened", "written"),
    [
        ({}, {"size": 20, "fit": "crop", "layout": "detection"}),
        (
            {"orient": False, "color": "gray", "mask_values": {1: 9}, "drawn_on": "upright"},
            {"executor": Inline()},
        ),
    ],
    ids=["detection", "options"],
)
def test_converting_it_gives_the_records_of_its_source(tmp_path, scenes, opened, written):
    opened = opened | annotated(scenes)
    fastrec.write_dir(scenes / "images", tmp_path / "direct", **opened, **written)
    fastrec.write_dir(fastrec.open_dir(scenes / "images", **opened), tmp_path / "opened", **written)
    assert snapshot(tmp_path / "opened") == snapshot(tmp_path / "direct")


def test_converting_a_view_or_a_mapped_view(tmp_path, scenes):
    ds = fastrec.open_dir(scenes / "images", masks=scenes / "masks", mask_values={1: 9})
    view = ds.subset([9, 2, 12, 7])
    assert_same_dataset(stored(view, tmp_path / "view"), view)
    assert_same_dataset(stored(view.map(dict), tmp_path / "mapped"), view)
    with pytest.raises(ValueError, match="src was opened with mask_values"):
        fastrec.write_dir(ds, tmp_path / "twice", mask_values={9: 1})


def test_what_cannot_be_read_in_place_points_to_write_dir(tmp_path, scenes):
    packed = make_tar(tmp_path / "a.tar.gz", files_of(scenes / "images"), "w:gz")
    with pytest.raises(ValueError, match=r"only be read in order.*write_dir"):
        fastrec.open_dir(packed)
    ds = fastrec.open_dir(scenes / "images")
    for src in (ds, np.zeros((2, 8, 8, 3), np.uint8), [encoded(photo())], 3):
        with pytest.raises(TypeError, match=r"open_dir takes a folder.*write_dir"):
            fastrec.open_dir(src)
    for call in (
        lambda: ds.files,
        lambda: ds.compression,
        lambda: ds.save(tmp_path / "saved"),
        lambda: ds.export(tmp_path / "exported"),
        lambda: fastrec.concat([ds, fastrec.open_dir(scenes / "images")]),
    ):
        with pytest.raises(ValueError, match="write_dir"):
            call()
    assert [path.name for path in tmp_path.iterdir()] == ["a.tar.gz"]


def test_tensorflow_reads_it_through_a_loader_only(scenes, tf):
    ds = fastrec.open_dir(scenes / "images").to_tuple("image", "label")
    images, labels = next(iter(ds.to_tensorflow(4, transform=T.CenterCrop(8))))
    assert (images.shape, labels.numpy().tolist()) == ((4, 8, 8, 3), [0] * 4)
    with pytest.raises(ValueError, match="write_dir"):
        ds.to_tensorflow(4, native=True)
