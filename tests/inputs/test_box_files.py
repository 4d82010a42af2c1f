import json
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

import fastrec
from support.inputs import HEIGHT, WIDTH, make_folder, mask

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TRUTH = {"a.jpg": [("señor", [1.5, 2, 9, 10]), ("cat", [0, 0, 4, 4])], "b.jpg": []}
CORNERS = ("xmin", "ymin", "xmax", "ymax")
SIZE = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
EMPTY = f"<annotation>{SIZE}</annotation>"
VOC = f"""<annotation><folder/><filename>a.jpg</filename>{SIZE}
<object><name>señor</name><pose/><difficult>1</difficult>
<bndbox><xmin>1.5</xmin><ymin>2</ymin><xmax>9</xmax><ymax>10</ymax></bndbox></object>
<object><name>cat</name><difficult/>
<bndbox><ymax>4</ymax><xmax>4</xmax><ymin>0</ymin><xmin>0</xmin></bndbox></object>
</annotation>"""
HEAD = "<part><name>head</name><bndbox><xmin>2</xmin><ymin>3</ymin><xmax>4</xmax><ymax>5</ymax></bndbox></part>"  # noqa: E501

SAME_XML = {
    "clean": VOC,
    "bom": VOC.encode("utf-8-sig"),
    "utf-16": ('<?xml version="1.0" encoding="utf-8"?>' + VOC).encode("utf-16"),
    "declared": ('<?xml version="1.0" encoding="cp850"?>' + VOC).encode("cp850"),
    "blank first line": '\n<?xml version="1.0"?>\n' + VOC,
    "namespace": VOC.replace("<annotation>", '<annotation xmlns="urn:voc">'),
    "capitals": VOC.replace("bndbox", "BndBox").replace("object", "Object"),
    "padding": VOC.replace(">cat<", ">\n cat\n<").replace(">9<", "> 9 <"),
    "references": VOC.replace("ñ", "&#241;").replace("cat", "<![CDATA[cat]]>"),
    "bare ampersand": VOC.replace("<folder/>", "<folder>R&D</folder>"),
    "decimal comma": VOC.replace("1.5", "1,5"),
    "parts": VOC.replace("<pose/>", HEAD),
    "empty object": VOC.replace("<folder/>", "<object/>"),
    "no size": VOC.replace(SIZE, "<size><width>0</width><height/></size>"),
    "stale filename": VOC.replace("a.jpg", "b.jpg"),
}

COCO = json.dumps(
    {
        "images": [
            {"id": 0, "file_name": "a.jpg", "width": WIDTH, "height": HEIGHT},
            {"id": 7, "file_name": "b.jpg"},
        ],
        "annotations": [
            {"id": 1, "image_id": 0, "category_id": 0, "bbox": [1.5, 2, 7.5, 8], "area": 60},
            {"id": 2, "image_id": 0, "category_id": 90, "bbox": [0, 0, 4, 4], "iscrowd": 1},
        ],
        "categories": [
            {"id": 90, "name": "cat"},
            {"id": 0, "name": "señor"},
            {"id": 5, "name": "ox"},
        ],
    },
    ensure_ascii=False,
)
SAME_JSON = {
    "clean": COCO,
    "bom": COCO.encode("utf-8-sig"),
    "utf-16": COCO.encode("utf-16"),
    "escaped": json.dumps(json.loads(COCO), indent=2, sort_keys=True),
    "numbers as text": json.dumps(json.loads(COCO, parse_int=str, parse_float=str)),
    "numbers as floats": json.dumps(json.loads(COCO, parse_int=float)),
    "decomposed": COCO.replace("ñ", "n\u0303"),
    "nan": COCO.replace("60", "NaN"),
    "edited by hand": "// mine\n" + COCO.replace("}]", "}, /* last */ ]"),
    "a long comment": COCO.replace("}]", "}, /*" + " ]é" * 30_000 + "*/ ]"),
    "ctrl-z": COCO + "\x1a",
    "paths": COCO.replace('"a.jpg', '"data\\\\a.jpg').replace('"b.jpg', '"data/b.jpg'),
    "urls": COCO.replace('"file_name": "', '"coco_url": "http://example.org/2017/'),
    "detectron2": COCO.replace("7.5, 8]", '9, 10], "bbox_mode": 0').replace(
        '"iscrowd"', '"bbox_mode": 1, "iscrowd"'
    ),
    "polygons": COCO.replace(
        '"area"', '"segmentation": [[2, 2, 9, 2, 9, 9]], "x": "a//b,]", "area"'
    ),
}


