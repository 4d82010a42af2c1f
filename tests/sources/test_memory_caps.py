"""Under `ulimit -v` a large input is converted or refused. It never aborts or panics."""

import gzip
import json
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.archives import make_zip, noise
from support.limits import run_limited

pytestmark = pytest.mark.linux

IMAGE = noise(0)

#: Each try is a child with more memory than the last, until one succeeds.
SWEEP = """
import os
from fastrec import write_dir
for spare in [12, 25, 50, 75, 100, 150, 200, 300, 450, 700, 1000, 2000]:
    if not os.fork():
        limit = (status("VmSize") + spare) << 20
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        try:
            print(write_dir({src!r}, "out", threads=2, **{options!r}).count, flush=True)
            os._exit(0)
        except (fastrec.Error, MemoryError) as error:
            assert isinstance(error, MemoryError) or "memory" in str(error), error
            print("refused", flush=True)
            os._exit(3)
    code = os.waitstatus_to_exitcode(os.wait()[1])
    assert code in (0, 3), (spare, code)
    if code == 0:
        break
"""


def count_after_refusals(src, first="", **options):
    code = first + SWEEP.format(src=src, options=options)
    *refusals, count = run_limited(code, ".", total=1 << 20).split()
    assert set(refusals) == {"refused"}
    return int(count)


def make_shard(members, format=tarfile.GNU_FORMAT):
    with gzip.open("s-0.tgz", "wb", 1) as file:
        for name, content in members:
            header = tarfile.TarInfo(name)
            header.size = len(content)
            file.write(header.tobuf(format) + content + bytes(-len(content) % 512))
        file.write(bytes(1024))
    return "s-0.tgz"


def make_coco(images, boxes):
    make_zip("a.zip", {f"{n}.png": IMAGE for n in range(images)})
    box = '{"image_id":%d,"category_id":1,"bbox":[0.25,1,2.5,2],"area":4.321}'
    listed = json.dumps([{"id": n, "file_name": f"{n}.png"} for n in range(images)])
    found = ",".join([",".join(box % n for n in range(images))] * (boxes // images))
    return f'{{"annotations":[{found}],"images":{listed},"categories":[{{"id":1}}]}}'


@pytest.mark.parametrize(("count", "length"), [(40, 1 << 20), (2, 16 << 20)])
def test_large_fields(count, length):
    fields = {"png": IMAGE, "json": b"1" * length}
    members = ((f"{n}.{kind}", it) for n in range(count) for kind, it in fields.items())
    assert count_after_refusals(make_shard(members)) == count


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_many_long_names(format):
    others = [(f"{n:04000}.npz", b"") for n in range(2500)]
    assert count_after_refusals(make_shard([("a.png", IMAGE), *others], format)) == 1


def test_many_boxes_on_one_image():
    Path("a.json").write_text(make_coco(1, 150_000))
    assert count_after_refusals("a.zip", boxes="a.json") == 1


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_a_large_zipped_file_of_labels(name):
    content = (
        make_coco(1, 1).replace("4.321", '"@"') if name == "a.json" else "file,label\n0.png,a@"
    )
    make_zip("a.zip", {"0.png": IMAGE})
    filler = "x" if name == "a.json" else "\0"
    make_zip("b.zip", {name: content.replace("@", filler * (20 << 20))}, zipfile.ZIP_DEFLATED)
    option = "boxes" if name == "a.json" else "labels"
    assert count_after_refusals("a.zip", **{option: f"b.zip/{name}"}) == 1


def test_long_paths_in_parquet():
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    images = [{"bytes": IMAGE, "path": f"{n:04000}"} for n in range(4000)]
    pq.write_table(pa.table({"image": images}), "a.parquet")
    assert count_after_refusals("a.parquet", "import pyarrow.parquet, pyarrow.compute") == 4000


@pytest.mark.parametrize("boxes", ["a.json", "b.zip/a.json"])
def test_a_coco_file_is_never_held(boxes):
    Path("a.json").write_text(text := make_coco(500, 300_000))
    make_zip("b.zip", {"a.json": text})
    Path("few.json").write_text(make_coco(500, 500))
    code = f"""
fastrec.write_dir("a.zip", "few", boxes="few.json", threads=2)
before = status("VmHWM")
fastrec.write_dir("a.zip", "out", boxes={boxes!r}, threads=2)
print(status("VmHWM") - before, len(fastrec.Dataset("out")[7]["boxes"]))
"""
    megabytes, count = map(int, run_limited(code, ".", total=1 << 20).split())
    assert megabytes << 20 < len(text) and count == 600
