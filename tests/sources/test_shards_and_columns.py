"""The fields of WebDataset shards, and the columns of tables."""

import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastrec
from support.archives import make_table, make_tar, make_zip, noise
from support.formats import BOX, samples_of
from support.inputs import make_folder, mask, picture

A, B = picture(value=10), picture(value=200)


def shard(members, name="s-000.tar", **options):
    report = fastrec.write_dir(make_tar(name, members), "out", shuffle=False, **options)
    return samples_of("out"), report


def test_fields_go_by_their_last_extension():
    fields = {"input.jpg": A, "output.cls": b"3", "alt.txt": b"An ant\n", "seg.png": mask(2)}
    fields |= {"pose.npy": b"\x93\0\0", "width": b"16"}
    samples, report = shard({f"k.{name}": it for name, it in fields.items()} | {"README": b"?"})
    assert samples == {"k.input.jpg": {"label": 3, "mask": 2, "caption": "An ant"}}
    sample = fastrec.Dataset("out")[0]
    assert (sample["pose.npy"], sample["width_"]) == ([b"\x93\0\0"], [b"16"])
    assert report.ignored == [os.path.join("s-000.tar", "README")]


def test_a_further_image_with_a_name_is_a_field():
    samples, _ = shard({"0.jpg": A, "0.depth.png": noise(0), "0.cls": b"1"})
    assert (list(samples), fastrec.Dataset("out")[0]["depth.png"]) == (["0.jpg"], [noise(0)])


def test_other_labels_leave_only_txt_and_json():
    _, report = shard({"0.jpg": A, "0.txt": b"An ant", "0.npy": b"?"}, labels=None)
    sample = fastrec.Dataset("out")[0]
    assert (sample["txt"], report.ignored) == ([b"An ant"], [os.path.join("s-000.tar", "0.npy")])
    assert "caption" not in sample


def test_codes_that_differ_in_leading_zeros_are_names():
    members = {"a.jpg": A, "a.cls": b"01", "b.jpg": B, "b.cls": b"1"}
    assert shard(members)[0] == {"a.jpg": {"label": "01"}, "b.jpg": {"label": "1"}}
    samples, _ = shard(members | {"b.cls": b"02"}, if_exists="overwrite")
    assert samples == {"a.jpg": {"label": 1}, "b.jpg": {"label": 2}}


def test_two_fields_of_labels_are_not_guessed_between():
    members = {"0.jpg": A, "0.fine.cls": b"5", "0.coarse.cls": b"1"}
    with pytest.raises(fastrec.Error, match=r"'coarse\.cls', 'fine\.cls'.*labels="):
        shard(members)
    assert shard(members, labels="fine.cls")[0] == {"0.jpg": {"label": 5}}


def test_keys_may_hold_dots():
    members = {"v1.2.jpg": A, "v1.2.cls": b"4", "v1.3.jpg": B, "v1.3.cls": b"7"}
    assert shard(members)[0] == {"v1.2.jpg": {"label": 4}, "v1.3.jpg": {"label": 7}}


def test_the_folder_of_img2dataset_and_a_range_in_braces():
    os.mkdir("in")
    for n in range(2):
        make_tar(f"in/0000{n}.tar", {"0.png": noise(n), "0.txt": b"Number %d" % n, "0.json": b"{}"})
        pq.write_table(pa.table({"status": ["success"]}), f"in/0000{n}.parquet")
    ignored = fastrec.write_dir("in", "out").ignored
    assert ignored == [os.path.join("in", f"0000{n}.parquet") for n in range(2)]
    fastrec.write_dir("in/{00000..00001}.tar", "range", shuffle=False)
    assert fastrec.Dataset("range")[:]["caption"] == ["Number 0", "Number 1"]
    with pytest.raises(FileNotFoundError, match=r"00002\.tar"):
        fastrec.write_dir("in/{00000..00002}.tar", "more")


def test_an_append_knows_an_image_by_its_name_and_its_content():
    for name, image, added in [("a-0.tar", A, 1), ("b-0.tar", B, 1), ("c-0.tar", A, 0)]:
        assert shard({"0.jpg": image, "0.cls": b"1"}, name, if_exists="append")[1].added == added


@pytest.fixture(params=["t.parquet", None])
def table(request):
    """table(features, **columns): a source of two images, as a file or in memory."""

    def make(features=None, **columns):
        described = {"huggingface": json.dumps({"info": {"features": features or {}}})}
        made = make_table({"a.jpg": A, "b.jpg": B}, **columns).replace_schema_metadata(described)
        if request.param:
            pq.write_table(made, request.param, row_group_size=1)
        return request.param or made

    return make


def rows(src, **options):
    report = fastrec.write_dir(src, "out", if_exists="overwrite", shuffle=False, **options)
    return list(samples_of("out").values()), [path.partition("#")[2] for path in report.ignored]


