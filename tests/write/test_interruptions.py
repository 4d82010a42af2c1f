"""kill -9, Ctrl-C and a full disk lose nothing, and the next run keeps what was finished."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import fastrec
from support.writing import (
    Inline,
    Interrupted,
    add_images,
    make_photos,
    names_in,
    snapshot,
    staged,
    start_writing,
    wait_until,
)

SLOW = {"size": 160, "encoding": "png", "filter": "lanczos", "shards": 24, "threads": 2}


def interrupt(src, dst, after, **options):
    with pytest.raises(Interrupted):
        fastrec.write_dir(src, dst, executor=Inline(after), **options)


def kill_repeatedly(src, dst, check, **options):
    """Kill conversions a random moment after each has finished a shard, until one gets through.

    Returns the number of kills, and the inodes of the shards that they left finished.
    """
    rng, kills, finished = random.Random(0), 0, set()
    while kills < 6:
        target = len(staged(dst.parent, "*receipt")) + rng.randrange(3)
        process = start_writing(src, dst, **options)
        wait_until(
            lambda p=process, n=target: (
                len(staged(dst.parent, "*receipt")) >= n or p.poll() is not None
            )
        )
        time.sleep(rng.uniform(0, 0.01))
        process.kill()
        process.communicate()
        kills += 1
        if check():
            break
        for receipt in staged(dst.parent, "*receipt"):
            name = json.loads(receipt.read_text())["entry"]["name"].replace(".", "~")
            found = (receipt.parent / name).stat()
            finished.add((found.st_ino, found.st_mtime_ns))
        assert not [path for path in staged(dst.parent, "*") if ".tfrecord" in path.name]
    return kills, finished


def identities(shards):
    return {(found.st_ino, found.st_mtime_ns) for found in map(os.stat, shards)}


@pytest.mark.parametrize("if_exists", ["overwrite", "append"])
@pytest.mark.parametrize("earlier", [False, True])
def test_killed_again_and_again_it_ends_with_the_same_bytes(tmp_path, out, if_exists, earlier):
    photos = make_photos(tmp_path / "photos", 4)
    dst, calm = out / "records", tmp_path / "calm"
    for folder in (dst, calm) if earlier else ():
        fastrec.write_dir(photos, folder, **SLOW | {"shards": 2})
    before = snapshot(dst)
    add_images(photos, [f"eel/{number}.jpg" for number in range(96)])
    fastrec.write_dir(photos, calm, if_exists=if_exists, **SLOW)

    def is_done():
        count = len(fastrec.Records(dst)) if dst.exists() else 0
        assert snapshot(dst) == (snapshot(calm) if count == 100 else before)
        return count == 100

    kills, finished = kill_repeatedly(photos, dst, is_done, if_exists=if_exists, **SLOW)
    if not is_done():
        report = fastrec.write_dir(photos, dst, if_exists=if_exists, **SLOW)
        assert report.resumed >= 4 * len(finished) > 0
        assert names_in(out) == ["records"]
    assert kills > 1
    assert finished <= identities(dst.glob("*.tfrecord"))
    assert snapshot(dst) == snapshot(calm)


@pytest.mark.posix
def test_ctrl_c_stops_a_long_run_and_spares_the_earlier_dataset(photos, out):
    fastrec.write_dir(photos, out / "a", size=8)
    before = snapshot(out / "a")
    # Minutes of work, of which the first shard is done in a moment.
    endless = {"size": 600, "encoding": "jpeg", "filter": "lanczos", "shards": 1000}
    for copy in range(400):
        shutil.copytree(photos / "cat", photos / f"cat{copy}", copy_function=os.link)
    process = start_writing(photos, out / "a", if_exists="overwrite", threads=2, **endless)
    wait_until(lambda: staged(out, "*receipt"))
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
    assert snapshot(out / "a") == before
    assert 0 < len(staged(out, "*receipt")) < 500
    assert not staged(out, "*partial")


@pytest.mark.posix
def test_ctrl_c_does_not_wait_for_the_shards_that_are_converted_already(out):
    # The small images are all converted long before their shards are stored.
    program = """
import fastrec, numpy, os, signal, sys, threading, time
from support.writing import staged
def interrupt():
    while len(staged(".", "*receipt")) < 50:
        time.sleep(0.005)
    os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt, daemon=True).start()
