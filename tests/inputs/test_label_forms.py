"""Several labels for an image, JSON Lines, list files, and columns that hold no labels."""

import json

import numpy as np
import pytest

import fastrec
from fastrec import LabelFile
from fastrec._cli import main
from support.archives import make_zip
from support.inputs import gather, make_folder

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_folder("in", ["a.jpg", "b.jpg", "c.jpg"])


def write(content, name="labels.csv", options=(), **columns):
    make_folder(".", {name: content})
    options = {"shuffle": False, "if_exists": "overwrite", **dict(options)}
    fastrec.write_dir("in", "out", labels=LabelFile(name, **columns), **options)
    return fastrec.Dataset("out")


def lines(*labels, **more):
    rows = zip("abc", labels, strict=True)
    return "\n".join(json.dumps({"file_name": f"{n}.jpg", "label": v, **more}) for n, v in rows)


@pytest.mark.parametrize(
    "cell", ["dog cat", '"dog, cat"', "cat;dog", "dog|cat|dog", "\"['cat', 'dog']\""]
)
def test_names_in_a_cell_become_a_multi_hot_feature(cell):
    ds = write(f"file,tags\na.jpg,{cell}\nb.jpg,\nc.jpg,ant\n", multi_label=True)
    assert (list(ds.classes), ds.labels.tolist()) == (["ant", "cat", "dog"], [-1] * 3)
    assert ds[:]["labels"].tolist() == [[0, 1, 1], [0, 0, 0], [1, 0, 0]]


def test_tensorflow_reads_a_multi_hot_feature_of_fixed_length(convert):
    make_folder(".", {"a.csv": "a,0 3\nb,1\nc,2 1\n"})
    result = convert("in", labels=LabelFile("a.csv", multi_label=True))
    assert result.column("labels") == [[1, 0, 0, 1], [0, 1, 0, 0], [0, 1, 1, 0]]


def test_a_loader_stacks_multi_hot_labels():
    ds = write("a,0 2\nb,1\nc,2\n", options={"size": 4}, multi_label=True)
    expected = [[1, 0, 1], [0, 1, 0], [0, 0, 1]]
    assert next(iter(fastrec.Loader(ds, 3)))["labels"].tolist() == expected
    assert next(iter(fastrec.Loader(ds.to_tuple("image", "labels"), 3)))[1].tolist() == expected


def test_a_listed_class_keeps_its_spaces_and_sets_the_width():
    classes = {"classes": ["hot dog", "cat", "unused"]}
    ds = write("a,hot dog|cat\nb,cat\nc,hot dog\n", options=classes, multi_label=True)
    assert ds[:]["labels"].tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize(("first", "later", "new"), [("x y", "z", "w"), ("0 1", "2", "3")])
def test_an_append_shares_the_ids_and_the_width(first, later, new):
    def append(name, cell):
        make_folder(".", {f"{name}/{name}.jpg": None, "more.csv": f"file,label\n{name}.jpg,{cell}"})
        labels = LabelFile("more.csv", multi_label=True)
        return fastrec.write_dir(name, "out", labels=labels, if_exists="append")

    write(f"a,{first}\nb,{later}\nc,{later}\n", multi_label=True)
    assert [append("d", first.split()[1]).added for _ in range(2)] == [1, 0]
    assert fastrec.Dataset("out")[3]["labels"].tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match=f"no room for .?{new}"):
        append("e", new)
    with pytest.raises(ValueError, match="multi_label is True there"):
        fastrec.write_dir("e", "out", if_exists="append")


def test_the_command_takes_several_labels_and_an_encoding():
    make_folder(".", {"a.csv": "a,猫 犬\nb,猫\nc,犬\n".encode("gbk")})
    flags = "--labels a.csv --multi-label --text-encoding gbk --drawn-on stored --no-shuffle"
    assert main(["write", "in", "out", *flags.split()]) == 0
    assert list(fastrec.Dataset("out").classes) == ["犬", "猫"]
    assert fastrec.Dataset("out")[1]["labels"].tolist() == [0, 1]


@pytest.mark.parametrize("cell", ["3 120", "3 7", '"3,120"', "1|2", '"[1, 2]"'])
def test_several_integers_in_a_cell_are_not_one_label(cell):
    with pytest.raises(fastrec.Error, match=r"line 2: .*multi_label=True"):
        write(f"id,label\na,{cell}\nb,7\nc,7\n")


@pytest.mark.parametrize("several", ["cat dog", "cat|bird", "['bird', 'fish']"])
def test_a_list_of_labels_is_not_taken_for_one_class(several):
    with pytest.raises(fastrec.Error, match=r"line 3: .* one class or several.*multi_label"):
        write(f'a\tcat\nb\tdog\nc\t"{several}"\n')
    with pytest.raises(fastrec.Error, match=r"line 3: .* one class or several.*multi_label"):
        write(lines("cat", "dog", several), "metadata.jsonl")


