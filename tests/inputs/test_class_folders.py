"""Which folders are classes, and which only look like it."""

import zipfile

import pytest

import fastrec
from support.archives import make_tar
from support.inputs import make_folder, mask, picture

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.* in more than one split")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names_in(dst):
    return {sample["path"]: sample["class_name"] for sample in fastrec.Dataset(dst)}


@pytest.mark.parametrize("wrapper", ["pets", "pets/v1", "images"])
def test_a_wrapper_gives_the_classes_of_the_folder_itself(convert, wrapper):
    inner = ["cat/1.jpg", "cat/old/2.jpg", "bird/", "dog/1.jpg"]
    make_folder("in", {**{f"{wrapper}/{name}": None for name in inner}, "meta/notes.txt": "x"})
    wrapped, direct = convert("in"), convert(f"in/{wrapper}")
    assert wrapped.report.classes == direct.report.classes == ["bird", "cat", "dog"]
    assert wrapped.labels == direct.labels == [1, 1, 2]
    assert wrapped.paths == [f"{wrapper}/{path}" for path in direct.paths]


def test_a_dst_in_the_wrapper_is_no_class():
    make_folder("in", ["pets/cat/1.jpg", "pets/dog/1.jpg"])
    for dst in ("in/pets/a", "in/pets/b", "in/pets/b"):
        assert fastrec.write_dir("in", dst, if_exists="overwrite").classes == ["cat", "dog"]


def test_a_known_name_is_a_class_whatever_it_holds():
    make_folder("new", ["cat/monday/1.jpg", "cat/tuesday/2.jpg"])
    fastrec.write_dir("new", "given", classes=["dog", "cat"])
    fastrec.write_dir(make_folder("old", ["cat/0.jpg", "dog/0.jpg"]), "appended")
    fastrec.write_dir("new", "appended", if_exists="append")
    fastrec.write_splits({"train": "new", "val": "old"}, "splits")
    for dst in ("given", "appended", "splits/train"):
        assert names_in(dst)["cat/monday/1.jpg"] == "cat"


def test_one_known_class_is_found_under_a_wrapper():
    make_folder("in", ["train/pets/cat/1.jpg", "train/pets/dog/2.jpg", "val/pets/dog/3.jpg"])
    assert fastrec.write_splits("in", "out")["val"].classes == ["cat", "dog"]
    assert names_in("out/val") == {"pets/dog/3.jpg": "dog"}


def test_an_empty_folder_beside_a_wrapper_leaves_the_classes_in_doubt():
    make_folder("in", ["cat/monday/1.jpg", "cat/tuesday/2.jpg", "dog/"])
    with pytest.raises(fastrec.Error, match=r"could be 'cat', 'dog'.*or 'monday'.*classes"):
        fastrec.write_dir("in", "out")


@pytest.mark.parametrize("wrapper", ["", "pets/"])
@pytest.mark.parametrize("splits", [["train", "val"], ["Test", "train2017"], ["train"]])
def test_splits_are_classes_or_merged_only_on_purpose(wrapper, splits):
    make_folder("in", [f"{wrapper}{split}/{name}/1.jpg" for split in splits for name in "ab"])
    with pytest.raises(fastrec.Error, match=r"look like splits.*write_splits"):
        fastrec.write_dir("in", "out")
    assert fastrec.write_dir("in", "out", classes=splits).classes == splits
    assert fastrec.write_dir("in", "merged", labels=None).count == 2 * len(splits)


def test_splits_are_not_merged_beside_boxes_or_in_a_shard():
    stems = ["images/train/1", "images/val/2"]
    make_folder(
        "in", {f"{s}.{e}": c for s in stems for e, c in [("jpg", None), ("txt", "0 .5 .5 1 1")]}
    )
    make_tar(
        "a.tar", {f"{s[7:]}.{e}": c for s in stems for e, c in [("jpg", picture()), ("txt", b"x")]}
    )
    for src, boxes in (("in", "in"), ("a.tar", None)):
        with pytest.raises(fastrec.Error, match="look like splits"):
            fastrec.write_dir(src, "out", boxes=boxes)


@pytest.mark.parametrize(
    "files",
    [
        {"JPEGImages/1.jpg": None, "Annotations/1.mat": "unknown"},
        {"set/JPEGImages/1.jpg": None, "set/SegmentationObject/1.png": mask(1)},
        {"images/1.jpg": None, "masks/1.png": mask(1)},
    ],
)
def test_annotations_beside_their_images_are_no_class(files):
    with pytest.raises(fastrec.Error, match=r"as src, and the annotations as masks or boxes"):
        fastrec.write_dir(make_folder("in", files), "out")


