"""What a zip's directory says is checked against the rest, with Python's zipfile as the oracle."""

import contextlib
import random
import struct
import zipfile
import zlib
from pathlib import Path

import pytest

import fastrec
from fastrec._inputs.sources.places import archives_kept_open, locate_input
from fastrec._native import inputs as native
from support.archives import edit, make_windows_zip, make_zip, noise, salvaged, zeroed
from support.writing import stored

IMAGES = {f"c{number % 2}/{number}.png": noise(number) for number in range(6)}


def listed(path, text_encoding=None):
    """The files of a zip, and those of their names that are only guessed."""
    with archives_kept_open(".", text_encoding=text_encoding):
        place = locate_input(path, None)
        paths = native.list_files(*place)[0].paths()
    return paths, [path for path in paths if place.store.is_guessed(path)]


def end_record(count, size, offset):
    return struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, count, count, size, offset, 0)


def parts(members):
    """The members of a zip as they are stored, and its directory."""
    content = Path(make_zip("parts.zip", members)).read_bytes()
    start = content.index(b"PK\1\2")
    return content[:start], content[start : content.rindex(b"PK\5\6")]


@pytest.mark.parametrize(("count", "stated"), [(65_536, 0), (65_539, 3), (65_539, 65_535)])
def test_a_count_past_sixteen_bits_without_zip64(count, stated):
    body, entry = parts({"00000": b""})
    names = [b"%05d" % number for number in range(count)]
    offsets = (struct.pack("<L", number * len(body)) for number in range(count))
    directory = b"".join(entry[:42] + at + name for at, name in zip(offsets, names, strict=True))
    members = b"".join(body[:30] + name for name in names)
    Path("a.zip").write_bytes(
        members + directory + end_record(stated, len(directory), len(members))
    )
    with zipfile.ZipFile("a.zip") as oracle:
        assert listed("a.zip")[0] == oracle.namelist()


@pytest.mark.linux
def test_offsets_past_thirty_two_bits_without_zip64():
    directory, starts = b"", [0, 2**32 - 5000, 2**32 + 1000]
    with open("a.zip", "wb") as file:
        for start, (name, content) in zip(starts, IMAGES.items(), strict=False):
            body, entry = parts({name: content})
            file.seek(start)
            file.write(body)
            directory += entry[:42] + struct.pack("<L", start % 2**32) + entry[46:]
        file.write(directory + end_record(3, len(directory), file.tell() % 2**32))
    records, report = salvaged("a.zip")
    assert {path: it["image"][0] for path, it in records.items()} == dict([*IMAGES.items()][:3])
    assert report.skipped == []


@pytest.mark.parametrize(
    "change",
    [
        lambda it: b"#!/bin/sh\n" * 50 + it,
        lambda it: it[:-2] + b"\7\0comment",
        lambda it: it + bytes(3000),
    ],
    ids=["a program before", "a comment", "padding"],
)
def test_what_may_surround_a_zip(change):
    with zipfile.ZipFile(edit(make_zip("a.zip", IMAGES), change)) as oracle:
        assert stored(fastrec.write_dir("a.zip", "out", shuffle=False).shards) == sorted(
            oracle.namelist()
        )


def test_a_zip_that_is_cut_after_a_zip_in_it_is_not_taken_for_that():
    inner = Path(make_zip("inner.zip", {"x.png": noise(9)})).read_bytes()
    edit(make_zip("a.zip", IMAGES | {"inner.zip": inner}), lambda it: it[: it.index(inner)] + inner)
    with pytest.raises(fastrec.ImageError, match="cut short"):
        fastrec.write_dir("a.zip", "out")


@pytest.mark.parametrize("wrong", ["c1/2.png", "b0/2.png", "c0/..png", "c0/2.pn/"])
def test_a_member_that_the_directory_misnames_makes_no_record_and_no_class(wrong):
    edit(make_zip("a.zip", IMAGES), lambda it: wrong.encode().join(it.rsplit(b"c0/2.png", 1)))
    with pytest.raises(fastrec.ImageError, match=r"name it differently.*c0/2\.png"):
        fastrec.write_dir("a.zip", "out")
    records, report = salvaged("a.zip")
    assert (set(records), report.classes) == (set(IMAGES) - {"c0/2.png"}, ["c0", "c1"])


@pytest.mark.parametrize("wrong", ["c1/4.png", "b0/4.png", "c0/..png"])
def test_a_misnamed_member_in_an_object_store(wrong):
    pytest.importorskip("obstore")
    edit(make_zip("a.zip", IMAGES), lambda it: wrong.encode().join(it.rsplit(b"c0/4.png", 1)))
    with pytest.raises(fastrec.ImageError, match="name it differently"):
        fastrec.write_dir(Path("a.zip").absolute().as_uri(), "out")


