"""An archive gives the records that its unpacked folder gives."""

import gzip
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.archives import converted, files_of, make_tar, make_zip
from support.writing import Inline, Interrupted, names_in, stored

COMMANDS = {
    "stored.zip": "zip -q0r {out} .",
    "deflated.zip": "zip -qr {out} .",
    "zip64.zip": "zip -qr -fz {out} .",
    "streamed.zip": "zip -qr - . | cat > {out}",
    "gnu.tar": "tar --format=gnu -cf {out} .",
    "pax.tar": "tar --format=pax -cf {out} cat dog",
    "a.tgz": "tar -czf {out} .",
    "a.tar.bz2": "tar -cf - . | bzip2 > {out}",
    "a.tar.xz": "tar -cf - . | xz > {out}",
    "a.tar.zst": "tar -cf - . | zstd > {out}",
}


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.posix
def test_the_archives_of_real_tools(name, folder, expected):
    tools = [step.split()[0] for step in COMMANDS[name].split("|")]
    if not all(map(shutil.which, tools)):
        pytest.skip(f"needs {tools}")
    command = COMMANDS[name].format(out='"$0"')
    if sys.platform == "darwin":
        command = command.replace("--format=gnu", "--format=gnutar")
    subprocess.run(["sh", "-c", command, Path(name).absolute()], cwd=folder, check=True)
    assert converted(name, "out") == converted(name, "one", threads=1) == expected
    assert names_in(".") == sorted([name, "one", "out"])


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_each_method_of_zipfile_in_any_order(method, files, expected):
    assert converted(make_zip("a.zip", reversed(files.items()), method), "out") == expected


def test_kept_files_and_the_estimated_number_of_shards_are_the_folders(files, folder):
    options = {"size": None, "shards": None, "shard_size": 9000}
    ours = converted(make_tar("a.tgz", files, "w:gz"), "out", **options)
    assert ours == converted(folder, "folder", **options) and len(ours[1]) > 2


def test_a_zip_from_macos(files, expected):
    clutter = {f"__MACOSX/{name.replace('/', '/._')}": b"\0\5\26\7" for name in files}
    make_zip("a.zip", {"cat/": b"", "dog/": b"", **files, **clutter, ".DS_Store": b"\0"})
    assert converted("a.zip", "out") == expected


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_names_without_the_flag_for_utf8(encoding, files):
    name = "café/é.png".encode(encoding)
    stand_in = b"x" * len(name)
    make_zip("a.zip", {stand_in.decode(): files["cat/000.png"]})
    Path("a.zip").write_bytes(Path("a.zip").read_bytes().replace(stand_in, name))
    report = fastrec.write_dir(
        "a.zip", "out", text_encoding=None if encoding == "utf-8" else encoding
    )
    assert (report.classes, stored(report.shards)) == (["café"], ["café/é.png"])


def test_backslashes_between_folders(files, expected):
    make_zip("a.zip", {name.replace("/", "\\"): content for name, content in files.items()})
    assert converted("a.zip", "out") == expected


def test_more_members_than_sixteen_bits_count(files):
    filler = {f"notes/{number}": b"" for number in range(66_000)}
    report = fastrec.write_dir(make_zip("a.zip", filler | files), "out", size=4)
    assert (report.count, len(report.ignored)) == (12, 66_000)


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_long_names_and_links(format, mode, folder):
    shutil.copytree(folder, "in")
    long = Path("in/cat", "é" * 100, "n" * 200 + ".jpg")
    long.parent.mkdir()
    shutil.copy("in/cat/002.jpg", long)
    os.link(long, "in/dog/hard.jpg")
    os.symlink(f"../{long.relative_to('in')}", "in/dog/soft.jpg")
    os.mkdir("in/empty")
    with tarfile.open("a.tar", mode, format=format) as archive:
        archive.add("in", ".")
    assert converted("a.tar", "out") == converted("in", "folder")


def test_joined_tars_and_padding_after_gzip(files, expected):
    members = list(files.items())
    halves = [Path(make_tar("half", half)).read_bytes() for half in (members[:5], members[5:])]
    Path("a.tgz").write_bytes(b"".join(map(gzip.compress, halves)) + bytes(700))
    assert converted("a.tgz", "out") == expected


