"""`fastrec bench`. Its rates are never judged here, only what it does and reports."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage import data

import fastrec
from fastrec._bench import converting, cropping, files, quality
from fastrec._bench.crop_works import make_job
from fastrec._bench.race import Contender, Work, race
from fastrec._cli import main
from support.crops import check_crops, job_of_ramps

WORKS = ["write raw", "load raw", "write jpeg", "load jpeg"]
CROP_WORKS = ["random crops", "ImageNet recipe"]
SPECIALISTS = ("nvidia.dali", "spdl", "ffcv", "torch")
SCRIPT = """
import pathlib, sys, fastrec
from PIL import Image
src, dst = sys.argv[1:]
with fastrec.Writer(dst) as writer:
    for path in sorted(pathlib.Path(src).rglob("*.*")):
        image = Image.open(path).convert("RGB").resize((32, 32), Image.Resampling.NEAREST)
        writer.write({"pixels": image.tobytes()})
"""


@pytest.fixture
def photos(tmp_path):
    """The folder's name would do harm in a shell."""
    folder = tmp_path / "my $(touch x) photos"
    for number, name in enumerate(["a/0.jpg", "a/1.png", "b/2.jpg", "b/3.jpg"]):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(data.astronaut()[100 * number :, 80:][:150, :200]).save(folder / name)
    return folder


@pytest.fixture
def bench(capsys):
    def run(*arguments, status=0):
        assert main(["bench", "--size=32", "--rounds=1", *map(str, arguments)]) == status
        return capsys.readouterr()

    return run


def without(monkeypatch, *modules):
    import importlib.util

    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name, *more: None if name in modules else find(name, *more),
    )


def test_with_no_peers_it_is_the_released_run_and_imports_none(photos, tmp_path):
    program = """
import sys
from fastrec._cli import main
assert main(sys.argv[1:]) == 0
assert not {"cv2", "tensorflow", "PIL"} & set(sys.modules)
"""
    arguments = ["bench", photos, "--size=16", "--peers=none", "--scratch", tmp_path]
    output = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    heading, *rows = output.splitlines()
    assert heading == "4 images at 16x16, median of 3:"
    assert [row.rsplit(maxsplit=2)[0].strip() for row in rows] == WORKS
    assert list(tmp_path.iterdir()) == [photos]


def test_every_installed_peer_races_and_a_missing_one_is_named(bench, photos, monkeypatch, tf):
    without(monkeypatch, "simplejpeg", "numba", "torchvision", *SPECIALISTS)
    report = json.loads(bench(photos, "--json").out)
    assert report["count"] == 4 and list(report["images_per_second"]) == WORKS + CROP_WORKS
    assert report["missing"] == [
        {"contender": "simplejpeg, thread pool", "install": ["simplejpeg"]},
        {"contender": "DALI", "install": ["nvidia-dali-cuda120"]},
        {"contender": "SPDL", "install": ["spdl", "simplejpeg"]},
        {"contender": "FFCV", "install": ["ffcv", "numba", "simplejpeg"]},
        {"contender": "DataLoader", "install": ["torch", "torchvision"]},
    ]
    assert report["failed"] == []
    assert report["versions"]["fastrec"] == fastrec.__version__ and "pillow" in report["versions"]
    assert report["settings"]["size"] == 32 and report["machine"]["cores"] >= 1
    for work in WORKS:
        libraries = {it["contender"].split(",")[0] for it in report["rows"] if it["work"] == work}
        pools = set() if work == "load raw" else {"OpenCV", "Pillow"}
        assert libraries == {"fastrec", "tf.data", *pools}
    for row in report["rows"]:
        ours = report["images_per_second"][row["work"]]
        assert row["ratio"] == pytest.approx(ours / row["per_second"])
        assert row["range"][0] <= row["per_second"] <= row["range"][1]
    psnr = {it["contender"]: it["psnr"] for it in report["rows"] if it["work"] == "write raw"}
    # OpenCV does not antialias, and that is what its speed costs.
    assert psnr["fastrec"] > 40 > psnr["OpenCV, thread pool"] > 20


