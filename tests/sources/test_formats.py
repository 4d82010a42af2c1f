"""Datasets in the formats that they are published in, converted with no further argument."""

import json
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest

import fastrec
from fastrec._cli import main
from support.archives import files_of, make_tar, make_zip, noise
from support.formats import BOX, DOWNLOADS, coco, samples_of, xml
from support.inputs import make_folder, mask, picture


def convert(files, **options):
    report = fastrec.write_dir(make_folder("in", files), "out", **options)
    return samples_of("out"), report


def inside(src, names):
    """The paths as a report spells them."""
    return sorted(os.path.join(src, *name.split("/")) for name in names)


@pytest.mark.parametrize("name", DOWNLOADS)
@pytest.mark.parametrize("pack", [None, make_zip, make_tar])
def test_every_file_is_stored_or_reported(name, pack):
    """Each format gets stray files at random places, in a folder and in archives of it."""
    files, expected, unused = DOWNLOADS[name]
    rng = np.random.default_rng(list(DOWNLOADS).index(name))
    folders = sorted({"", *(file[: file.rfind("/") + 1] for file in files)})
    strays = {f"{rng.choice(folders)}stray{n}.{end}": "?" for n, end in enumerate(["md", "json"])}
    src = make_folder("in", files | strays)
    src = pack("in.zip" if pack is make_zip else "in.tar", files_of(src)) if pack else "in"
    has_splits = None not in expected
    reports = (
        fastrec.write_splits(src, "out") if has_splits else {None: fastrec.write_dir(src, "out")}
    )
    assert {it: samples_of(f"out/{it or ''}") for it in reports} == expected
    ignored = [os.path.abspath(path) for it in reports.values() for path in it.ignored]
    assert sorted(ignored) == inside(os.path.abspath(src), [*strays, *unused])


@pytest.mark.parametrize("name", [name for name in DOWNLOADS if None not in DOWNLOADS[name][1]])
def test_splits_are_never_merged(name):
    with pytest.raises(fastrec.Error, match="write_splits"):
        convert(DOWNLOADS[name][0])


@pytest.mark.parametrize("name", [name for name in DOWNLOADS if None in DOWNLOADS[name][1]])
def test_open_dir_reads_the_same(name):
    files, expected, _ = DOWNLOADS[name]
    assert samples_of(fastrec.open_dir(make_folder("in", files))) == expected[None]


