"""Class names come through as they were typed, whatever the file's encoding."""

import random

import pytest

import fastrec
from fastrec._inputs.text import TextDecoder
from support.inputs import gather, make_folder

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WESTERN = ["piñata", "señor dog", "Größe", "œuf", "€uro", "ÀÉÎ", "µm", "½", "x±y", "cat"]
OTHERS = ["安全帽", "ねこ", "собака", "🙂", "Łódź", "한국"]
CODE_PAGES = [
    ("gbk", "安全帽"),
    ("Shift-JIS", "ねこ・犬"),
    ("windows-1251", "собака"),
    ("cp1250", "Łódź"),
    ("latin-1", "piñata"),
    ("mac-roman", "Größe"),
    ("cp874", "แมว"),
    ("euc-kr", "고양이"),
    ("big5", "安全帽"),
]


def voc(name, declared=None):
    head = f'<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox>"
    return f"{head}<annotation><object><name>{name}</name>{box}</object></annotation>"


@pytest.fixture
def classes_in(src):
    def read(file, content, **options):
        make_folder(src, {"a.jpg": None, file: content})
        argument = {"csv": "labels", "jsonl": "labels", "names": "classes"}.get(file.split(".")[1])
        options[argument or "boxes"] = src if file.endswith(".xml") else src / file
        return gather(src, **options).table.classes

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_utf_8_and_marked_text_need_no_argument(encoding):
    rng = random.Random(0)
    for _ in range(150):
        names = rng.sample(WESTERN + OTHERS, 2)
        line = rng.choice(["{1}\r\n", "{0}.jpg,{1}\n", "<name>{1}</name>"])
        text = "".join(line.format(n, rng.choice(names)) for n in range(rng.choice([1, 3, 80])))
        assert TextDecoder().decode(text.encode(encoding), "file") == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["cat", "piñata", "安全帽"])
def test_utf_16_without_a_mark_must_be_named(classes_in, encoding, name):
    content = f"file,label\r\na.jpg,{name}\r\n".encode(encoding)
    with pytest.raises(fastrec.Error, match="text_encoding"):
        classes_in("a.csv", content)
    assert classes_in("a.csv", content, text_encoding=encoding) == [name]


@pytest.mark.parametrize("family", ["utf-16", "utf-32"])
@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize("text", ["a.jpg,🙂\nb.jpg,x\n", "猫" * 9 + "," + "狗" * 8 + "\n"])
def test_a_named_wide_encoding_is_followed_without_a_mark(family, order, text):
    content = text.encode(f"{family}-{order}")
    assert TextDecoder(f"{family}-{order}").decode(content, "file") == text


@pytest.mark.parametrize("family", ["utf-16", "utf-32"])
@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize("named", ["", "-le", "-be"])
def test_a_mark_outranks_the_named_byte_order(family, order, named):
    text = "a.jpg,猫\nb.jpg,x\n"
    content = f"\ufeff{text}".encode(f"{family}-{order}")
    assert TextDecoder(family + named).decode(content, "file") == text


@pytest.mark.parametrize(("encoding", "name"), CODE_PAGES)
def test_text_encoding_serves_every_kind_of_file(classes_in, encoding, name):
    coco = '{"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 1, "name": "%s"}], '
    coco += '"annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 4, 4]}]}'
    files = {
        "a.csv": f"file,label\na.jpg,{name}\n",
        "a.jsonl": f'{{"file_name": "a.jpg", "label": "{name}"}}',
        "a.names": f"{name}\n",
        "a.xml": voc(name, "utf-8"),
        "a.json": coco % name,
    }
    for file, text in files.items():
        assert classes_in(file, text.encode(encoding), text_encoding=encoding) == [name]
        with pytest.raises(fastrec.Error, match="text_encoding"):
            classes_in(file, text.encode(encoding))


@pytest.mark.parametrize(("encoding", "name"), CODE_PAGES)
def test_an_xml_declaration_counts(classes_in, encoding, name):
    content = voc(name, encoding).encode(encoding)
    assert classes_in("a.xml", content) == [name]


def test_text_encoding_counts_before_a_declaration(classes_in):
    content = voc("Größe", "ISO-8859-1").encode("cp850")
    assert classes_in("a.xml", content, text_encoding="cp850") == ["Größe"]
    assert classes_in("a.xml", voc("安全", "GBK").encode(), text_encoding="utf-8") == ["安全"]


def test_a_wrong_text_encoding_is_refused(classes_in):
    with pytest.raises(ValueError, match="not the name of an encoding"):
        classes_in("a.csv", "a.jpg,cat", text_encoding="rot13")
    with pytest.raises(fastrec.Error, match="not in utf8"):
        classes_in("a.csv", "a.jpg,señor".encode("cp1252"), text_encoding="utf8")