@pytest.mark.parametrize("encoding", ["raw", "jpeg"])
def test_peers_write_the_images_and_features_that_fastrec_writes(photos, tmp_path, encoding, tf):
    fastrec.write_dir(photos, tmp_path / "ours", size=64, encoding=encoding, labels="index")
    ours = {sample["path"]: sample for sample in fastrec.Dataset(tmp_path / "ours")}
    for peer in converting.peers(encoding):
        if not Contender("", print, modules=peer.modules).missing_packages():
            peer.run(converting.Job(photos, tmp_path / peer.name, 64, 2, encoding))
            theirs = list(fastrec.Dataset(tmp_path / peer.name))
            assert sorted(sample["path"] for sample in theirs) == sorted(ours)
            for sample in theirs:
                assert sample.keys() == ours[sample["path"]].keys()
                assert quality.psnr(sample["image"], ours[sample["path"]]["image"]) > 24


def test_the_table_and_the_plot(bench, photos, tmp_path, monkeypatch):
    without(monkeypatch, "tensorflow", "simplejpeg")
    text = bench(photos, "--plot", tmp_path / "bars.png").out
    assert "Not installed: tf.data (pip install tensorflow)" in text
    assert text.splitlines()[2].split() == [
        "work",
        "contender",
        "images/s",
        "range",
        "ratio",
        "PSNR",
    ]
    assert len(Image.open(tmp_path / "bars.png").getcolors(1 << 16)) > 3


def test_a_command_gets_its_paths_as_arguments(bench, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SCRIPT)
    command = f"{shlex.quote(sys.executable)} mine.py {{src}} {{dst}}"
    result = bench(photos, "--peers=none", "--json", "--scratch", photos, "--against", command)
    ours, theirs = json.loads(result.out)["rows"][-2:]
    assert (ours["contender"], theirs["contender"]) == ("fastrec", command)
    assert ours["work"] == theirs["work"] and ours["psnr"] > 40 > theirs["psnr"] > 15
    assert not result.err and not list(tmp_path.rglob("x"))


@pytest.mark.parametrize(
    ("program", "message"),
    [("raise SystemExit('no such model')", "no such model"), ("pass", "wrote nothing")],
)
def test_a_command_that_does_no_work_gets_no_rate(bench, photos, program, message):
    command = shlex.join([sys.executable, "-c", program, "{src}", "{dst}"])
    result = bench(photos, "--peers=none", "--against", command, status=1)
    assert message in result.err and not result.out


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--against=python mine.py", "must name both"),
        ("--against=a '{src} {dst}", "quotation"),
        ("--plot=bars.txt", ".png"),
        ("--threads=0", "threads"),
    ],
)
def test_bad_flags_are_refused_before_any_work(bench, flag, message):
    assert message in bench("no such folder", flag, status=2).err


def test_a_bad_image_is_named_once_and_given_to_nobody(bench, photos, monkeypatch):
    without(monkeypatch, "tensorflow", "simplejpeg")
    (photos / "a" / "cut.jpg").write_bytes((photos / "a" / "0.jpg").read_bytes()[:900])
    result = bench(photos, "--json")
    assert result.err.count(str(photos / "a" / "cut.jpg")) == 1
    assert json.loads(result.out)["count"] == 4 and json.loads(result.out)["failed"] == []
    assert (photos / "a" / "cut.jpg").exists()


def test_damage_that_only_a_full_decode_finds_stops_no_race(bench, photos, monkeypatch):
    without(monkeypatch, "tensorflow", "simplejpeg")
    path = photos / "a" / "late.jpg"
    Image.fromarray(data.coffee()).resize((2400, 2000)).save(path, progressive=True, quality=90)
    path.write_bytes(path.read_bytes()[:-30000] + path.read_bytes()[-20000:])
    result = bench(photos, "--json")
    assert result.err.count(str(path)) == 1 and json.loads(result.out)["count"] == 4