fastrec.write_dir(numpy.zeros((4000, 2, 2), "uint8"), "a", shards=4000, threads=8)
"""
    program = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r}){program}"
    ended = subprocess.run([sys.executable, "-c", program], cwd=out, capture_output=True, text=True)
    assert "KeyboardInterrupt" in ended.stderr
    assert len(staged(out, "*receipt")) < 2000


@pytest.mark.posix
def test_a_dead_writers_lock_does_not_block_while_its_forked_child_lives(photos, out):
    program = """
import fastrec, os, sys
def die(path):
    if os.fork() == 0:
        sys.stdin.read()
    os._exit(9)
fastrec.write_dir(sys.argv[1], sys.argv[2], labels=die)
"""
    with subprocess.Popen(
        [sys.executable, "-c", program, photos, out / "a"], stdin=subprocess.PIPE
    ) as process:
        assert process.wait() == 9
        assert names_in(out) != []
        assert fastrec.write_dir(photos, out / "a", size=8).count == 24
    assert names_in(out) == ["a"]


@pytest.mark.filterwarnings("error")
def test_the_same_call_resumes(photos, tmp_path, out, place):
    options = {"size": 8, "shards": 6, "compression": "gzip"}
    interrupt(photos, place(out / "a"), 4, **options)
    with pytest.raises((FileNotFoundError, fastrec.Error)):
        fastrec.Dataset(place(out / "a"))
    assert fastrec.write_dir(photos, place(out / "a"), threads=3, **options).resumed == 16
    fastrec.write_dir(photos, tmp_path / "calm" / "a", **options)
    assert snapshot(out) == snapshot(tmp_path / "calm")


@pytest.mark.parametrize(
    "change",
    [{"size": 9}, {"seed": 1}, {"shards": 5}, {"labels": "index"}, {"compression": "zlib"}, {}],
    ids=str,
)
def test_other_inputs_or_options_start_afresh_and_say_so(photos, tmp_path, out, change):
    options = {"size": 8, "shards": 6}
    interrupt(photos, out / "a", 4, **options)
    if not change:
        add_images(photos, ["cat/002.jpg"], seed=1)
    with pytest.warns(UserWarning, match="afresh"):
        assert fastrec.write_dir(photos, out / "a", **options | change).resumed == 0
    fastrec.write_dir(photos, tmp_path / "calm" / "a", **options | change)
    assert snapshot(out) == snapshot(tmp_path / "calm")


def test_turning_on_skip_after_a_bad_image_resumes(photos, out):
    (photos / "dog" / "zz.jpg").write_bytes(b"\xff\xd8\xff nonsense")
    options = {"size": 8, "shards": 5, "shuffle": False}
    with pytest.raises(fastrec.ImageError):
        fastrec.write_dir(photos, out / "a", **options)
    with pytest.warns(UserWarning, match="skipped 1 file") as warned:
        report = fastrec.write_dir(photos, out / "a", on_error="skip", **options)
    assert (report.resumed, report.count, len(warned)) == (20, 24, 1)


def test_a_kept_shard_still_answers_for_the_images_it_skipped(photos, out):
    bad = photos / "cat" / "000.jpg"
    bad.write_bytes(b"\xff\xd8\xff nonsense")
    options = {"size": 8, "shards": 5, "shuffle": False}
    interrupt(photos, out / "a", 3, on_error="skip", **options)
    with pytest.raises(fastrec.ImageError):
        fastrec.write_dir(photos, out / "a", **options)
    with pytest.warns(UserWarning, match="skipped"):
        report = fastrec.write_dir(photos, out / "a", on_error="skip", **options)
    assert (report.resumed, [path for path, _ in report.skipped]) == (14, [str(bad)])


@pytest.mark.parametrize("pattern", ["part-*", "*index", "*columns", "*sources", "*receipt"])
def test_a_staged_shard_with_a_damaged_file_is_written_again(photos, tmp_path, out, pattern):
    interrupt(photos, out / "a", 4, size=8, shards=6)
    victim = staged(out, pattern)[0]
    victim.write_bytes(bytes(victim.stat().st_size))
    os.utime(victim, (time.time() + 1,) * 2)
    assert fastrec.write_dir(photos, out / "a", size=8, shards=6).resumed == 12
    fastrec.write_dir(photos, tmp_path / "calm" / "a", size=8, shards=6)
    assert snapshot(out) == snapshot(tmp_path / "calm")
