from collections import defaultdict

import numpy as np
import pytest

import fastrec
from support.inputs import make_folder

NAMES = ["cat/a.jpg", "cat/b.jpg", "dog/c.jpg"]


@pytest.fixture
def paths(src):
    return [make_folder(src, NAMES) / name for name in NAMES]


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, np.float32])
def test_integers_are_stored_unchanged(convert, paths, kind):
    result = convert(paths, labels=kind([7, -1, 2**20]))
    assert (result.labels, result.report.classes) == ([7, -1, 2**20], [])


@pytest.mark.parametrize("kind", [list, np.array])
def test_strings_are_class_names_even_when_digits(convert, paths, kind):
    result = convert(paths, labels=kind(["2", "10", "2"]))
    assert (result.labels, result.report.classes) == ([1, 0, 1], ["10", "2"])


def test_index_is_the_position_in_sorted_order(convert, src, paths):
    assert convert(src, labels="index").labels == [0, 1, 2]


def test_none_ignores_the_folders(convert, src, paths):
    result = convert(src, labels=None)
    assert (result.labels, result.report.classes) == ([-1, -1, -1], [])


def test_a_function_gets_the_stored_path(convert, src, paths):
    assert convert(src, labels=str.upper).names == {name: name.upper() for name in NAMES}


@pytest.mark.parametrize(
    "key",
    [lambda p: p, str, lambda p: p.name, lambda p: p.stem, lambda p: f"{p.parent.name}/{p.name}"],
)
def test_a_mapping_may_spell_the_path_in_any_way(convert, src, paths, key):
    labels = {key(path): 5 + at for at, path in enumerate(paths)} | {"unused.jpg": 0}
    assert convert(src, labels=labels).labels == [5, 6, 7]


def test_a_missing_key_names_the_image(convert, src, paths):
    with pytest.raises(fastrec.ImageError, match=r"b\.jpg: labels has no key"):
        convert(src, labels={"a.jpg": 1, "c.jpg": 2})
    assert convert(src, labels=defaultdict(int, {"b.jpg": 4})).labels == [0, 4, 0]


def test_a_skipped_image_takes_its_label_and_extra_with_it(convert, src, paths):
    paths.insert(1, src / "gone.jpg")
    result = convert(paths, labels=[1, 2, None, 4], extra={"x": [10, 20, 30, 40]}, on_error="skip")
    assert (result.labels, result.column("x")) == ([1, 4], [[10], [40]])
    assert list(result.skipped) == ["gone.jpg", "b.jpg"]


def test_classes_set_the_ids(convert, src, paths, tmp_path):
    (tmp_path / "names.txt").write_text("zebra\r\ndog\r\ncat\r\n\r\n", encoding="utf-8-sig")
    for classes in (
        ["zebra", "dog", "cat"],
        {"cat": 2, "zebra": 0, "dog": 1},
        tmp_path / "names.txt",
    ):
        result = convert(src, classes=classes)
        assert (result.labels, result.report.classes) == ([2, 2, 1], ["zebra", "dog", "cat"])


def test_classes_name_integer_labels(convert, paths):
    assert list(convert(paths, labels=[1, 0, 1], classes=["no", "yes"]).names.values()) == [
        "yes",
        "no",
        "yes",
    ]


@pytest.mark.parametrize("dst", ["train", "train.tfrecord"])
def test_validation_gets_the_ids_of_training(convert, src, tmp_path, dst):
    make_folder(src, ["train/1/a.jpg", "train/10/b.jpg", "train/2/c.jpg", "val/2/d.jpg"])
    convert(src / "train", tmp_path / dst)
    result = convert(src / "val", classes=tmp_path / dst)
    assert (result.labels, result.report.classes) == ([2], ["1", "10", "2"])


def test_layouts_that_keep_zero_for_the_background_count_from_one(convert, src, paths):
    result = convert(src, layout="imagenet")
    assert result.column("image/class/label") == [[1], [1], [2]]
    again = convert(src, layout="imagenet", classes=result.report.classes)
    assert again.report.classes == result.report.classes == ["background", "cat", "dog"]


def test_extra_features_have_one_type_in_every_record(convert, paths):
    extra = {
        "score": [1, 2.5, 3],
        "tags": [[], [1, 2], [3]],
        "hot": np.eye(3, dtype=bool),
        "tail": lambda path: path[-5:],
    }
    result = convert(paths, extra=extra)
    assert repr(result.column("score")) == "[[1.0], [2.5], [3.0]]"
    assert result.column("tags") == [[], [1, 2], [3]]
    assert result.column("hot") == np.eye(3).tolist()
    assert result.column("tail") == [[b"a.jpg"], [b"b.jpg"], [b"c.jpg"]]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"labels": "folders"}, ValueError, "'auto', 'index'"),
        ({"labels": "gone.csv"}, FileNotFoundError, "gone.csv"),
        ({"labels": 3}, TypeError, "labels must be"),
        ({"labels": [1, 2]}, ValueError, "2 values, but src has 3 paths"),
        ({"labels": [1, "a", 2]}, TypeError, "mixes names"),
        ({"labels": [1, 0.5, 2]}, TypeError, "b.jpg.* is 0.5.* extra"),
        ({"labels": np.eye(3)}, TypeError, "extra"),
        ({"labels": [1, 2**63, 2]}, ValueError, "64 bits"),
        ({"labels": [0, 1, 2], "classes": ["a", "b"]}, ValueError, "c.jpg.* is 2"),
        ({"labels": ["a", "b", "c"], "classes": ["a", "b"]}, ValueError, "the class 'c'"),
        ({"classes": ["a", "a"]}, ValueError, "more than once"),
        ({"classes": {"a", "b"}}, TypeError, "id order"),
        ({"extra": {"label": [1, 2, 3]}}, ValueError, "uses 'label' itself"),
        ({"extra": {"x": [1, "a", 3]}}, TypeError, "one type"),
        ({"extra": {"x": [1, {}, 3]}}, TypeError, "'x'"),
        ({"extra": {"x": "abc"}}, TypeError, "a sequence, a mapping or a function"),
        ({"extra": [1, 2, 3]}, TypeError, "extra must map"),
    ],
)
def test_bad_arguments_are_refused(convert, paths, options, error, message):
    with pytest.raises(error, match=message):
        convert(paths, **options)


def test_a_sequence_of_labels_needs_a_sequence_of_paths(convert, src, paths):
    with pytest.raises(ValueError, match="src must be a sequence"):
        convert(src, labels=[1, 2, 3])
