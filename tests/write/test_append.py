"""Appending converts only what is new, and changes the meaning of nothing."""

import itertools
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.archives import make_table
from support.pixels import encoded
from support.writing import add_images, names_in, snapshot, stored

FIXTURE = Path(__file__).parents[1] / "fixtures" / "appendable-v1"

pytestmark = pytest.mark.filterwarnings("error")


def append(src, dst, **options):
    return fastrec.write_dir(src, dst, **{"size": 8, "if_exists": "append"} | options)


def left_out(src, dst, why, **options):
    """The paths that an append lists when it may skip, after it has refused the first of them."""
    before = snapshot(dst)
    with pytest.raises(fastrec.ImageError, match=why) as raised:
        append(src, dst, **options)
    assert snapshot(dst) == before
    with pytest.warns(UserWarning, match=why):
        paths = [path for path, _ in append(src, dst, on_error="skip", **options).skipped]
    assert raised.value.path == paths[0]
    return paths


def test_old_records_and_class_ids_keep_their_meaning(photos, out, place):
    first = append(photos, place(out), shards=2)
    old = fastrec.Dataset(place(out))
    old_paths, old_labels = list(old.column("path")), list(old.labels)
    add_images(photos, ["ant/1.jpg", "dog/new.jpg", "eel/1.png"], seed=1)
    report = append(photos, place(out))
    assert (report.count, report.added, report.shards[:2]) == (27, 3, first.shards)
    assert report.classes == ["cat", "dog", "ant", "eel"]
    dataset = fastrec.Dataset(place(out))
    paths = list(dataset.column("path"))
    assert (paths[:24], list(dataset.labels[:24])) == (old_paths, old_labels)
    assert [dataset.classes[label] for label in dataset.labels] == [path[:3] for path in paths]
    assert len(old) == 24 and old[23]["path"] == old_paths[23]
    assert names_in(out) == ["_fastrec", *(f"part-0000{n}.tfrecord" for n in range(3))]


def test_tfds_takes_an_append_in_a_store_after_an_overwrite(photos, out, in_store):
    for if_exists in ("error", "overwrite"):
        append(photos, in_store(out), layout="tfds", if_exists=if_exists)
    add_images(photos, ["cat/new.jpg"])
    shards = append(photos, in_store(out), layout="tfds").shards
    (split,) = json.loads((out / "dataset_info.json").read_text())["splits"]
    names = [split["filepathTemplate"].format(SHARD_INDEX=f"{n:05}") for n in range(2)]
    assert shards == [in_store(out / name) for name in names]


def test_nothing_new_changes_nothing(photos, out):
    append(photos, out / "a", shards=3)
    before = snapshot(out)
    os.utime(photos / "cat" / "002.jpg", (1e9, 1e9))
    report = append(photos, out / "a", shards=3)
    assert (report.count, report.added, report.skipped) == (24, 0, [])
    assert snapshot(out) == before and names_in(out) == ["a"]


def test_a_changed_source_is_reported_even_at_the_same_size(photos, out):
    append(photos, out)
    grown, altered = photos / "cat" / "002.jpg", photos / "cat" / "004.jpg"
    grown.write_bytes(grown.read_bytes() + b"\0")
    altered.write_bytes(altered.read_bytes()[::-1])
    os.utime(altered, (2e9, 2e9))
    add_images(photos, ["cat/new.jpg"])
    assert left_out(photos, out, "has changed") == [str(grown), str(altered)]
    assert len(fastrec.Dataset(out)) == 25


def test_other_images_with_the_known_names_sizes_and_dates_are_refused(tmp_path, out):
    for day, number in itertools.product((1, 2), range(20)):
        (tmp_path / str(day)).mkdir(exist_ok=True)
        Image.new("L", (4, 4), day).save(path := tmp_path / f"{day}/{number}.bmp")
        os.utime(path, (0, 0))
    append(tmp_path / "1", out)
    assert len(left_out(tmp_path / "2", out, "has changed")) == 20


