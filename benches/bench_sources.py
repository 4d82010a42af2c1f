"""Archives, Parquet, memory and records to 227x227 records, against the same files in a folder."""

import io
import os
import shutil
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import convert_peers as peers
import fastrec
from fastrec._bench import decoders
from measure import emptier, peak_megabytes

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_DATASETS_OFFLINE", "1")

AT_LEAST = 1000
FOLDER = "fastrec, the same files in a folder"
ARCHIVES = ["a.tar", "stored.zip", "deflated.zip", "a.tar.gz"]
PARQUET_FILES = ["pyarrow.parquet", "datasets.parquet"]


def convert(src, dst):
    return fastrec.write_dir(src, dst, size=peers.SIDE, progress=False)


def write_tar(path, members, mode="w", **options):
    with tarfile.open(path, mode, **options) as archive:
        for name, content in members:
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return path


def with_images(table):
    import datasets

    return datasets.Dataset(table).cast_column("image", datasets.Image(decode=False))


@pytest.fixture(scope="module")
def packed(images, tmp_path_factory):
    """A folder that holds the photographs in every form, repeated until they are enough."""
    home = tmp_path_factory.mktemp("packed")
    paths = sorted(peers.list_images(images))
    paths *= -(-AT_LEAST // len(paths))
    files = {f"{n:05}{Path(path).suffix}": Path(path).read_bytes() for n, path in enumerate(paths)}
    (home / "folder").mkdir()
    for name, content in files.items():
        (home / "folder" / name).write_bytes(content)
    for name, method in (("stored", zipfile.ZIP_STORED), ("deflated", zipfile.ZIP_DEFLATED)):
        with zipfile.ZipFile(home / f"{name}.zip", "w", method) as archive:
            for member in files.items():
                archive.writestr(*member)
    write_tar(home / "a.tar", files.items())
    write_tar(home / "a.tar.gz", files.items(), "w:gz", compresslevel=6)
    column = [{"bytes": content, "path": name} for name, content in files.items()]
    table = pa.table({"image": column})
    # pyarrow compresses the images, and `datasets` stores them as they are in far larger groups.
    pq.write_table(table, home / "pyarrow.parquet", row_group_size=100)
    with_images(table).to_parquet(home / "datasets.parquet")
    fastrec.write_dir(home / "folder", home / "records", shuffle=False)
    yield home, list(files.values())
    shutil.rmtree(home)


def unpack_then(peer, command, out):
    (out / "unpacked").mkdir()
    subprocess.run(command, cwd=out / "unpacked", check=True)
    peer(out / "unpacked", out / "peer.tfrecord")


def after_unpacking(command, out):
    """The fastest peer of the benchmark of folders."""
    fastest = peers.pool(decoders.simplejpeg_raw)
    return {f"{command[0]}, then pool: simplejpeg": partial(unpack_then, fastest, command, out)}


def datasets_with_pillow(path, out):
    """The table is read straight into memory, which spares the copy in the library's cache."""
    rows = with_images(pq.read_table(path)).shuffle(seed=0, keep_in_memory=True)

    def record(number):
        with Image.open(io.BytesIO(rows[number]["image"]["bytes"])) as image:
            image.draft("RGB", (peers.SIDE, peers.SIDE))
            rgb = image if image.mode == "RGB" else image.convert("RGB")
            pixels = rgb.resize((peers.SIDE, peers.SIDE), Image.Resampling.BILINEAR)
        return peers.example(pixels.tobytes(), number)

    with ThreadPoolExecutor(peers.THREADS) as threads:
        peers.write_synced(threads.map(record, range(len(rows))), out / "peer.tfrecord")


@pytest.mark.parametrize("name", [*ARCHIVES, *PARQUET_FILES, "bytes", "records"])
def test_a_source(name, packed, race, tmp_path):
    (home, contents), out = packed, tmp_path / "out"
    path, others = home / name, {FOLDER: partial(convert, home / "folder", out / "records")}
    if name.endswith(".zip"):
        others |= after_unpacking(["unzip", "-q", path], out)
    elif name == "a.tar.gz":
        others |= after_unpacking(["tar", "-xzf", path], out)
    elif name in PARQUET_FILES:
        others["datasets, pool: Pillow with draft"] = partial(datasets_with_pillow, path, out)

    def ours():
        src = contents if name == "bytes" else fastrec.Dataset(path) if name == "records" else path
        assert convert(src, out / "records").count == len(contents)

    work = f"photographs from {name.removeprefix('a.').replace('.zip', ' zip')} to raw"
    race(work, len(contents), ours, others, before=emptier(out))


@pytest.mark.parametrize("kind", ["zip", "tar.gz", "parquet"])
def test_ten_times_the_images(kind, race, tmp_path):
    """Tiny images, so that the time is that of listing and ordering them."""
    file, count, out = io.BytesIO(), 3000, tmp_path / "out"
    Image.new("RGB", (16, 16)).save(file, "JPEG")
    for size in (count, 10 * count):
        members = [(f"{n % 10}/{n}.jpg", file.getvalue()) for n in range(size)]
        path = tmp_path / f"{size}.{kind}"
        if kind == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                for member in members:
                    archive.writestr(*member)
        elif kind == "tar.gz":
            write_tar(path, members, "w:gz", compresslevel=1)
        else:
            pq.write_table(pa.table({"image": [content for _, content in members]}), path)

    def run(size, dst):
        fastrec.write_dir(tmp_path / f"{size}.{kind}", out / dst, size=8, progress=False)

    def ten_runs():
        for number in range(10):
            run(count, str(number))

    work, tenths = (
        f"{10 * count:,} tiny images from {kind}",
        {"fastrec, ten runs of a tenth": ten_runs},
    )
    race(work, 10 * count, partial(run, 10 * count, "all"), tenths, before=emptier(out))


def test_memory_for_a_gigabyte_of_tar_gz(packed, figure, tmp_path):
    """Photographs do not compress, so the gzip stream is stored, which is far quicker to make."""
    _, contents = packed
    count = 10**9 * len(contents) // sum(map(len, contents)) + 1
    members = ((f"{n % 100}/{n}.jpg", contents[n % len(contents)]) for n in range(count))
    path = write_tar(tmp_path / "a.tar.gz", members, "w:gz", compresslevel=0, copybufsize=1 << 20)
    program = "import fastrec, sys\nfastrec.write_dir(*sys.argv[1:], size=227, encoding='jpeg')\n"
    peak = peak_megabytes(program, path, tmp_path / "out")
    figure(f"peak memory, a tar.gz of {path.stat().st_size / 1e9:.1f} GB", f"{peak:.0f} MB")
