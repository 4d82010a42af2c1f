"""Exporting images, and the commands that print records and columns."""

import csv
import json
import posixpath
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastrec
from fastrec import features
from support.pixels import encoded, voc_xml
from support.tables import foreign, upright_sizes
from support.tfrecord import flip, write_foreign
from support.writing import names_in, snapshot

pytestmark = pytest.mark.filterwarnings("error")

PNG = encoded(Image.new("RGB", (2, 2)))


def table_of(folder):
    with open(folder / "metadata.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "options",
    [
        {"size": 8},
        {"size": 8, "color": "bgr"},
        {"size": 8, "color": "bgr", "encoding": "png"},
        {"size": 8, "color": "gray"},
        {"size": 8, "encoding": "png", "layout": "detection"},
    ],
    ids=str,
)
def test_pillow_sees_the_true_pixels_in_class_folders(photos, tmp_path, options):
    fastrec.write_dir(photos, tmp_path / "records", **options)
    view = fastrec.Dataset(tmp_path / "records").subset([5, 2, 9])
    view.export(tmp_path / "out")
    for sample, row in zip(view, table_of(tmp_path / "out"), strict=True):
        assert Path(row["file_name"]) == Path(sample["path"]).with_suffix(".png")
        pixels = np.atleast_3d(Image.open(tmp_path / "out" / row["file_name"]))
        step = -1 if options.get("color") == "bgr" else 1
        np.testing.assert_array_equal(pixels, sample["image"][..., ::step])
        size = int(row["source_height"]), int(row["source_width"])
        assert {row["path"]: size} == upright_sizes(photos, [sample["path"]])
        assert (int(row["label"]), row["class_name"]) == (sample["label"], sample["class_name"])


def test_kept_files_and_masks_come_back_and_convert_to_the_same_records(cli, photos, tmp_path):
    for number, path in enumerate(photos.glob("*/*")):
        mask = (tmp_path / "masks" / path.relative_to(photos)).with_suffix(".png")
        mask.parent.mkdir(parents=True, exist_ok=True)
        with Image.open(path) as image:
            Image.new("L", image.size, number).save(mask)
    first = fastrec.write_dir(photos, tmp_path / "a", masks=tmp_path / "masks")
    assert cli("export", "a", "out", cwd=tmp_path).stdout == "out: 24 images\n"
    assert snapshot(photos).items() <= snapshot(tmp_path / "out").items()
    again = fastrec.write_dir(tmp_path / "out", tmp_path / "b", masks=tmp_path / "out" / "masks")
    assert list(fastrec.Records(again.shards)) == list(fastrec.Records(first.shards))


def test_no_stored_name_leads_outside_or_replaces_another_file(tmp_path):
    names = ["..", "../../up", str(tmp_path / "absolute"), "..\\..\\up", "C:\\x", "a\0b", "", "."]
    names += ["NUL", "com1.png", "é" * 300, "same", "SAME", "same-2", "masks", "metadata.csv", "=1"]
    rows = [{"image": PNG, "path": it, "class_name": kind} for it in names for kind in names]
    rows += [{"image": PNG, "path": name} for name in [*names, b"\xff.png"]]
    root = tmp_path / "deep" / "er"
    fastrec.Dataset(foreign(tmp_path / "a.tfrecord", rows)).export(root / "out")
    files = {posixpath.normpath(row["file_name"]) for row in table_of(root / "out")}
    assert len({file.lower() for file in files}) == len(rows)
    inside = {f"deep/er/out/{file}" for file in [*files, "metadata.csv"]}
    assert set(snapshot(tmp_path)) == {"a.tfrecord", *inside}
    assert not [file for file in files if "\\" in file or ":" in file or "/." in f"/{file}"]


def test_no_cell_is_a_formula(tmp_path):
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", "\r=1", " =1"]
    rows = [{"image": PNG, "class_name": it, "path": it, "=key": it} for it in texts]
    more = {"n": -3, "x": -np.inf, "list": ["=1", "b"], "file_name": 'a,"b"\n', "raw": b"\xff"}
    rows.append({"image": PNG, **more})
    fastrec.Dataset(foreign(tmp_path / "a.tfrecord", rows)).export(tmp_path / "out")
    *table, last = table_of(tmp_path / "out")
    for text, row in zip(texts, table, strict=True):
        assert row["class_name"] == row["path"] == row["'=key"] == f"'{text}"
        assert not row["file_name"].lstrip().startswith(tuple("=+-@"))
        assert (tmp_path / "out" / row["file_name"]).read_bytes() == PNG and row["n"] == ""
    assert (last["n"], float(last["x"]), last["raw"]) == ("-3", -np.inf, "base64:/w==")
    assert json.loads(last["list"]) == more["list"] and last["file_name_"] == more["file_name"]