def test_info_describes_a_source_without_converting_it(capsys):
    make_folder("in", DOWNLOADS["COCO"][0] | {"notes.md": "?"})
    assert main(["info", "in", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["format"], facts["count"], facts["box_classes"]) == ("COCO", 2, ["ant", "bee"])
    assert facts["splits"][0] == {
        "name": "train2017",
        "count": 1,
        "annotations": ["boxes", "captions"],
    }
    assert os.path.join("in", "notes.md") in facts["ignored"] and os.listdir() == ["in"]
    make_zip("a.zip", {f"{name}/1.png": noise(0) for name in ("bus", "train", "van")})
    assert main(["info", "a.zip"]) == 0
    text = capsys.readouterr().out
    assert "3 images" in text and "class folders" in text and "3 classes" in text


def test_two_formats_are_an_error_that_an_argument_settles():
    files = {"a.jpg": None, "a.xml": xml("ant"), "b.json": coco(["a.jpg"], 2)}
    with pytest.raises(fastrec.Error, match=r"several formats: PASCAL VOC .* and COCO .* boxes"):
        convert(files)
    samples, report = convert(files, boxes="in/b.json")
    assert samples["a.jpg"] == {"boxes": [("bee", BOX)]}
    assert report.ignored == inside("in", ["a.xml"])
    samples, report = convert(files, labels=None, if_exists="overwrite")
    assert (samples, sorted(report.ignored)) == ({"a.jpg": {}}, inside("in", ["a.xml", "b.json"]))


def test_annotations_outrank_class_folders_unless_those_are_named():
    files = {"may/a.jpg": None, "june/b.jpg": None, "all.json": coco(["may/a.jpg", "june/b.jpg"])}
    assert convert(files)[1].classes == ["ant", "bee"]
    samples, _ = convert(files, classes=["may", "june"], if_exists="overwrite")
    assert samples["b.jpg"] == {"label": "june", "boxes": [("ant", BOX)]}
    own = {"labels": lambda path: path.split("/")[0], "if_exists": "overwrite"}
    samples, _ = convert({"may/c.jpg": None}, **own)
    assert (samples["b.jpg"], samples["c.jpg"]) == ({"label": "june"}, {"label": "may"})


@pytest.mark.parametrize(
    "others",
    [
        {"ant/a.txt": "12 30 44 80 ant", "bee/b.txt": "1 2 3 4 bee"},
        {"metadata.csv": "image_id,age\na,3\n"},
        {"metadata.jsonl": '{"file_name": "ant/a.jpg", "age": 3}'},
        {"other.json": coco(["z.jpg"]), "ant/a.xml": "<svg/>", "bee/b.xml": "<svg/>"},
        {"model.yaml": "nc: 80\nanchors: 3", "broken.yaml": "[", "LICENSE.txt": "Free to use"},
    ],
)
def test_files_of_no_format_leave_the_class_folders_alone(others):
    samples, report = convert({"ant/a.jpg": None, "bee/b.jpg": None} | others)
    assert samples == {"a.jpg": {"label": "ant"}, "b.jpg": {"label": "bee"}}
    assert sorted(report.ignored) == inside("in", others)


def test_an_append_reads_only_what_the_first_write_read():
    files = {"ant/a.jpg": None, "bee/b.jpg": None}
    convert(files)
    files |= {"ant/a.txt": "An ant", "bee/b.txt": "A bee", "bee/c.jpg": picture(value=9)}
    samples, report = convert(files, if_exists="append")
    assert (samples["c.jpg"], len(report.ignored)) == ({"label": "bee"}, 2)
    convert(files, if_exists="overwrite")
    samples, _ = convert({"bee/d.jpg": picture(value=1), "bee/d.txt": "New"}, if_exists="append")
    assert samples["d.jpg"] == {"label": "bee", "caption": "New"}


@pytest.mark.parametrize("layout", ["default", "imagenet", "detection", "deeplab", "tfds"])
def test_captions_in_every_layout(tf, layout):
    rows = [
        {"file_name": "a.jpg", "captions": ["één", "two"]},
        {"file_name": "b.jpg", "captions": []},
    ]
    files = {"a.jpg": None, "b.jpg": None, "metadata.jsonl": "\n".join(map(json.dumps, rows))}
    _, report = convert(files, layout=layout, shuffle=False)
    key = "caption" if layout in ("default", "tfds") else "image/caption"
    record = next(tf.data.TFRecordDataset(report.shards).as_numpy_iterator())
    stored = tf.train.Example.FromString(record).features.feature
    assert stored[key].bytes_list.value == ["één".encode()]
    assert stored[key + "s"].bytes_list.value == ["één".encode(), b"two"]
    ds = fastrec.Dataset("out")
    assert ds.to_tuple("caption", "captions")[0] == ("één", ["één", "two"])
    parsed = next(ds.to_tensorflow(native=True).as_numpy_iterator())
    assert sorted(name for name in parsed if "caption" in name) == ["caption", "captions"]
    fastrec.write_dir(ds, "again", shuffle=False)
    ds.subset([0, 1]).save("saved")
    for dataset in (ds, fastrec.Dataset("again"), fastrec.Dataset("saved")):
        batch = next(iter(fastrec.Loader(dataset, 2)))
        assert (batch["caption"], batch["captions"]) == (["één", ""], [["één", "two"], []])
        assert not [name for name in batch if name.startswith("image/caption")]
        assert dataset.columns("caption")["caption"].tolist() == ["één", ""]


def test_a_feature_called_caption_replaces_the_captions():
    files = {"a.jpg": None, "a.txt": "An ant"}
    convert(files, extra={"caption": lambda path: 7})
    assert fastrec.Dataset("out")[0]["caption"].tolist() == [7]


def test_a_caption_in_a_code_page_is_not_garbled():
    files = {"a.jpg": None, "a.txt": "un café".encode("cp1252")}
    with pytest.raises(fastrec.ImageError, match=r"a\.txt.*text_encoding"):
        convert(files)
    assert convert(files, text_encoding="cp1252")[0] == {"a.jpg": {"caption": "un café"}}


def test_splits_in_one_folder_take_what_their_own_files_list():
    make_folder("in", {f"{n}.png": noise(n) for n in range(3)})
    make_folder(".", {"t.csv": "0.png,ant\n", "v.csv": "1.png,bee\n"})
    labels = {"train": "t.csv", "val": "v.csv"}
    reports = fastrec.write_splits(dict.fromkeys(labels, "in"), "out", labels=labels)
    assert [list(samples_of(f"out/{name}")) for name in reports] == [["0.png"], ["1.png"]]
    assert [report.ignored for report in reports.values()] == [inside("in", ["2.png"]), []]


def test_voc_takes_the_splits_of_its_masks_when_those_are_asked_for():
    make_folder("in", DOWNLOADS["VOC"][0])
    reports = fastrec.write_splits("in", "out", masks="in/VOC2012/SegmentationClass")
    assert {it: samples_of(f"out/{it}") for it in reports} == {
        "val": {"a.jpg": {"boxes": [("ant", BOX)], "mask": 3}}
    }


@pytest.mark.parametrize(
    ("stems", "are_parts"),
    [
        (["set-1", "set-2"], True),
        (["00", "01"], True),
        (["drive-20240131T0915Z-001", "drive-20240131T0915Z-002"], True),
        (["0", "1"], False),
        (["class1", "class2"], False),
        (["year-2019", "year-2020"], False),
    ],
)
def test_numbered_archives_are_parts_and_no_classes(stems, are_parts):
    os.mkdir("in")
    for n, stem in enumerate(stems):
        make_zip(f"in/{stem}.zip", {f"set/{it}/{n}.png": noise(n) for it in ("ant", "bee")})
    assert fastrec.write_dir("in", "out").classes == (["ant", "bee"] if are_parts else stems)


def test_the_splits_may_be_spread_over_the_parts():
    os.mkdir("in")
    make_zip("in/set-001.zip", {"set/train/ant/0.png": noise(0), "set/val/ant/1.png": noise(1)})
    make_zip("in/set-002.zip", {"set/train/bee/2.png": noise(2)})
    reports = fastrec.write_splits("in", "out")
    assert {name: (it.count, it.classes) for name, it in reports.items()} == {
        "train": (2, ["ant", "bee"]),
        "val": (1, ["ant", "bee"]),
    }


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("a.7z", "unpack it"),
        ("a.zip.001", "join them"),
        ("a.z01", "zip -s 0"),
        ("a.tar.gz.aa", "join them"),
        ("data-00000-of-00001.arrow", "load_from_disk"),
    ],
)
def test_a_form_that_is_not_read_is_named(name, advice, place):
    make_folder("in", {name: "?"})
    for write in (fastrec.write_dir, fastrec.write_splits):
        for src in ("in", f"in/{name}"):
            with pytest.raises(fastrec.Error, match=f"{name}: .*{advice}"):
                write(place(src), "out")


