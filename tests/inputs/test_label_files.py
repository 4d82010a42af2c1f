import csv
import io
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastrec
from fastrec import LabelFile
from support.inputs import gather, make_folder

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TRUTH = {"x/a1.jpg": "cat", "x/café.jpg": "señor dog", "y/b.2.png": "cat"}
ROWS = "x/a1.jpg,cat\nx/café.jpg,señor dog\ny/b.2.png,cat\n"
CLEAN = "image,label\n" + ROWS
STEMS = "a1,cat\ncafé,señor dog\nb.2,cat\n"

SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": ROWS.replace(",", "  ").replace("señor dog", '"señor dog"'),
    "declared delimiter": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "title": "Pets, second batch\nExported: 2024-01-01,,\n\n" + CLEAN,
    "total": CLEAN + "Total,3\n",
    "title that is a header word": "Labels;\n" + CLEAN.replace(",", ";"),
    "title with a number": "Batch,2\n" + CLEAN,
    "title with a number, foreign header": "Export,2024\nBild,Tier\n" + STEMS,
    "title above a column of numbers": "Batch,2\nfile,n,label\n" + ROWS.replace(",", ",5,"),
    "R's row numbers": "file\tpet\n"
    + "".join(f"{i}\t{k}\t{v}\n" for i, (k, v) in enumerate(TRUTH.items(), 1)),
    "title and no header": "My pets\n" + ROWS,
    "no header": ROWS,
    "no header or extension": STEMS,
    "numbered header": "0,1\n" + ROWS,
    "foreign header": "Bild,Tier\n" + STEMS,
    "blank rows": "\n,\n" + CLEAN.replace("\n", "\n\n , \n"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n "),
    "header case": " FILE NAME,Class\n" + ROWS,
    "backslashes": CLEAN.replace("x/", ".\\x\\"),
    "another machine's paths": CLEAN.replace("x/", "C:\\pets\\x\\").replace("y/", "C:\\pets\\y\\"),
    "no folders": CLEAN.replace("x/", "").replace("y/", ""),
    "no extensions": "id,breed\n" + STEMS,
    "name case": CLEAN.replace(".jpg", ".JPG"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "label first": "label,file\n" + "".join(f"{v},{k}\n" for k, v in TRUTH.items()),
    "frame index": ",file,pet\n" + "".join(f"{i},{r}\n" for i, r in enumerate(ROWS.splitlines())),
    "empty margin": "".join(f",{row},,\n" for row in CLEAN.splitlines()),
    "further columns": "image,label,note\n" + ROWS.replace("\n", ',"a; b,\nc"\n'),
    "comments": "# made by a script\n" + CLEAN + "# the end\n",
    "joined files": CLEAN + "\ufeff" + CLEAN,
}


@pytest.fixture
def sheet(src, tmp_path):
    make_folder(src, TRUTH.keys())
    return lambda content: make_folder(tmp_path, {"labels.csv": content}) / "labels.csv"


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_clean_result(convert, src, sheet, content):
    result = convert(src, labels=sheet(content))
    assert (result.names, result.report.classes) == (TRUTH, ["cat", "señor dog"])


def test_windows_1252_must_be_named(convert, src, sheet):
    labels = sheet(CLEAN.encode("cp1252"))
    with pytest.raises(fastrec.Error, match=r"text_encoding.*'cp1252'"):
        convert(src, labels=labels)
    assert convert(src, labels=labels, text_encoding="cp1252").names == TRUTH


@given(
    labels=st.lists(
        st.from_regex(r"[a-zé][a-z ,;|\t\"']{0,6}Z", fullmatch=True), min_size=3, max_size=3
    ),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    header=st.booleans(),
)
def test_whatever_the_csv_module_writes_is_read_back(
    tmp_path_factory, labels, delimiter, quoting, encoding, header
):
    text = io.StringIO()
    rows = [("file", "class")] * header + list(zip(TRUTH, labels, strict=True))
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    files = {**dict.fromkeys(TRUTH, b""), "a.csv": text.getvalue().encode(encoding)}
    root = make_folder(tmp_path_factory.mktemp("csv"), files)
    # `classes` settles the labels that differ only in punctuation, or look like lists.
    named = {"classes": sorted(set(labels)), "text_encoding": "cp1252"}
    if encoding == "utf-8":
        del named["text_encoding"]
    table = gather(root, labels=root / "a.csv", **named).table
    assert [table.classes[label] for label in table.labels()] == labels


@pytest.mark.parametrize("form", ["{}", "{}.0", "{:03}", "{:.18e}", "{:.0E}"])
def test_integers_are_stored_unchanged(convert, src, sheet, form):
    rows = "".join(f"{name},{form.format(n)}\n" for name, n in zip(TRUTH, (10, 0, 2), strict=True))
    result = convert(src, labels=sheet(rows))
    assert (result.labels, result.report.classes) == ([10, 0, 2], [])


def test_digits_that_classes_lists_are_names(convert, src, sheet):
    labels = sheet("a1,10\ncafé,2\nb.2,1\n")
    assert convert(src, labels=labels, classes=["1", "10", "2"]).labels == [1, 2, 0]


def test_numbered_images_are_told_from_labels_and_row_numbers(convert, tmp_path):
    text = ",image_id,label\n0,2,1\n1,0,2\n2,1,0\n"
    root = make_folder(
        tmp_path / "n", {"00.jpg": None, "01.jpg": None, "02.jpg": None, "a.csv": text}
    )
    assert convert(root, labels=root / "a.csv").labels == [2, 0, 1]
    (root / "a.csv").write_text("2,1\n0,2\n1,0\n")
    with pytest.raises(ValueError, match="the image could be in any of the columns 0, 1"):
        convert(root, labels=root / "a.csv")
    assert convert(root, labels=LabelFile(root / "a.csv", image=0)).labels == [2, 0, 1]


def test_a_first_row_without_its_image_is_no_header(convert, src):
    make_folder(src, {"p2.jpg": None, "p3.jpg": None, "a.csv": "p1,ant\np2,bee\np3,cat\n"})
    with pytest.raises(fastrec.ImageError, match="no image for line 1"):
        convert(src, labels=src / "a.csv")


def test_rows_of_another_split_label_nothing(convert, tmp_path):
    text = "val/1.jpg,8\ntrain/1.jpg,3\nval/2.jpg,9\n"
    root = make_folder(tmp_path, {"train/1.jpg": None, "train/2.jpg": None, "a.csv": text})
    result = convert(root / "train", labels=root / "a.csv", on_error="skip")
    assert (result.paths, result.labels) == (["1.jpg"], [3])


def test_further_columns_are_stored_as_extra(convert, src, sheet):
    text = "File;Breed;Age;Weight;Zip;Note\n"
    text += "a1;x;3;1,5;0123;a\ncafé;y;1 200;\u22122;4567;\nb.2;x;5;0,25;8;c\n"
    labels = LabelFile(sheet(text), label="breed", extra=["age", "weight", "zip", "note"])
    result = convert(src, labels=labels)
    assert result.labels == [0, 1, 0]
    assert repr(result.column("age")) == "[[3], [1200], [5]]"
    assert result.column("weight") == [[1.5], [-2.0], [0.25]]
    assert result.column("zip") == [[b"0123"], [b"4567"], [b"8"]]
    assert result.column("note") == [[b"a"], [b""], [b"c"]]


def test_a_file_of_extra_alone_leaves_the_labels_to_the_folders(convert, src, sheet):
    labels = LabelFile(sheet("a1,0.5\ncafé,\nb.2,2\n"), extra={"score": 1})
    result = convert(src, labels=labels)
    assert result.labels == [0, 0, 1]
    np.testing.assert_equal(result.column("score"), [[0.5], [np.nan], [2.0]])


@pytest.mark.parametrize(
    ("content", "name", "message", "left"),
    [
        (CLEAN + "ghost.jpg,cat\n", "ghost.jpg", "no image for line 5", 3),
        ("ghost.jpg,bird\n" + ROWS, "ghost.jpg", "no image for line 1", 3),
        ("ghost,cat\n" + STEMS, "ghost", "no image for line 1", 3),
        (CLEAN.replace("x/a1.jpg,cat\n", ""), "a1.jpg", "no row in", 2),
        (CLEAN.replace("x/a1.jpg,cat", "x/a1.jpg,"), "a1.jpg", "line 2 .* no label", 2),
        (CLEAN.replace("x/a1.jpg,cat", "x/a1.jpg,#N/A"), "a1.jpg", "only '#N/A'", 2),
        (CLEAN + "a1,bird\n", "a1.jpg", "line 2 .* and line 5 .* conflict", 2),
        (CLEAN.replace("r dog", "r, dog"), "café.jpg", "line 3 .* 3 values, not 2", 2),
        (CLEAN.replace("x/a1", "y/a1"), "a1.jpg", "no image for line 2", 2),
    ],
)
def test_a_bad_row_is_raised_or_skipped(convert, src, sheet, content, name, message, left):
    with pytest.raises(fastrec.ImageError, match=f"{name}: .*{message}"):
        convert(src, labels=sheet(content))
    result = convert(src, labels=sheet(content), on_error="skip")
    assert name in result.skipped
    assert len(result.names) == left
    assert result.names.items() <= TRUTH.items()


def test_a_name_that_fits_two_images_is_not_guessed(convert, src, sheet):
    make_folder(src, ["y/a1.jpg"])
    with pytest.raises(fastrec.ImageError, match=r"line 1 .* fits several .*x/a1.jpg.*y/a1.jpg"):
        convert(src, labels=sheet(STEMS))


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        (
            "f,age,size\na1,1,2\n",
            {},
            "line 1: the label could be in any of the columns 'age', 'size'",
        ),
        ("f,label,class\na1,1,x\n", {}, "'label', 'class'"),
        (CLEAN, {"label": "breed"}, "label='breed', but the header on line 1 has only"),
        (ROWS, {"label": "breed"}, "no line is a header"),
        (ROWS, {"label": 2}, "no such column"),
        ("a1,1\ncafé,l\nb.2,2\n", {}, "line 2: the label 'l' is a name"),
        ("a1,1\ncafé,0.5\n", {}, "line 2: the label '0.5' is not an integer"),
        ('f,x\na1,"1,234"\n', {"extra": "x"}, "line 2: the mark in '1,234'"),
        ('a1,"cat\ncafé,dog\n', {}, "line 1: a quotation mark"),
        ("a1.jpg\ncafé.jpg\n", {}, "no column holds labels"),
        ("image,label\nother.jpg,cat\n", {}, "no row names any of the images"),
        ("", {}, "no rows"),
        (b"PK\x03\x04...", {}, "save it as CSV"),
        (b"a1,cat\ncaf\x81,dog\n", {}, "name its text_encoding"),
    ],
)
def test_an_ambiguous_file_gets_the_line_and_the_cause(
    convert, src, sheet, content, columns, message
):
    with pytest.raises(fastrec.Error, match=f"labels.csv.*{message}"):
        convert(src, labels=LabelFile(sheet(content), **columns), on_error="skip")


def test_two_spellings_are_two_classes_only_if_classes_says_so(convert, src, sheet):
    labels = sheet(CLEAN.replace("png,cat", "png,Cat"))
    with pytest.raises(fastrec.Error, match=r"'cat' on line 2 and 'Cat' on line 4.*classes"):
        convert(src, labels=labels)
    assert convert(src, labels=labels, classes=["cat", "señor dog", "Cat"]).labels == [0, 1, 2]


def test_a_sequence_may_be_part_of_the_file(convert, src, sheet):
    with pytest.warns(UserWarning, match="2 annotations left unused"):
        result = convert([src / "x/café.jpg"] * 2, labels=sheet(CLEAN))
    assert result.column("class_name") == [["señor dog".encode()]] * 2