def boxes_of(result):
    """Each path's names and corners, from the detection layout."""
    found = {}
    for path, record in zip(result.paths, result.records, strict=True):
        names = [result.report.classes[label] for label in record["image/object/class/label"]]
        assert [name.encode() for name in names] == record["image/object/class/text"]
        corners = np.transpose([record[f"image/object/bbox/{key}"] for key in CORNERS])
        scale = (record["image/width"] + record["image/height"]) * 2
        found[path] = list(zip(names, (corners * scale).round(2).tolist(), strict=True))
    return found


@pytest.fixture
def detect(convert, src, tmp_path):
    """detect(annotation files, **options)"""
    make_folder(src, TRUTH.keys())

    def run(files, **options):
        folder = make_folder(tmp_path / "notes", files)
        boxes = folder / "a.json" if "a.json" in files else folder
        return convert(src, boxes=boxes, layout="detection", **options)

    return run


@pytest.mark.parametrize("content", SAME_XML.values(), ids=SAME_XML)
def test_voc_as_tools_save_it(detect, content):
    result = detect({"a.xml": content, "b.XML": EMPTY, "classes.txt": "cat"})
    assert boxes_of(result) == TRUTH
    assert result.report.classes == ["background", "cat", "señor"]
    assert result.column("image/object/difficult") == [[1, 0], []]


@pytest.mark.parametrize("content", SAME_JSON.values(), ids=SAME_JSON)
def test_coco_as_tools_save_it(detect, content):
    result = detect({"a.json": content})
    assert boxes_of(result) == TRUTH
    assert result.report.classes == ["background", "señor", "ox", "cat"]
    assert result.column("image/object/is_crowd") == [[0, 1], []]
    assert result.column("image/source_id") == [[b"0"], [b"7"]]


@pytest.mark.parametrize(
    "files", [{"a.xml": VOC, "b.xml": EMPTY + "<!-- é -->"}, {"a.json": COCO}], ids=["voc", "coco"]
)
def test_windows_1252_must_be_named(detect, files):
    files = {name: text.encode("cp1252") for name, text in files.items()}
    with pytest.raises(fastrec.Error, match=r"text_encoding.*'cp1252'"):
        detect(files)
    assert boxes_of(detect(files, text_encoding="cp1252")) == TRUTH


def test_an_xml_file_of_another_name_pairs_by_its_filename(detect):
    assert boxes_of(detect({"0001.xml": VOC, "b.xml": EMPTY})) == TRUTH


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'<!DOCTYPE a [<!ENTITY e0 "x">{BOMB}]>' + VOC.replace("cat", "&e9;"), "never expanded"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "b.xml">]>' + VOC.replace("cat", "&e;"), "never expanded"),
        ('<!DOCTYPE a SYSTEM "b.xml">' + VOC.replace("cat", "&e;"), "never expanded"),
        (VOC[:-20], "not well-formed XML: .*line 5"),
        ("", "empty"),
        ("<html/>", "no PASCAL VOC file"),
        (VOC.replace("1.5", "nan"), r"object 1 \(señor\): <xmin> is 'nan'"),
        (VOC.replace("1.5", "1,500"), "not a plain number"),
        (VOC.replace("<name>cat</name>", "<name/>"), "object 2 has no <name>"),
        (VOC.replace("bndbox", "polygon"), "no <bndbox>"),
    ],
)
def test_a_bad_xml_file_is_raised_or_skipped(detect, content, message):
    files = {"a.xml": content, "b.xml": EMPTY}
    with pytest.raises(fastrec.ImageError, match=f"a.xml: .*{message}"):
        detect(files)
    result = detect(files, on_error="skip")
    assert (result.paths, list(result.skipped)) == (["b.jpg"], ["a.jpg"])