@pytest.mark.parametrize("make", [make_zip, make_tar])
def test_a_folder_inside(make, files, expected):
    name = "a.zip" if make is make_zip else "a.tar"
    make(name, {f"pets/{split}/{path}": it for path, it in files.items() for split in ("t", "t2")})
    assert converted(f"{name}/pets/t", "out") == converted(f"{name}/pets/t/", "slash") == expected
    with pytest.raises(FileNotFoundError, match=r"pets[/\\]+val"):
        fastrec.write_dir(f"{name}/pets/val", "missing")


def test_a_list_of_paths_inside(files):
    paths = [f"{make_zip('a.zip', files)}/{name}" for name in ("dog/001.jpg", "cat/002.jpg")]
    assert stored(fastrec.write_dir(paths, "out", shuffle=False).shards) == paths


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_splits_inside(name, files, expected):
    members = {f"pets/train/{path}": content for path, content in files.items()}
    members["pets/val/dog/1.jpg"] = files["dog/001.jpg"] + b"\0"
    make_zip(name, members) if name == "a.zip" else make_tar(name, members, "w:gz")
    reports = fastrec.write_splits(name, "out", size=16, shards=3)
    assert [Path(shard).read_bytes() for shard in reports["train"].shards] == expected[1]
    assert stored(reports["val"].shards, "label") == [1]


@pytest.fixture
def by_class(files):
    """An archive for each class, as ImageNet has."""
    os.mkdir("classes")
    Path("classes/README").write_text("About these files")
    for name, make in (("cat.tar", make_tar), ("dog.zip", make_zip)):
        make(f"classes/{name}", {p[4:]: it for p, it in files.items() if p[:3] == name[:3]})
    return ["classes/dog.zip", "classes/cat.tar"]


def test_each_of_several_archives_stands_for_a_folder(by_class, expected):
    sources = {"list": by_class, "folder": "classes", "glob": "classes/*.[tz]*"}
    for name, src in sources.items():
        assert converted(src, name) == expected
    assert fastrec.write_dir("classes", "classes/cat").ignored == [str(Path("classes/README"))]


def test_the_classes_are_found_under_the_archive_and_its_wrapper(files, expected):
    os.mkdir("in")
    make_zip("in/a.zip", {f"pets/{name}": content for name, content in files.items()})
    for number, src in enumerate(["in", "in/a.zip"]):
        assert fastrec.write_dir(src, f"out{number}").classes == sorted(
            {it.split("/")[0] for it in files}
        )
    assert converted("in/a.zip/pets", "out") == expected


def test_a_tar_of_archives(by_class, expected):
    assert converted(make_tar("all.tar", files_of("classes")), "out") == expected
    assert converted("all.tar", "tasks", executor=Inline()) == expected


def test_an_archive_beside_images_is_named_in_a_warning(folder, files):
    shutil.copytree(folder, "in")
    make_zip("in/more.zip", files)
    with pytest.warns(UserWarning, match=r"more\.zip.*src") as warnings:
        assert fastrec.write_dir("in", "out").count == 12
    assert len(warnings) == 1