def test_a_changed_mask_is_refused(tmp_path, out):
    for name, value in (("in/a.png", 9), ("masks/a.png", 1)):
        (tmp_path / name).parent.mkdir()
        Image.new("L", (4, 4), value).save(tmp_path / name)
    append(tmp_path / "in", out, masks=tmp_path / "masks")
    Image.new("L", (4, 4), 2).save(mask := tmp_path / "masks/a.png")
    os.utime(mask, (2e9, 2e9))
    assert left_out(tmp_path / "in", out, "has changed", masks=tmp_path / "masks") == [str(mask)]


@pytest.mark.parametrize("form", [np.asarray, list, lambda all: list(map(Image.fromarray, all))])
def test_images_from_memory_are_new_unless_their_position_has_them(out, form):
    images = np.random.default_rng(0).integers(0, 256, (9, 8, 8, 3), np.uint8)
    batches = [[0, 1, 2], [3, 4, 5], [3, 4, 5], [0, 4, 6, 7], [0, 1, 2, 7, 8], [1]]
    assert [append(form(images[rows]), out).added for rows in batches] == [3, 3, 0, 2, 1, 1]
    found = sorted(image.tobytes() for image in fastrec.Dataset(out)[:]["image"])
    assert found == sorted(image.tobytes() for image in images[[*range(9), 1]])


def test_images_that_share_a_name_are_known_in_any_order(out):
    files = [("0.png", encoded(np.full((4, 4), value, np.uint8))) for value in range(41)]
    append(make_table(files[:40]), out)
    assert append(make_table(files[::-1]), out).added == 1
    assert len({image.tobytes() for image in fastrec.Dataset(out)[:]["image"]}) == 41


def test_a_crowd_region_that_the_dataset_cannot_flag_is_refused(photos, out, tmp_path):
    paths = sorted(photos.glob("cat/*"))[:3]

    def boxes(count):
        box = {"bbox": [1, 1, 2, 2], "category_id": 0}
        coco = {
            "images": [{"id": n, "file_name": paths[n].name} for n in range(count)],
            "annotations": [box | {"image_id": n, "iscrowd": int(n == 2)} for n in range(count)],
            "categories": [{"id": 0, "name": "cat"}],
        }
        (tmp_path / "boxes.json").write_text(json.dumps(coco))
        return tmp_path / "boxes.json"

    append(paths[:1], out, boxes=boxes(1))
    assert left_out(paths, out, "crowd region", boxes=boxes(3)) == [str(paths[2])]
    assert len(fastrec.Dataset(out)) == 2


def test_a_dataset_that_is_replaced_during_an_append_stops_it(photos, out, tmp_path):
    append(photos, out / "a")
    append(photos / "cat", tmp_path / "other")
    writer = fastrec.Writer(out / "a", if_exists="append")
    writer.write(b"more")
    shutil.rmtree(out / "a")
    shutil.copytree(tmp_path / "other", out / "a")
    with pytest.raises(OSError, match="changed it during the append"):
        writer.close()
    assert snapshot(out / "a") == snapshot(tmp_path / "other")


def test_a_changed_label_is_reported(photos, out):
    paths = sorted(photos.glob("cat/*"))[:3]
    append(paths, out, labels=["a", "b", "a"])
    assert left_out(paths, out, "another label", labels=["a", "a", "a"]) == [str(paths[1])]


def test_changed_extra_values_are_reported_and_another_type_is_refused(photos, out):
    paths = sorted(photos.glob("cat/*"))[:3]
    append(paths[:2], out, extra={"age": [1, 2], "name": ["a", "b"]})
    extra = {"name": ["a", "b"], "age": [1, 3]}
    assert left_out(paths[:2], out, "extra values", extra=extra) == [str(paths[1])]
    with pytest.raises(ValueError, match=r"extra is .*int64.* there but .*float.* here"):
        append(paths[2:], out, extra={"age": [0.5], "name": ["c"]})