def test_masks_in_a_shard_are_not_taken_for_photographs():
    make_tar("a.tar", {"0.jpg": picture(), "0.png": mask(3), "0.cls": b"1"})
    with pytest.raises(fastrec.Error, match=r"share a key.*masks"):
        fastrec.write_dir("a.tar", "out")
    assert fastrec.write_dir("a.tar", "out", masks="{stem}.png").count == 1
    sample = fastrec.Dataset("out")[0]
    assert (sample["label"], sample["mask"].max()) == (1, 3)


def test_a_split_with_none_of_the_classes_shifts_no_id():
    make_folder("in", ["train/cat/1.jpg", "train/dog/2.jpg", "test/all/3.jpg"])
    with pytest.raises(fastrec.Error, match=r"'test' has none of the classes.*labels="):
        fastrec.write_splits("in", "out")
    assert fastrec.write_splits("in", "out", labels={"test": None})["test"].classes == [
        "cat",
        "dog",
    ]
    everything = ["cat", "dog", "all"]
    assert fastrec.write_splits("in", "open", classes=everything)["test"].classes == everything


def test_a_zips_names_in_an_unknown_code_page_are_refused_only_where_they_matter():
    class Member(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode("cp1251"), self.flag_bits & ~0x800

    for name, members in {
        "classes.zip": ["кот/1.jpg", "пёс/1.jpg"],
        "files.zip": ["a/кот.jpg"],
    }.items():
        with zipfile.ZipFile(name, "w") as archive:
            for member in members:
                archive.writestr(Member(member), picture())
    make_folder(".", {"a.csv": "кот.jpg,7\n".encode("utf-8-sig")})
    for src, options in [("classes.zip", {}), ("files.zip", {"labels": "a.csv"})]:
        with pytest.raises(fastrec.Error, match=rf"{src}: names such as .* text_encoding"):
            fastrec.write_dir(src, "out", on_error="skip", **options)
        assert fastrec.write_dir(src, src[:-4], text_encoding="cp1251", **options).count
    assert list(fastrec.Dataset("classes").classes) == ["кот", "пёс"]
    assert fastrec.write_dir("files.zip", "out").classes == ["a"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["cat/may/1.jpg", "dog/may/1.jpg"], ["bird/may/1.jpg", "bird/june/1.jpg"]),
        (["pets/cat/1.jpg", "pets/dog/1.jpg"], ["pets/bird/1.jpg"]),
    ],
)
def test_an_append_finds_a_new_class_as_deep_as_the_old_ones(old, new):
    fastrec.write_dir(make_folder("old", old), "out")
    report = fastrec.write_dir(make_folder("new", new), "out", if_exists="append")
    assert report.classes == ["cat", "dog", "bird"]
    with pytest.raises(fastrec.Error, match=r"which folder .* is its class.*classes"):
        fastrec.write_dir(make_folder("deep", ["a/b/c/1.jpg"]), "out", if_exists="append")


@pytest.mark.parametrize("names", [("cars_train", "cars_test"), ("trainA", "testA", "trainB")])
def test_a_splits_word_may_be_part_of_a_name(names):
    with pytest.raises(fastrec.Error, match="look like splits"):
        fastrec.write_dir(make_folder("in", [f"{name}/1.jpg" for name in names]), "out")
    assert fastrec.write_dir(make_folder("ok", ["toy_train/1.jpg", "test_tube/1.jpg"]), "out").count


@pytest.mark.parametrize(("argument", "path"), [("masks", "masks/val"), ("boxes", "val/labels")])
def test_the_path_of_the_annotations_may_show_another_split(argument, path):
    file = {"1.png": mask(1)} if argument == "masks" else {"1.txt": "0 .5 .5 1 1"}
    make_folder(f"in/{path}", file), make_folder("in/images", ["train/1.jpg", "valid/1.jpg"])
    with pytest.raises(fastrec.Error, match="another split"):
        fastrec.write_dir("in/images/train", "out", **{argument: f"in/{path}"})
    assert fastrec.write_dir("in/images/valid", "out", **{argument: f"in/{path}"}).count == 1


def test_a_missing_shard_is_noticed():
    for name in ("train-000", "train-002"):
        make_tar(
            make_folder("in", ["./"]) / f"{name}.tar",
            {f"{name}.jpg": picture(), f"{name}.cls": b"1"},
        )
    for write in (fastrec.write_dir, fastrec.write_splits):
        with pytest.raises(fastrec.ImageError, match=r"train-001\.tar: it is missing"):
            write("in", "out")
    assert fastrec.write_dir("in/*.tar", "out").count == 2