def test_labels_masks_and_boxes_inside(folder, files):
    shutil.copytree(folder, "set/images")
    for kind in ("masks", "xml"):
        Path("set", kind).mkdir()
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "eye"}]}
    for number, (name, content) in enumerate(files.items()):
        size, stem = Image.open(io.BytesIO(content)).size, Path(name).stem
        Image.new("L", size, number).save(f"set/masks/{stem}.png")
        corners = f"<xmin>{number}</xmin><ymin>2</ymin><xmax>30</xmax><ymax>30</ymax>"
        box = f"<object><name>eye</name><bndbox>{corners}</bndbox></object>"
        Path(f"set/xml/{stem}.xml").write_text(f"<annotation>{box}</annotation>")
        coco["images"].append({"id": number, "file_name": name})
        coco["annotations"].append(
            {"image_id": number, "category_id": 1, "bbox": [number, 1, 9, 9]}
        )
    Path("set/coco.json").write_text(json.dumps(coco))
    Path("set/labels.csv").write_text("file,label\n" + "".join(f"{p},{p[-5]}x\n" for p in files))
    make_zip("a.zip", files_of("set"), zipfile.ZIP_DEFLATED)
    make_tar("a.tgz", files_of("set"), "w:gz")
    cases = [
        {"labels": "labels.csv", "masks": "masks", "boxes": "xml"},
        {"masks": "masks/{stem}.png", "boxes": "coco.json"},
    ]
    for number, case in enumerate(cases):
        results = [
            converted(
                f"{images}/images",
                f"{number}{images}{others}out",
                **{k: f"{others}/{v}" for k, v in case.items()},
            )
            for images, others in [
                ("set", "set"),
                ("a.zip", "a.zip"),
                ("a.tgz", "a.tgz"),
                ("set", "a.zip"),
                ("a.zip", "set"),
            ]
        ]
        assert all(result == results[0] for result in results)


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tgz"])
def test_resuming_and_appending(name, files, expected):
    def pack(members):
        return (
            make_zip(name, members)
            if name == "a.zip"
            else make_tar(name, members, "w:gz" if name == "a.tgz" else "w")
        )

    with pytest.raises(Interrupted):
        converted(pack(files), "out", executor=Inline(2))
    assert fastrec.write_dir(name, "out", size=16, shards=3).resumed == 8
    assert [path.read_bytes() for path in sorted(Path("out").glob("*.tfrecord"))] == expected[1]
    assert names_in(".") == [name, "out"]
    changed = files["cat/002.jpg"][:-3] + b"\0\xff\xd9"
    pack(files | {"ant/1.jpg": files["cat/002.jpg"], "cat/002.jpg": changed})
    with pytest.warns(UserWarning, match=f"{name}.cat.002.jpg: has changed"):
        report = fastrec.write_dir(name, "out", size=16, if_exists="append", on_error="skip")
    assert (report.added, len(report.skipped), report.classes) == (1, 1, ["cat", "dog", "ant"])


def test_tasks_neither_read_a_compressed_tar_again_nor_hold_its_images(files, expected):
    class Removing(Inline):
        def submit(self, function, *arguments):
            Path("a.tgz").unlink(missing_ok=True)
            assert sum(map(len, arguments[0])) < 2500 < sum(map(len, files.values())) / 3
            return super().submit(function, *arguments)

    assert converted(make_tar("a.tgz", files, "w:gz"), "out", executor=Removing()) == expected
    assert not list(Path().rglob("*receipt*"))


def webdataset_members(files, numbers):
    contents = list(files.values())
    for n in numbers:
        yield from {f"{n:03}.cls": b"%d\n" % (n % 3), f"{n:03}.jpg": contents[n]}.items()
        yield from {f"{n:03}.txt": f"né {n}".encode(), f"{n:03}.json": b'{"n": %d}' % n}.items()


def test_webdataset_shards(files, folder):
    os.mkdir("shards")
    make_tar("shards/0.tar", webdataset_members(files, range(7)))
    make_tar("shards/1.tar.gz", webdataset_members(files, range(7, 12)), "w:gz")
    report = fastrec.write_dir("shards", "out", size=16, shuffle=False)
    fastrec.write_dir(folder, "folder", size=16, shuffle=False)
    assert np.array_equal(*(fastrec.Dataset(name)[:]["image"] for name in ("out", "folder")))
    assert stored(report.shards) == [f"{n:03}.jpg" for n in range(12)]
    assert stored(report.shards, "label") == [n % 3 for n in range(12)]
    assert stored(report.shards, "txt") == [f"né {n}" for n in range(12)]
    assert stored(report.shards, "json") == [f'{{"n": {n}}}' for n in range(12)]
    assert (report.classes, report.ignored) == ([], [])
    assert fastrec.write_dir("shards/0.tar", "named", classes=list("abc")).classes == [
        "a",
        "b",
        "c",
    ]


def test_webdataset_with_class_names_and_a_missing_label(files):
    image = files["cat/002.jpg"]
    members = {"a.jpg": image, "a.cls": b"owl", "b.jpg": image, "b.cls": b"ant", "c.jpg": image}
    with pytest.warns(UserWarning, match=r"1 image .* \.cls"):
        report = fastrec.write_dir(make_tar("a.tar", members), "out", shuffle=False)
    assert (report.classes, stored(report.shards, "label")) == (["ant", "owl"], [1, 0, -1])
