"""However a file is mangled, the outcome is a result or an error of fastrec's, never a crash."""

import contextlib
import random

import pytest

import fastrec
from support.inputs import gather, make_folder

ROUNDS = 400
SAMPLES = {
    "a.csv": 'Pets\n,image,label,age\n0,a.jpg,cat,"1,5"\n1,07,dog,2\nTotal,,,3\n',
    "a.xml": "<annotation><size><width>9</width></size><object><name>x</name><bndbox><xmin>1</xmin>"
    "<ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></object></annotation>",
    "a.json": '{"images": [{"id": 1, "file_name": "a.jpg", "width": 9}], '
    '"categories": [{"id": 2}], '
    '"annotations": [{"image_id": 1, "category_id": 2, "bbox": [1, 1, 2, 2]}]}',
    "a.jsonl": '{"file_name": "a.jpg", "label": "cat", "x": [1]}\n{"file_name": "7", "label": "b"}',
    "a.txt": "0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.9 0.1 0.5 0.9\n",
    "a.yaml": "path: .\ntrain: [images]\nnc: 2\nnames:\n  0: cat\n  1: no\n",
}
PIECES = ["", *',;\t \n"#&<>/[]{}.-0²', "1e999", "9" * 30, "null", "a.jpg", "&#0;", "\\ud800", "\0"]


def mangle(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice(PIECES) + text[start + rng.choice((0, 1, 1, 3, 12, 40)) :]
    return text


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_mangled_file_is_read_or_refused(src, name):
    path, rng, read = make_folder(src, ["a.jpg", "07.jpg"]) / name, random.Random(0), 0
    make_folder(src, {"07.txt": SAMPLES["a.txt"]} if name == "a.yaml" else {})
    choices = {
        "a.csv": [{"labels": path}, {"labels": fastrec.LabelFile(path, image=1, extra={"x": 3})}],
        "a.jsonl": [{"labels": path}, {"labels": fastrec.LabelFile(path, multi_label=True)}],
        "a.txt": [{"boxes": src, "on_error": "raise"}],
        "a.yaml": [{"boxes": path}],
        "a.xml": [{"boxes": src}],
        "a.json": [{"boxes": path}],
    }
    for _ in range(ROUNDS):
        path.write_text(mangle(SAMPLES[name], rng), "utf-8")
        with contextlib.suppress(fastrec.Error):
            read += bool(gather(src, **{"on_error": "skip"} | rng.choice(choices[name])).table)
    assert 0 < read < ROUNDS