def test_codes_that_would_merge_as_integers_are_class_names():
    write("a,01\nb,1\nc,2\n")
    assert fastrec.Dataset("out")[:]["class_name"] == ["01", "1", "2"]


@pytest.mark.parametrize(
    ("header", "texts"),
    [("text", "xyx"), ("about", ["a red bus", "two cats on a bed", "a tall tree"])],
)
def test_captions_are_not_taken_for_classes(header, texts):
    rows = list(zip("abc", texts, strict=True))
    files = {
        "a.csv": f"file,{header}\n" + "".join(f"{name},{text}\n" for name, text in rows),
        "a.jsonl": "\n".join(json.dumps({"file_name": name, header: text}) for name, text in rows),
    }
    for file, content in files.items():
        with pytest.raises(fastrec.Error, match=f"'{header}' seems to hold captions.*extra"):
            write(content, file)
    write(files["a.csv"], "a.csv", label=header)
    assert fastrec.Dataset("out")[:]["class_name"] == list(texts)


@pytest.mark.parametrize(
    "column", [("16777217", "", "1"), ("16777217", "0.5", "1"), ("16777217.0", "", "")]
)
def test_an_integer_is_not_changed_by_the_floats_beside_it(column):
    rows = "".join(f"{name},x,{value}\n" for name, value in zip("abc", column, strict=True))
    with pytest.raises(fastrec.Error, match=r"'patient'.*change 16777217"):
        write("file,label,patient\n" + rows, extra="patient")
    write("file,label,patient\n" + rows.replace("16777217", "16777216"), extra="patient")
    assert fastrec.Dataset("out")[0]["patient"] == 16777216


def test_codes_that_classes_lists_stay_apart():
    ds = write("a,01\nb,1\nc,001\n", options={"classes": ["1", "01", "001"]})
    assert ds.labels.tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    "line", ["{name} {label}", "{label} {name}", "C:\\my data\\{name} {label}"]
)
def test_a_list_file_may_have_spaces_in_its_names(line):
    names = ["a.jpg", "b.jpg", "c.jpg", "my  a.jpg", "old photos/d 1.jpg", "old photos/e.jpg"]
    make_folder("in", names)
    text = "\r\n".join(line.format(name=name, label=n) for n, name in enumerate(names))
    assert write(text, "train.txt").labels.tolist() == list(range(6))


def test_a_header_may_lack_the_column_of_files_below_a_count():
    make_folder("in", ["4.jpg"])
    text = "4\nBald Young \na.jpg -1  1\nb.jpg  1 -1\nc.jpg  1  1\n4.jpg -1  1\n"
    ds = write(text, "list_attr.txt", label="Young", extra=["Bald"])
    assert ds.labels.tolist() == [1, 1, -1, 1]
    assert np.ravel(ds[:]["Bald"]).tolist() == [-1, -1, 1, 1]


def test_json_lines_keep_their_types():
    ds = write(
        lines("7", "cat", "7", score=0.5, tags=[1, 2]), "metadata.jsonl", extra=["score", "tags"]
    )
    assert (list(ds.classes), ds.labels.tolist()) == (["7", "cat"], [0, 1, 0])
    assert (ds[0]["score"], ds[0]["tags"].tolist()) == (0.5, [1, 2])
    assert write(lines(7, 0, 2.0), "metadata.jsonl").labels.tolist() == [7, 0, 2]
    ds = write(lines(["a b", "c"], [], "c"), "metadata.jsonl", multi_label=True)
    assert ds[:]["labels"].tolist() == [[1, 1], [0, 0], [0, 1]]


def test_text_among_the_numbers_of_json_lines_is_reported():
    with pytest.raises(fastrec.Error, match="'age' is 'n/a' on line 1, but a number on line 2"):
        write(lines(1, 2, 3, age=7).replace("7", '"n/a"', 1), "metadata.jsonl", extra="age")
    write(lines(1, 2, 3, age="1.5"), "metadata.jsonl", extra="age")
    assert fastrec.Dataset("out")[0]["age"] == [b"1.5"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(1, 2, 3)[:-4], "line 3 is not one whole JSON object"),
        (lines(1, None, 3), "line 2 of .* has no 'label'"),
        (lines(1, "cat", 3), "line 2: the label 'cat' is a name"),
        (lines(1, 0.5, 3), "line 2: the label 0.5"),
        (lines(1, [2], 3), "multi_label=True"),
        (lines(1, 2, 3, category=4), "any of the keys 'label', 'category'"),
        (lines(1, 2, 3).replace("b.jpg", "ghost.jpg"), "no image for line 2"),
    ],
)
def test_bad_json_lines_are_named(content, message):
    with pytest.raises(fastrec.Error, match=message):
        write(content, "metadata.jsonl")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "a.jpg," + "9" * 100_000 + "x\nb.jpg,1\nc.jpg,2"),
        ("a.csv", "a.jpg,1\n" + "ghost " * 9000 + ",1"),
        ("a.jsonl", lines("x" * 9000, 1, 2)),
    ],
    ids=["label", "name", "json"],
)
def test_the_error_for_a_huge_value_is_short(name, content):
    with pytest.raises(fastrec.Error) as caught:
        write(content, name)
    assert len(str(caught.value)) < 1000