def test_every_column_is_stored_or_reported(table):
    masks = [{"bytes": mask(n), "path": None} for n in (1, 2)]
    objects = [{"bbox": [[4, 3, 8, 6]], "category": [1], "id": [9]}, {"bbox": [], "category": []}]
    names = {"names": ["ant", "bee"], "_type": "ClassLabel"}
    features = {"objects": {"feature": {"category": names}}, "labels": [names]}
    columns = {"labels": [[0, 1], []], "annotation": masks, "text": ["One", None], "age": [3, 4]}
    src = table(features, objects=objects, **columns)
    with pytest.raises(fastrec.Error, match="box_format"):
        rows(src)
    assert rows(src, box_format="xywh") == (
        [
            {"labels": ["ant", "bee"], "mask": 1, "caption": "One", "boxes": [("bee", BOX)]},
            {"labels": [], "mask": 2, "caption": "", "boxes": []},
        ],
        ["age", "objects.id"],
    )
    assert rows(src, labels="age") == (
        [{"label": 3}, {"label": 4}],
        ["objects", "labels", "annotation", "text"],
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"objects": [[{"bbox": BOX, "label": "ant"}], []]},
        {"objects": [{"bboxes": [BOX], "categories": ["ant"]}, None]},
        {"boxes": [[BOX], []], "labels": [["ant"], []]},
    ],
)
def test_the_forms_of_boxes(table, columns):
    found, ignored = rows(table(**columns), box_format="xyxy")
    assert (found, ignored) == ([{"boxes": [("ant", BOX)]}, {"boxes": []}], [])


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ({"bbox": [[1.0, 2.0, 3.0]], "category": [0]}, "not four numbers"),
        ({"bbox": [[1.0, 2.0, 3.0, 4.0]], "category": [0, 1]}, "differ in length"),
        ({"bbox": [[1.0, 2.0, 3.0, 4.0]], "category": [-1]}, "neither a name nor an id"),
    ],
)
def test_bad_boxes_are_named(table, objects, cause):
    with pytest.raises(fastrec.ImageError, match=rf"a\.jpg: .*{cause}"):
        rows(table(objects=[objects, None]), box_format="xyxy")


def test_a_list_of_labels_is_not_one_class(table):
    src = table(label=["ant|bee", "bee"])
    with pytest.raises(fastrec.Error, match=r"column 'label'.*multi_label"):
        rows(src)
    found, _ = rows(src, labels=fastrec.LabelFile(src, multi_label=True))
    assert found == [{"labels": ["ant", "bee"]}, {"labels": ["bee"]}]


def test_captions_are_no_classes(table):
    texts = ["An ant on a leaf", "A bee in a flower"]
    src = table(label=texts)
    with pytest.raises(fastrec.Error, match=r"column 'label' seems to hold captions.*extra"):
        rows(src)
    assert rows(src, labels="label")[0] == [{"label": text} for text in texts]
    found, _ = rows(src, labels=fastrec.LabelFile(src, extra={"caption": "label"}))
    assert found == [{"caption": [text.encode()]} for text in texts]


def test_a_table_that_is_partitioned_by_split_and_label():
    columns = {"split": ["train", "train", "test"], "label": ["a b", "c", "c"]}
    table = make_table({f"{n}.png": noise(n) for n in range(3)}, **columns)
    pq.write_to_dataset(table, "in", partition_cols=["split", "label"])
    with pytest.raises(fastrec.Error, match="write_splits"):
        fastrec.write_dir("in", "out")
    assert {it: samples_of(f"out/{it}") for it in fastrec.write_splits("in", "out")} == {
        "train": {"0.png": {"label": "a b"}, "1.png": {"label": "c"}},
        "test": {"2.png": {"label": "c"}},
    }


@pytest.mark.parametrize("zips", [["a.zip", "a.zip"], ["a.zip", "b.zip"]])
def test_paths_that_lead_into_zips(zips):
    for name in zips:
        make_zip(name, {"x/0.png": noise(0), "x/1.png": noise(1)})
    table = make_table({f"zip://x/{n}.png::{name}": None for n, name in enumerate(zips)})
    fastrec.write_dir(table, "out", shuffle=False)
    stored = [fastrec.decode_example(it)["image"][0] for it in fastrec.Records("out")]
    assert stored == [noise(0), noise(1)]


def test_lists_of_images_are_named():
    with pytest.raises(fastrec.Error, match="'images' holds a list of images"):
        fastrec.write_dir(pa.table({"images": [[{"bytes": A, "path": "a"}]]}), "out")


def test_the_columns_of_a_metadata_file_can_be_named():
    text = "file_name,kind,age,objects\na.jpg,ant,3,"
    text += '"{""bbox"": [[4, 3, 12, 9]], ""category"": [1]}"\n'
    make_folder("in", {"a.jpg": A, "metadata.csv": text})
    found = rows("in", labels="kind", extra=["age"], boxes="in/metadata.csv", box_format="xyxy")
    assert found == ([{"label": "ant", "boxes": [("1", BOX)]}], [])
    assert fastrec.Dataset("out")[0]["age"].tolist() == [3]