def test_a_sparse_member_is_named():
    with tarfile.open("a.tar", "w", format=tarfile.PAX_FORMAT) as archive:
        member = tarfile.TarInfo("ant/GNUSparseFile.0/a.bmp")
        member.pax_headers = {"GNU.sparse.major": "1", "GNU.sparse.name": "ant/a.bmp"}
        archive.addfile(member)
    with pytest.raises(fastrec.ImageError, match=r"ant.a\.bmp: it is a sparse member"):
        fastrec.write_dir("a.tar", "out")


def test_a_long_window_of_zstd_is_named():
    # A frame's header with a window of 1 GiB, and one empty block.
    Path("a.tar.zst").write_bytes(b"\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00")
    with pytest.raises(fastrec.Error, match="--long=31"):
        fastrec.write_dir("a.tar.zst", "out")


def test_tfds_names_its_classes_beside_its_shards():
    fastrec.write_dir(make_folder("in", ["ant/a.jpg", "bee/b.jpg"]), "ours", layout="tfds")
    shard = Path("ours/part-00000.tfrecord").read_bytes()
    names = {"label.labels.txt": "ant\nbee\n", "objects-label.labels.txt": "leg\n"}
    ds = fastrec.Dataset(make_folder("pets", {"pets-train.tfrecord-00000-of-00001": shard} | names))
    assert (ds.classes, ds.box_classes) == (["ant", "bee"], ["leg"])


@pytest.mark.parametrize("kind", ["label", "several", "objects"])
def test_what_export_writes_converts_back(kind):
    files = {"a.jpg": None, "b.jpg": picture(value=1), "a.png": mask(3), "b.png": mask(4)}
    files |= {"tags.csv": "a.jpg,zebra\nb.jpg,ant", "all.json": coco(["a.jpg", "b.jpg"], 2)}
    several = fastrec.LabelFile("in/tags.csv", multi_label=kind == "several")
    options = {"labels": several, "classes": ["zebra", "moth", "ant"], "masks": "{stem}.png"}
    samples, _ = convert(files, **options, boxes="in/all.json" if kind == "objects" else None)
    fastrec.Dataset("out").export("exported")
    fastrec.write_dir("exported", "back")
    assert samples_of("back") == samples
    if kind == "label":
        fastrec.write_dir(
            "exported", "named", labels="exported/metadata.csv", masks="exported/masks"
        )
        assert samples_of("named") == samples
        assert sorted(fastrec.Dataset("named").labels) == [0, 2]
