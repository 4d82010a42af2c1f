"""Every platform gives the bytes that x86-64 Linux gives, and copes with its own kinds of names.

Other tests judge the pixels. After a deliberate change to them, put the new digests here.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastrec
from fastrec import transforms as T
from support.writing import add_images, make_photos

FIXTURES = Path(__file__).parent / "fixtures"
# Python itself needs this prefix for long paths on Windows, and fastrec must not.
LONG = "\\\\?\\" if os.name == "nt" else ""
CONVERSIONS = {
    "raw": {"size": 227},
    "exact": {"size": (50, 70), "exact": True, "filter": "lanczos", "fit": "pad"},
    "jpeg": {"size": 96, "fit": "shorter", "layout": "imagenet"},
    "png": {"size": 20, "encoding": "png", "color": "gray", "antialias": False},
    "gzip": {"size": 64, "compression": "gzip", "shards": 2},
}
DIGESTS = {
    "fixtures batches": "9335af077190cc55",
    "fixtures exact": "f80086d2303c3ef2",
    "fixtures gzip": "21e8c4b90bdd82da",
    "fixtures jpeg": "082220e90ddad885",
    "fixtures png": "62b6ebefb231b48f",
    "fixtures raw": "bf660592b9a032db",
    "imagenet batches": "9a2475382259a7a0",
    "imagenet exact": "90a50ef75f0524bd",
    "imagenet gzip": "ffe75c26e8b1bdc5",
    "imagenet jpeg": "6cd195f8b4073fca",
    "imagenet png": "831b9b07cf25f8b6",
    "imagenet raw": "5b289de3835337f5",
}


def digest(parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


@pytest.fixture(params=["fixtures", "imagenet"])
def src(request, tmp_path):
    if request.param == "imagenet":
        return request.getfixturevalue("data") / "imagenet"
    shutil.copytree(FIXTURES / "appendable-v1" / "photos", tmp_path / "fixtures")
    shutil.copytree(FIXTURES / "jpeg", tmp_path / "fixtures" / "odd")
    return tmp_path / "fixtures"


@pytest.mark.parametrize("name", CONVERSIONS)
def test_records_and_indexes_are_the_same_everywhere(src, tmp_path, name):
    report = fastrec.write_dir(src, tmp_path / "out", **CONVERSIONS[name])
    files = [*map(Path, report.shards), *sorted(tmp_path.glob("out/_fastrec/*.index"))]
    assert digest(map(Path.read_bytes, files)) == DIGESTS[f"{src.name} {name}"]


def test_batches_are_the_same_everywhere(src, tmp_path):
    fastrec.write_dir(src, tmp_path / "out", labels="index")
    recipe = [
        T.RandomResizedCrop(67),
        T.RandomHorizontalFlip(),
        T.RandomAffine(20, shear=10, interpolation="bilinear"),
        T.ColorJitter(0.4, 0.4, 0.4, 0.1),
        T.RandAugment(),
        T.GaussianBlur(7),
        T.Normalize(0.45, 0.225),
        T.ChannelsFirst(),
        T.RandomErasing(value="random"),
        T.RandomChoice([T.MixUp(num_classes=1000), T.CutMix(num_classes=1000)]),
    ]
    ds = fastrec.Dataset(tmp_path / "out").to_tuple("image", "label")
    loader = fastrec.Loader(ds, 5, shuffle=True, transform=recipe)
    arrays = (array.tobytes() for batch in loader for array in batch)
    assert digest(arrays) == DIGESTS[f"{src.name} batches"]


def test_images_that_lie_deeper_than_260_characters(tmp_path):
    name = "/".join(["d" * 60] * 5) + ".png"
    add_images(LONG + str(tmp_path / "photos"), [name])
    fastrec.write_dir(tmp_path / "photos", tmp_path / "records", size=8)
    assert fastrec.Dataset(tmp_path / "records")[0]["path"] == name


def test_a_dataset_that_lies_deeper_than_260_characters(tmp_path, pytestconfig):
    if os.name == "nt" and pytestconfig.option.emulated:
        pytest.skip("Wine 8 cannot resolve a path that long")
    deep = tmp_path.joinpath(*["d" * 60] * 5)
    make_photos(LONG + str(deep / "photos"), 4)
    for if_exists in ("error", "overwrite", "append"):
        fastrec.write_dir(deep / "photos", deep / "records", size=8, if_exists=if_exists)
        assert sorted(fastrec.Dataset(deep / "records")[:]["path"])[0] == "cat/000.png"


def test_the_console_need_not_have_every_character(tmp_path, cli):
    add_images(tmp_path / "photos", ["猫/1.png", "dog/1.png"])
    fastrec.write_dir(tmp_path / "photos", tmp_path / "records", size=8)
    result = cli("info", tmp_path / "records", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert result.returncode == 0 and "\\u732b" in result.stdout


def test_ctrl_c_without_a_signal_from_outside(tmp_path):
    """Windows has no SIGINT to send, so the process raises its own, as its console would."""
    program = """
import fastrec, glob, signal, threading, time
def interrupt():
    while not glob.glob(".fastrec-*/work-*/*receipt"):
        time.sleep(0.01)
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=interrupt, daemon=True).start()
paths = glob.glob("photos/*/*") * 4000
fastrec.write_dir(paths, "out", size=600, encoding="jpeg", filter="lanczos", shards=1000)
"""
    make_photos(tmp_path / "photos", 4)
    result = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert "KeyboardInterrupt" in result.stderr and not (tmp_path / "out").exists()
    assert 0 < len(list(tmp_path.glob(".fastrec-*/work-*/*receipt"))) < 500


@pytest.mark.skipif(os.name != "nt", reason="only Windows has such names")
def test_a_name_with_half_a_surrogate_pair(tmp_path):
    name = "cat/\ud800.png"
    try:
        add_images(tmp_path / "photos", [name])
    except OSError:
        pytest.skip("this file system refuses such names")
    fastrec.write_dir(tmp_path / "photos", tmp_path / "records", size=8)
    assert fastrec.decode_example(fastrec.Records(tmp_path / "records")[0])["path"] == [
        os.fsencode(name)
    ]