def test_boxes_given_as_fractions_are_refused(detect):
    fractions = COCO.replace("1.5, 2, 7.5, 8", "0.1, 0.2, 0.5, 0.81").replace("4, 4]", "1, 1]")
    with pytest.raises(fastrec.ImageError, match="fractions of the sides"):
        detect({"a.json": fractions})


def test_voc_orphans_are_reported(detect):
    result = detect({"a.xml": VOC, "ghost.xml": EMPTY}, on_error="skip")
    assert (result.paths, set(result.skipped)) == (["a.jpg"], {"ghost.xml", "b.jpg"})


@pytest.mark.parametrize(
    ("old", "new", "message", "left"),
    [
        ("b.jpg", "ghost.jpg", "no image for the file_name 'ghost.jpg'", ["a.jpg"]),
        ('2, "image_id": 0', '2, "image_id": 3', "id 2 has image_id 3", ["a.jpg", "b.jpg"]),
        ('"category_id": 90', '"category_id": 91', "id 2 has category_id 91", ["b.jpg"]),
        ("[0, 0, 4, 4]", "[0, 0, 4]", r"the bbox \[0, 0, 4\]", ["b.jpg"]),
        ("[0, 0, 4, 4]", '[0, 0, 4, 4], "bbox_mode": 3', "bbox_mode 3", ["b.jpg"]),
        ("[0, 0, 4, 4]", "null", "id 2 has no bbox", ["b.jpg"]),
    ],
)
def test_a_bad_coco_item_is_raised_or_skipped(detect, old, new, message, left):
    files = {"a.json": COCO.replace(old, new)}
    with pytest.raises(fastrec.ImageError, match=message):
        detect(files)
    result = detect(files, on_error="skip")
    assert result.paths == left
    assert result.skipped


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (COCO[:-30], "line 1 column"),
        ("[]", "expected a COCO object"),
        ("{'images': []}", "key must be a string at line 1 column 2"),
        ('{"shapes": []}', 'no "images"'),
        ('{/* a\nb */"images": [,],\n"x": NaN,\n"y": nan}', "line 4"),
        pytest.param(COCO.replace("b.jpg", "b" * 4097), "image 7: too large.*4096", id="file_name"),
        pytest.param(COCO.replace('"ox"', f'"{"x" * 4097}"'), "too large.*4096", id="class"),
        pytest.param(
            COCO.replace("60", '60, "by": "é"').encode().replace(b"\xc3\xa9", b"\xe9"),
            "text_encoding",
            id="mixed",
        ),
        (COCO.replace('"id": 7', '"id": 0'), "both have id 0"),
        (COCO.replace('"id": 5', '"id": 90'), "both have id 90"),
    ],
)
def test_an_unusable_coco_file_cannot_be_skipped(detect, content, message):
    with pytest.raises(fastrec.Error, match=f"a.json: .*{message}"):
        detect({"a.json": content}, on_error="skip")


@pytest.mark.parametrize("annotations", [{}, {"annotations": []}, {"annotations": None}])
def test_a_coco_file_without_annotations_is_a_test_split(detect, annotations):
    split = {key: json.loads(COCO)[key] for key in ("images", "categories")} | annotations
    result = detect({"a.json": json.dumps(split)})
    assert boxes_of(result) == {"a.jpg": [], "b.jpg": []}
    assert result.report.classes == ["background", "señor", "ox", "cat"]


@pytest.mark.parametrize("seed", range(4))
def test_the_items_of_a_coco_file_may_come_in_any_order(detect, seed):
    rng, coco = np.random.default_rng(seed), json.loads(COCO)
    names = {category["id"]: category["name"] for category in coco["categories"]}
    coco["annotations"], expected = [], {"a.jpg": [], "b.jpg": []}
    for _ in range(2000):
        image, category = rng.choice(coco["images"]), rng.choice(list(names)).item()
        x, y, width, height = bbox = (rng.integers(4, 20, 4) / 4).tolist()
        # With odd seeds some annotations have no image, for which the file is read again.
        image_id = 99 if seed % 2 and rng.random() < 0.01 else image["id"]
        coco["annotations"].append({"image_id": image_id, "category_id": category, "bbox": bbox})
        if image_id != 99:
            expected[image["file_name"]].append((names[category], [x, y, x + width, y + height]))
    text = json.dumps({key: coco[key] for key in rng.permutation(list(coco))})
    result = detect({"a.json": text}, on_error="skip")
    assert boxes_of(result) == expected
    assert len(result.report.skipped) == 2000 - sum(map(len, expected.values()))


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("wrong", ['"bbox" [', '"bbox": [1 '])
def test_a_fault_deep_in_a_coco_file_is_placed_as_python_places_it(detect, indent, wrong):
    coco = json.loads(COCO)
    coco["annotations"] *= 4000
    text = wrong.join(json.dumps(coco, indent=indent).rsplit('"bbox": [', 1))
    with pytest.raises(json.JSONDecodeError) as oracle:
        json.loads(text)
    with pytest.raises(
        fastrec.Error, match=f"line {oracle.value.lineno} column {oracle.value.colno}$"
    ):
        detect({"a.json": text})