def test_a_large_folder_is_sampled_the_same_way_each_time(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BYTES_PER_THREAD", 100_000)
    for number in range(40):
        (photos / "a" / f"copy{number}.jpg").write_bytes(bytes(10_000))
    chosen = []
    for dst in (tmp_path / "one", tmp_path / "two"):
        files.copy_sample(files.list_images(photos), str(photos), dst, 8, 1)
        chosen.append({path.relative_to(dst) for path in dst.rglob("*.*")})
    assert chosen[0] == chosen[1] and 4 <= len(chosen[0]) <= 10


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_anyones_records_are_read_and_parsed(bench, tmp_path, tf, compression):
    with tf.io.TFRecordWriter(str(tmp_path / "a.tfrecord"), compression) as writer:
        for row in range(30):
            sometimes = {"note": "x"} if row % 3 == 1 else {}
            writer.write(fastrec.encode_example({"id": row, "words": [0.5] * row, **sometimes}))
    report = json.loads(bench(tmp_path, "--json").out)
    assert report["count"] == 30 and report["failed"] == []
    rows = [(row["work"], row["contender"]) for row in report["rows"]]
    assert rows == [(work, name) for work in ("read", "parse") for name in ("fastrec", "tf.data")]


def test_records_that_are_no_examples_are_only_read(bench, tmp_path):
    with fastrec.Writer(tmp_path / "records") as writer:
        writer.write(b"\xff\xff")
    report = json.loads(bench(tmp_path / "records", "--json", "--peers=none").out)
    assert [row["work"] for row in report["rows"]] == ["read"]


def test_contenders_take_turns_and_a_failing_peer_drops_out():
    calls = []

    def failing():
        calls.append("bad")
        raise ValueError("no luck\nand more")

    contenders = [Contender(name, lambda name=name: calls.append(name)) for name in "ab"]
    results = race(Work("w", 1, [*contenders, Contender("bad", failing)]), 2, lambda _: None, list)
    assert calls == ["a", "b", "bad", "a", "b", "a", "b"]
    assert [len(it.rates) for it in results] == [2, 2, 0]
    assert results[2].failure == "ValueError: no luck"


def test_psnr_finds_each_image_wherever_a_contender_put_it(photos):
    paths = files.list_images(photos)
    exact = [Image.open(path).resize((32, 32), Image.Resampling.BILINEAR) for path in paths]
    off_by_one = [np.asarray(image) ^ 1 for image in reversed(exact)]
    assert quality.Judge(paths, 32)(off_by_one) == pytest.approx(20 * np.log10(255))


@pytest.mark.parametrize("normalizes", [False, True])
def test_fastrec_does_the_job_that_the_specialists_are_given(tmp_path, normalizes):
    check_crops(cropping.with_fastrec, replace(job_of_ramps(tmp_path), normalizes=normalizes))


def test_the_specialists_get_only_the_jpegs_that_all_can_read(photos, tmp_path):
    Image.new("CMYK", (40, 40)).save(photos / "a" / "inks.jpg")
    Image.new("L", (40, 40)).save(photos / "a" / "grey.png", "JPEG")
    job = make_job(files.list_images(photos), tmp_path / "records", 32, 2)
    assert list(map(os.path.basename, job.paths)) == ["0.jpg", "grey.png", "2.jpg", "3.jpg"]
    assert len(fastrec.Records(job.records)) == 4
    assert make_job([str(photos / "a" / "1.png")], tmp_path / "none", 32, 2) is None


@pytest.mark.parametrize("shapes", [[(1, 32, 32, 3)] * 2, [(1, 32, 31, 3)] * 3])
def test_a_loader_that_does_less_gets_no_rate(shapes):
    job = cropping.Job(["a", "b", "c"], "", 32, 1, 1, normalizes=False)
    with pytest.raises(fastrec.Error, match="did not load every image"):
        cropping.checked_epochs(lambda _: lambda: map(np.zeros, shapes), job)()


def test_what_a_peer_writes_to_the_descriptors_is_not_shown(capfd):
    def writing(text):
        return lambda: [os.write(descriptor, text) for descriptor in (1, 2)]

    ours = Contender("ours", writing(b"ours "), is_required=True)
    race(Work("w", 1, [ours, Contender("peer", writing(b"peer "))]), 1, lambda _: None, list)
    assert capfd.readouterr() == ("ours ours ", "ours ours ")


@pytest.mark.parametrize(
    "ending", ["raise OSError('no libfoo')", "os.write(2, b'no libfoo'); os._exit(9)"]
)
def test_broken_peers_are_named_and_the_others_race(photos, tmp_path, cli, monkeypatch, ending):
    """TensorFlow runs in the bench's own process, and the specialists in theirs."""
    broken = tmp_path / "broken"
    for name in ("tensorflow", "torch", "torchvision"):
        (broken / name).mkdir(parents=True)
        noise = "import os; os.write(1, b'hello\\n'); os.write(2, b'starting\\n')"
        (broken / name / "__init__.py").write_text(f"{noise}\n{ending}")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(broken), *sys.path]))
    done = cli("bench", photos, "--size=32", "--rounds=1", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    report = json.loads(done.stdout)
    causes = {(it["work"], it["contender"]): it["cause"] for it in report["failed"]}
    expected = [(it, "tf.data") for it in WORKS] + [(it, "DataLoader") for it in CROP_WORKS]
    assert all(causes[it].endswith("no libfoo") for it in expected)
    assert {"fastrec", "Pillow, thread pool"} <= {it["contender"] for it in report["rows"]}