def test_changed_boxes_are_reported_but_renumbered_classes_are_not(photos, out, tmp_path):
    paths, file = sorted(photos.glob("cat/*"))[:2], tmp_path / "boxes.json"

    def boxes(widths, names):
        cat = {"category_id": names.index("cat")}
        coco = {
            "images": [{"id": n, "file_name": path.name} for n, path in enumerate(paths)],
            "annotations": [
                {"image_id": n, "bbox": [1, 1, width, 2]} | cat for n, width in enumerate(widths)
            ],
            "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        }
        file.write_text(json.dumps(coco))
        return file

    append(paths, out, boxes=boxes([2, 2], ["cat"]))
    assert left_out(paths, out, "other boxes", boxes=boxes([2, 3], ["ant", "cat"])) == [
        str(paths[1])
    ]


def test_repeats_in_a_sequence_are_counted(photos, out):
    path = photos / "cat" / "002.jpg"
    append([path] * 2, out, labels=[1, 2])
    assert append([path] * 5, out, labels=[1, 2, 3, 4, 5]).added == 3
    assert sorted(fastrec.Dataset(out).labels) == [1, 2, 3, 4, 5]


def test_index_labels_go_on_counting(photos, out):
    append(photos, out, labels="index")
    add_images(photos, ["ant/1.jpg", "ant/2.jpg"])
    assert sorted(stored(append(photos, out, labels="index").shards, "label")) == list(range(26))


def test_a_skipped_image_is_added_once_it_is_mended(photos, out):
    (photos / "cat" / "late.jpg").write_bytes(b"\xff\xd8\xff nonsense")
    for _ in range(2):
        with pytest.warns(UserWarning, match="skipped"):
            assert len(append(photos, out, on_error="skip").shards) == 1
    add_images(photos, ["cat/late.jpg"])
    assert append(photos, out).added == 1


@pytest.mark.parametrize(
    "options",
    [
        {"size": 9},
        {"color": "gray"},
        {"encoding": "png"},
        {"exact": True},
        {"compression": "gzip"},
        {"labels": "index"},
        {"labels": lambda _: 3},
        {"extra": {"length": lambda path: len(str(path))}},
        {"classes": ["dog", "cat"]},
    ],
    ids=lambda options: next(iter(options)),
)
def test_options_that_disagree_are_refused_by_name(photos, out, options):
    append(photos, out / "a")
    add_images(photos, ["cat/new.jpg"])
    before = snapshot(out)
    with pytest.raises(ValueError, match=f"cannot append.*: {next(iter(options))} "):
        append(photos, out / "a", **options)
    assert snapshot(out) == before


def test_other_files_stay_and_are_never_replaced(photos, out):
    append(photos, out)
    add_images(photos, ["cat/new.jpg"])
    (out / "part-00001.tfrecord").write_text("mine")
    with pytest.raises(FileExistsError, match="part-00001"):
        append(photos, out)
    (out / "part-00001.tfrecord").rename(out / "notes.txt")
    assert append(photos, out).count == 25
    assert (out / "notes.txt").read_text() == "mine"


def test_records_that_are_not_from_write_dir_are_not_appended_to(photos, out):
    with fastrec.Writer(out) as writer:
        writer.write(b"anything")
    with pytest.raises(ValueError, match="which images it holds"):
        append(photos, out)


@pytest.mark.parametrize("damage", [lambda it: it[:-50], lambda it: it[:8] + b"\x03" + it[9:]])
def test_a_damaged_table_of_sources_does_not_lead_to_duplicates(photos, out, damage):
    append(photos, out)
    (table,) = out.glob("_fastrec/*.sources")
    table.write_bytes(damage(table.read_bytes()))
    with pytest.raises(fastrec.CorruptRecordError, match="source files"):
        append(photos, out)


def test_a_dataset_of_the_first_format_takes_an_append(tmp_path):
    copy = shutil.copytree(FIXTURE, tmp_path / "copy")
    add_images(copy / "photos", ["ant/new.png"])
    report = append(copy / "photos", copy / "records", size=2)
    assert (report.count, report.added, report.classes) == (3, 1, ["cat", "dog", "ant"])