def unicode_path(stored, name):
    content = b"\1" + struct.pack("<L", zlib.crc32(stored)) + name.encode()
    return struct.pack("<HH", 0x7075, len(content)) + content


def test_damage_to_any_header_loses_no_more_than_is_reported():
    members = {"é/": b""} | {name.replace("c", "é"): it for name, it in IMAGES.items()}
    sound = Path(make_windows_zip("a.zip", members, "cp850", extra=unicode_path)).read_bytes()
    directory, rng, whole = sound.index(b"PK\1\2"), random.Random(0), 0
    for _ in range(150):
        at = rng.randrange(rng.choice([0, directory, directory]), len(sound))
        flipped = sound[:at] + bytes([sound[at] ^ 1 << rng.randrange(8)]) + sound[at + 1 :]
        Path("a.zip").write_bytes(rng.choice([flipped, flipped, zeroed(sound, at, 20)]))
        records, report = salvaged("a.zip")
        for path, record in records.items():
            assert record["image"][0] == members[path], at
            assert record["class_name"][0].decode() == path[:2], at
        if report:
            assert set(report.classes) <= {"é", "é0", "é1"}, at
            assert len(records) == len(IMAGES) or report.skipped, at
            whole += not report.skipped
    assert 0 < whole < 150


def test_what_zipfile_reads_of_a_damaged_zip_is_read_too():
    sound, rng = (
        Path(make_zip("a.zip", IMAGES, zipfile.ZIP_DEFLATED)).read_bytes(),
        random.Random(1),
    )
    for at in rng.sample(range(sound.index(b"PK\1\2")), 60):
        Path("a.zip").write_bytes(sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :])
        readable = {}
        with zipfile.ZipFile("a.zip") as oracle:
            for name in IMAGES:
                with contextlib.suppress(zipfile.BadZipFile, zlib.error, EOFError, UnicodeError):
                    readable[name] = oracle.read(name)
        found = {path: record["image"][0] for path, record in salvaged("a.zip")[0].items()}
        # zipfile ignores the method and the packed size in a member's own header.
        assert found.items() <= IMAGES.items() and len(readable.keys() - found.keys()) <= 1, at
        assert len(found) >= len(IMAGES) - 1, at


def test_a_name_past_the_limit():
    make_zip("a.zip", IMAGES | {"c0/" + "n" * 4090 + ".png": noise(7)})
    with pytest.raises(fastrec.ImageError) as caught:
        fastrec.write_dir("a.zip", "out")
    assert "4097 bytes, and the limit is 4096" in caught.value.reason
    assert set(salvaged("a.zip")[0]) == set(IMAGES)


@pytest.mark.parametrize(
    ("code_page", "names"),
    [
        ("gbk", ["狗/1.png", "猫/1.png"]),
        # In GBK this name is valid UTF-8 too.
        ("gbk", ["猫/1.png"]),
        # The second byte of the first character is that of a backslash.
        ("shift_jis", ["ソ.png", "ハチ/1.png"]),
        ("cp866", ["пчела/1.png"]),
    ],
)
def test_text_encoding_decodes_the_names(code_page, names):
    make_windows_zip("a.zip", dict.fromkeys(names, b""), code_page)
    with zipfile.ZipFile("a.zip", metadata_encoding=code_page) as oracle:
        assert listed("a.zip", code_page) == (oracle.namelist(), [])


@pytest.mark.parametrize("text_encoding", [None, "utf-8", "utf-16"])
def test_names_in_an_unknown_code_page_are_known_to_be_guessed(text_encoding):
    make_windows_zip("a.zip", {"ant/1.png": b"", "ant/蜂.png": b"", "蛾/1.png": b""}, "gbk")
    with zipfile.ZipFile("a.zip") as oracle:
        assert listed("a.zip", text_encoding) == (oracle.namelist(), oracle.namelist()[1:])


def test_names_that_are_utf8_stay_so_beside_a_text_encoding():
    make_windows_zip("macos.zip", {"café/1.png": b""}, "utf-8", system=3)
    make_zip("flagged.zip", {"café/1.png": b""})
    assert listed("macos.zip", "cp1252") == listed("flagged.zip", "cp1252") == (["café/1.png"], [])


def test_the_unicode_path_counts_unless_it_is_stale():
    make_windows_zip("a.zip", {"蛾/1.png": b""}, "gbk", extra=unicode_path)
    assert listed("a.zip") == listed("a.zip", "cp1252") == (["蛾/1.png"], [])
    make_windows_zip("b.zip", {"new.png": b""}, "gbk", extra=lambda *_: unicode_path(b"old", "old"))
    assert listed("b.zip") == (["new.png"], [])
