"""Damage is an error that names the archive and the member, or a line in `skipped`."""

import os
import random
import shutil
import struct
import subprocess
import sys
import tarfile
import warnings
import zipfile
from pathlib import Path

import pytest

import fastrec
from support.archives import edit, make_tar, make_zip
from support.writing import names_in, stored


def refused_then_skipped(src, path, reason):
    path = path.replace("/", os.sep)
    with pytest.raises(fastrec.ImageError) as caught:
        fastrec.write_dir(src, "out", size=8)
    assert caught.value.path == path and reason in caught.value.reason
    with pytest.warns(UserWarning, match="skipped"):
        report = fastrec.write_dir(src, "out", size=8, on_error="skip")
    assert [line[0] for line in report.skipped] == [path]
    return report.count


def test_a_wrong_checksum(files):
    image = files["dog/001.jpg"]
    edit(make_zip("a.zip", files), lambda it: it.replace(image, image[:-9] + b"\1" + image[-8:]))
    assert refused_then_skipped("a.zip", "a.zip/dog/001.jpg", "checksum") == 11


@pytest.mark.skipif(not shutil.which("zip"), reason="needs zip")
def test_an_encrypted_member(files):
    Path("x.jpg").write_bytes(files["dog/001.jpg"])
    make_zip("a.zip", {"y.jpg": files["dog/001.jpg"]})
    subprocess.run(["zip", "-q", "-P", "word", "a.zip", "x.jpg"], check=True)
    assert refused_then_skipped("a.zip", "a.zip/x.jpg", "encrypted") == 1


@pytest.mark.parametrize(("name", "make"), [("a.zip", make_zip), ("a.tar", make_tar)])
def test_two_members_of_one_name(name, make, files):
    with warnings.catch_warnings(action="ignore"):
        make(name, [*files.items(), ("dog/001.jpg", files["cat/002.jpg"])])
    assert refused_then_skipped(name, f"{name}/dog/001.jpg", "2 members") == 11


def test_a_tar_cut_in_a_member(files):
    edit(make_tar("a.tar", files), lambda it: it[: it.index(files["dog/003.jpg"]) + 99])
    assert refused_then_skipped("a.tar", "a.tar/dog/003.jpg", "cut short") == 7


def test_a_tar_cut_between_members(files):
    edit(make_tar("a.tar", files), lambda it: it[: it.index(b"dog/003.jpg")])
    assert refused_then_skipped("a.tar", "a.tar", "after the member dog/001.jpg") == 7


def test_a_cut_zip_among_others(files):
    edit(make_zip("b.zip", files), lambda it: it[:-100])
    assert (
        refused_then_skipped(
            [make_zip("a.zip", {"1.png": files["cat/000.png"]}), "b.zip"], "b.zip", "cut short"
        )
        == 1
    )


def test_nothing_is_taken_from_a_gzip_stream_with_a_wrong_checksum(files):
    edit(make_tar("b.tgz", files, "w:gz"), lambda it: it[:-8] + bytes(4) + it[-4:])
    assert (
        refused_then_skipped(
            [make_zip("a.zip", {"1.png": files["cat/000.png"]}), "b.tgz"], "b.tgz", "checksum"
        )
        == 1
    )


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz", "a.tar.bz2", "a.tar.xz"])
def test_random_damage_never_changes_or_loses_an_image_in_silence(name, files):
    if name == "a.zip":
        make_zip(name, files, zipfile.ZIP_DEFLATED)
    else:
        make_tar(name, files, "w:" + name.rpartition(".")[2])
    sound, rng = Path(name).read_bytes(), random.Random(0)
    for _ in range(25):
        at = rng.randrange(len(sound))
        flipped = sound[:at] + bytes([sound[at] ^ 1 << rng.randrange(8)]) + sound[at + 1 :]
        Path(name).write_bytes(rng.choice([sound[:at], flipped]))
        try:
            with warnings.catch_warnings(action="ignore"):
                report = fastrec.write_dir(name, "out", on_error="skip", if_exists="overwrite")
        except fastrec.Error as error:
            assert name in str(error)
            continue
        images = [fastrec.decode_example(record)["image"][0] for record in fastrec.Records("out")]
        assert set(images) <= set(files.values())
        assert report.count == 12 or report.skipped or report.ignored


@pytest.mark.parametrize(("name", "make"), [("a.zip", make_zip), ("a.tar", make_tar)])
def test_a_name_is_only_a_name(name, make, files, tmp_path):
    Path("deep").mkdir()
    Path("x.jpg").write_bytes(files["dog/001.jpg"])
    make(f"deep/{name}", {"../x.jpg": files["cat/002.jpg"], "/y.jpg": files["cat/004.jpg"]})
    report = fastrec.write_dir(f"deep/{name}", "deep/out", shuffle=False)
    assert stored(report.shards) == ["x.jpg", "y.jpg"]
    assert (
        fastrec.decode_example(fastrec.Records("deep/out")[0])["image"][0] == files["cat/002.jpg"]
    )
    assert names_in(".") == ["deep", "x.jpg"] and Path("x.jpg").read_bytes() == files["dog/001.jpg"]


@pytest.mark.parametrize("target", ["../x.jpg", "{cwd}/x.jpg", "link.jpg"])
def test_a_link_never_leads_outside(target, files, tmp_path):
    Path("x.jpg").write_bytes(files["dog/001.jpg"])
    with tarfile.open(make_tar("a.tar", {"y.jpg": files["cat/002.jpg"]}), "a") as archive:
        link = tarfile.TarInfo("link.jpg")
        link.type, link.linkname = tarfile.SYMTYPE, target.format(cwd=tmp_path)
        archive.addfile(link)
    assert refused_then_skipped("a.tar", "a.tar/link.jpg", "link") == 1


@pytest.mark.parametrize(("stated", "reason"), [(1000, "damaged"), (2**32 - 2, "too large")])
@pytest.mark.linux
def test_a_member_of_a_false_size_is_refused_under_a_memory_cap(stated, reason):
    import resource

    size = 3_000_001
    make_zip("a.zip", {"a.jpg": bytes(size)}, zipfile.ZIP_DEFLATED)
    edit("a.zip", lambda it: it.replace(struct.pack("<I", size), struct.pack("<I", stated)))
    result = subprocess.run(
        [sys.executable, "-m", "fastrec", "write", "a.zip", "out", "--threads", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1 and f"a.zip/a.jpg: {reason}" in result.stderr, result.stderr


def test_an_archive_replaced_after_the_listing(files):
    def replace(path):
        make_tar("a.tar", list(files.items())[:3])
        return 0

    with pytest.raises(fastrec.Error, match=r"a\.tar has changed"):
        fastrec.write_dir(make_tar("a.tar", files), "out", labels=replace, on_error="skip")


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz"])
@pytest.mark.parametrize("content", [b"", b"<html>Please sign in</html>" * 99])
def test_what_is_no_archive(name, content):
    Path(name).write_bytes(content)
    with pytest.raises(fastrec.ImageError, match=name):
        fastrec.write_dir(name, "out")