def test_subfolders_of_classes_get_no_warning():
    make_folder("set", ["cat/may/1.jpg", "cat/june/1.jpg", "dog/may/1.jpg"])
    assert fastrec.write_dir("set", "out").classes == ["cat", "dog"]


def test_a_data_frames_gap_does_not_round_an_integer():
    with pytest.raises(ValueError, match="change 16777217"):
        fastrec.write_dir(
            ["in/a.jpg", "in/b.jpg"], "out", extra={"id": np.array([2**24 + 1, np.nan])}
        )


@pytest.mark.parametrize("values", [[2**24 + 1, 0.5, 1], [[2**24 + 1, 0.5]] * 3])
def test_neither_extra_nor_a_writer_rounds_an_integer_beside_floats(values):
    with pytest.raises(ValueError, match=r"id.*change (the )?16777217"):
        fastrec.write_dir([f"in/{name}.jpg" for name in "abc"], "out", extra={"id": values})
    with pytest.raises(ValueError, match=r"id.*change 16777217"), fastrec.Writer("w") as writer:
        writer.write_columns({"id": values})


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("file,z,y,x\na.jpg,1,0,1\nb.jpg,0,0,0\n", ["z", "y", "x"]),
        ("2\nz y x\na.jpg  1 -1  1\nb.jpg -1 -1 -1\n", ["z", "y", "x"]),
        ("a.jpg 2 0\nb.jpg\n", []),
        ("a.jpg 1 0 1\nb.jpg 0 0 0\n", ["0", "1", "2"]),
    ],
)
def test_several_labels_in_several_columns(convert, src, text, classes):
    make_folder(src, {"a.jpg": None, "b.jpg": None, "l.txt": text})
    result = convert(src, labels=fastrec.LabelFile(src / "l.txt", multi_label=True))
    assert (result.column("labels"), result.report.classes) == ([[1, 0, 1], [0, 0, 0]], classes)


def test_a_bad_flag_is_named(convert, src):
    make_folder(src, {"a.jpg": None, "_classes.csv": "filename,ant,bee\na.jpg,1,\n"})
    with pytest.raises(fastrec.Error, match="line 2: '' under 'bee' is neither 0 nor 1"):
        convert(src)


@pytest.mark.parametrize("many", [20, 10_000])
def test_many_names_are_paired_as_a_few_are(tmp_path, monkeypatch, many):
    monkeypatch.setattr("fastrec._inputs.matching._FEW", many)
    monkeypatch.setattr("fastrec._inputs.keys._MANY_QUESTIONS", many)
    rng, count = np.random.default_rng(0), 300
    paths = [f"set/{n % 7}/{n}.jpg" for n in range(count)]
    make_zip(tmp_path / "a.zip", dict.fromkeys([*paths, "other/0.jpg"], b""))
    forms = ["set/{0}/{1}.jpg", "{1}.jpg", "{1}", "home/set/{0}/{1}.JPG", "home/set/{0}/{1}.JPG"]
    names = [rng.choice(forms).format(n % 7, n) if n else "0.jpg" for n in range(count)]
    rows = "".join(f"{names[n]},{n}\n" for n in rng.permutation(count))
    labels = make_folder(tmp_path, {"l.csv": "image,label\n" + rows}) / "l.csv"
    found = gather(tmp_path / "a.zip", labels=labels, on_error="skip")
    assert dict(zip(found.table.paths(), found.table.labels().tolist(), strict=True)) == {
        path: n for n, path in enumerate(paths) if n
    }
    assert "fits several images" in found.skipped[0][1]


def test_a_column_for_each_class_gives_one_label_if_each_row_has_one(convert, src):
    make_folder(src, {"a.jpg": None, "b.jpg": None, "l.csv": "image,NV,MEL\na,0.0,1.0\nb,1.0,0.0"})
    assert convert(src, labels=src / "l.csv").names == {"a.jpg": "MEL", "b.jpg": "NV"}
    make_folder(src, {"l.csv": "image,NV,MEL\na,1,1\nb,1,0"})
    with pytest.raises(fastrec.Error, match="multi_label"):
        convert(src, labels=src / "l.csv")


def test_beside_extra_columns_only_a_name_makes_a_column_the_labels(convert, src):
    make_folder(src, {"a.jpg": None, "l.csv": "file,age,thumbnail\na.jpg,3,small/z.jpg"})
    assert convert(src, labels=fastrec.LabelFile(src / "l.csv", extra=["age"])).labels == [-1]


def test_labels_in_an_array_of_one_column(convert, src):
    paths = sorted(make_folder(src, ["a.jpg", "b.jpg"]).iterdir())
    assert convert(paths, labels=np.array([[6], [9]], np.uint8)).labels == [6, 9]