def test_classes_number_the_boxes(detect):
    result = detect({"a.json": COCO}, classes=["cat", "dog", "señor"])
    assert result.column("image/object/class/label") == [[3, 1], []]
    with pytest.raises(ValueError, match="the class 'señor'"):
        detect({"a.json": COCO}, classes=["cat"])


def test_images_and_boxes_keep_their_own_classes(convert, src):
    make_folder(src, {"day/a.jpg": None, "night/b.jpg": None, "a/a.xml": VOC, "a/b.xml": EMPTY})
    result = convert(src, boxes=src / "a")
    assert result.names == {"day/a.jpg": "day", "night/b.jpg": "night"}
    assert (result.labels, result.column("box_labels")) == ([0, 1], [[1, 0], []])


def test_appending_keeps_the_ids_of_boxes(detect, src, tmp_path):
    options = {"dst": tmp_path / "out", "if_exists": "append"}
    detect({"a.xml": VOC, "b.xml": EMPTY}, **options)
    make_folder(src, ["c.jpg"])
    result = detect({"c.xml": VOC.replace("señor", "ant")}, **options)
    assert result.report.classes == ["background", "cat", "señor", "ant"]
    assert [name for name, _ in boxes_of(result)["c.jpg"]] == ["ant", "cat"]


def test_real_voc_files(convert, data):
    result = convert(data / "voc/JPEGImages", boxes=data / "voc/Annotations", layout="detection")
    assert len(result.paths) == 3
    for path, found in boxes_of(result).items():
        objects = ElementTree.parse(data / "voc/Annotations" / f"{path[:-4]}.xml").findall("object")
        assert [name for name, _ in found] == [one.findtext("name") for one in objects]
        expected = [[float(one.findtext(f"bndbox/{key}")) for key in CORNERS] for one in objects]
        np.testing.assert_allclose([corners for _, corners in found], expected, atol=0.01)


def test_real_coco_file(convert, data):
    coco = json.loads((data / "coco/annotations.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    found = boxes_of(
        convert(data / "coco", boxes=data / "coco/annotations.json", layout="detection")
    )
    assert sum(map(len, found.values())) == 12
    for image in coco["images"]:
        own = [one for one in coco["annotations"] if one["image_id"] == image["id"]]
        labels, corners = zip(*found[image["file_name"]], strict=True)
        assert list(labels) == [names[one["category_id"]] for one in own]
        expected = [[x, y, x + w, y + h] for x, y, w, h in (one["bbox"] for one in own)]
        np.testing.assert_allclose(corners, expected, atol=0.01)


@pytest.mark.parametrize("boxes", ["notes", "notes/a.json"])
def test_an_executor_gets_every_annotation(convert, src, tmp_path, boxes):
    notes = {"a.xml": VOC, "b.xml": EMPTY, "a.json": COCO, "a.png": mask(1), "b.png": mask(2)}
    folder = make_folder(tmp_path / "notes", notes)
    options = {"boxes": tmp_path / boxes, "masks": folder, "labels": str, "extra": {"x": str.upper}}
    here = convert(make_folder(src, TRUTH.keys()), shards=2, **options)
    with ThreadPoolExecutor(1) as executor:
        there = convert(src, shards=2, executor=executor, **options)
    assert there.records == here.records
    assert (there.masks, there.column("x")) == ({"a.jpg": 1, "b.jpg": 2}, [[b"A.JPG"], [b"B.JPG"]])