def test_declared_features_say_where_the_image_is(tmp_path):
    pixels = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    path = foreign(tmp_path / "a.tfrecord", [{"px": pixels.tobytes(), "kind": 4}])
    with pytest.raises(fastrec.Error, match="record 0: it has no image"):
        fastrec.Dataset(path).export(tmp_path / "out")
    declared = {
        "image": features.Raw("uint8", (2, 3, 3), key="px"),
        "label": features.Fixed("int64", key="kind"),
    }
    fastrec.Dataset(path, declared).export(tmp_path / "out")
    np.testing.assert_array_equal(Image.open(tmp_path / "out" / "4" / "0.png"), pixels)


def test_an_export_appears_whole_or_not_at_all(photos, tmp_path):
    report = fastrec.write_dir(photos, tmp_path / "records", size=300, shards=1)
    ds = fastrec.Dataset(tmp_path / "records")
    with pytest.raises(FileExistsError):
        ds.export(photos)
    (tmp_path / "out").mkdir()
    flip(Path(report.shards[0]), report.size - 9000)
    with pytest.raises(fastrec.CorruptRecordError):
        ds.export(tmp_path / "out")
    assert names_in(tmp_path) == ["out", "photos", "records"] and not names_in(tmp_path / "out")
    ds.subset([0]).export(tmp_path / "out")
    assert len(snapshot(tmp_path / "out")) == 2


def test_cat_prints_strict_json_and_abridges_long_bytes(cli, tmp_path):
    values = {"n": [1, 2], "x": 0.1, "nan": np.nan, "s": "é", "long": "a" * 2000, "raw": bytes(99)}
    sequence = fastrec.encode_sequence_example({"n": 1}, {"steps": [[1, 2], [3]]})
    path = write_foreign(
        tmp_path / "a.gz", [fastrec.encode_example(values), sequence, b"hi"], "gzip"
    )
    first, second, third = map(json.loads, cli("cat", path).stdout.splitlines())
    abridged = {
        "long": {"bytes": 2000, "text": "a" * 1000},
        "raw": {"bytes": 99, "base64": "A" * 43 + "="},
    }
    assert first == values | abridged | {"nan": "nan"}
    assert second == {"context": {"n": 1}, "feature_lists": {"steps": [[1, 2], 3]}}
    assert third == {"record": "hi"}
    full = json.loads(cli("cat", path, "-n1", "--full").stdout)
    assert full["long"] == values["long"] and full["raw"]["base64"] == "A" * 132


def test_info_shows_the_columns_and_the_source_sizes(cli, tmp_path):
    (tmp_path / "src").mkdir()
    for number, size in enumerate([(40, 20), (40, 20), (31, 90), (64, 100)]):
        Image.new("RGB", size).save(tmp_path / "src" / f"{number}.png")
    fastrec.write_dir(tmp_path / "src", tmp_path / "out", size=4)
    facts = json.loads(cli("info", tmp_path / "out", "--json").stdout)
    assert facts["columns"]["source_width"] == {"type": "int64", "missing": 0, "min": 31, "max": 64}
    bins = [tuple(one.values()) for one in facts["source_sizes"]["shorter_side"]]
    assert bins == [(16, 31, 3), (32, 63, 0), (64, 127, 1)]
    text = " ".join(cli("info", tmp_path / "out").stdout.split())
    assert "source_height int64 20 to 100" in text and "16 to 31 3" in text
    assert "most common: 20 x 40, in 2 records" in text


def test_multi_hot_labels_keep_their_names(tmp_path):
    (tmp_path / "in").mkdir()
    Image.new("RGB", (4, 4)).save(tmp_path / "in" / "a.png")
    (tmp_path / "a.csv").write_text("file,label\na.png,dog cat\n")
    labels = fastrec.LabelFile(tmp_path / "a.csv", multi_label=True)
    fastrec.write_dir(tmp_path / "in", tmp_path / "records", labels=labels)
    fastrec.Dataset(tmp_path / "records").export(tmp_path / "out")
    assert json.loads((tmp_path / "out" / "classes.json").read_text())["classes"] == ["cat", "dog"]


def test_a_class_may_have_the_name_of_the_class_lists(tmp_path):
    labels = [["classes.json"], ["classes.json", "cat"]]
    (tmp_path / "in").mkdir()
    for name in ("0.png", "1.png"):
        (tmp_path / "in" / name).write_bytes(PNG)
    (tmp_path / "xml").mkdir()
    for number, names in enumerate(labels):
        boxes = voc_xml([(name, 0, 0, 2, 2) for name in names])
        (tmp_path / "xml" / f"{number}.xml").write_text(boxes)
    paths = sorted((tmp_path / "in").iterdir())
    fastrec.write_dir(paths, tmp_path / "r", labels=labels[1], boxes=tmp_path / "xml")
    fastrec.Dataset(tmp_path / "r").export(tmp_path / "out")
    assert "classes.json" in json.loads((tmp_path / "out/classes.json").read_text())["classes"]
    assert all(
        (tmp_path / "out" / row["file_name"]).is_file() for row in table_of(tmp_path / "out")
    )
