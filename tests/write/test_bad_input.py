"""Bad arguments are refused before any work; bad images are named, or skipped and reported."""

import pytest

import fastrec
from support.writing import names_in, snapshot, stored


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"fit": "cover", "size": 8}, ValueError, "'stretch', 'crop', 'pad'"),
        ({"filter": "cubic"}, ValueError, "'bicubic'"),
        ({"encoding": "jpg"}, ValueError, "'jpeg'"),
        ({"color": "grey"}, ValueError, "'gray'"),
        ({"layout": "coco"}, ValueError, "'detection'"),
        ({"compression": "zstd"}, ValueError, "'gzip', 'zlib'"),
        ({"on_error": "ignore"}, ValueError, "'raise', 'skip'"),
        ({"if_exists": "replace"}, ValueError, "'overwrite', 'append'"),
        ({"size": 0}, ValueError, "size"),
        ({"size": (8, 8, 3)}, ValueError, "height, width"),
        ({"size": "227"}, TypeError, "size"),
        ({"size": 8.5}, TypeError, "size"),
        ({"size": 100_000}, ValueError, "megapixels"),
        ({"size": 8, "encoding": "keep"}, ValueError, "keep"),
        ({"quality": 101}, ValueError, "quality"),
        ({"background": (0, 0, 256)}, ValueError, "background"),
        ({"shuffle": "false"}, TypeError, "shuffle"),
        ({"orient": None}, TypeError, "orient"),
        ({"seed": None}, TypeError, "seed"),
        ({"shards": 0}, ValueError, "shards"),
        ({"shards": 10**9}, ValueError, "too many"),
        ({"shard_size": "large"}, ValueError, "256MB"),
        ({"threads": 0}, ValueError, "threads"),
        ({"executor": "dask"}, TypeError, "Executor"),
        ({"mask_values": {255: 1}}, ValueError, "needs masks"),
        ({"layout": "tfds", "compression": "gzip"}, ValueError, "tfds"),
    ],
    ids=str,
)
def test_a_bad_argument_is_named_and_leaves_nothing(photos, out, options, kind, message):
    with pytest.raises(kind, match=message):
        fastrec.write_dir(photos, out / "new" / "records", **options)
    assert names_in(out) == []


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.tfrecord", {"shards": 2}),
        ("a.tfrecord", {"if_exists": "append"}),
        ("a.tfrecord", {"layout": "tfds"}),
        ("a.tfrecord.gz", {"compression": "zlib"}),
    ],
)
def test_options_that_one_file_cannot_have_are_refused(photos, out, name, options):
    with pytest.raises(ValueError):
        fastrec.write_dir(photos, out / name, **options)
    assert names_in(out) == []


def test_an_empty_dst_is_not_the_working_directory(photos, out, monkeypatch):
    monkeypatch.chdir(out)
    with pytest.raises(ValueError, match="dst is empty"):
        fastrec.write_dir(photos, "")


def test_a_missing_or_empty_src_leaves_nothing(tmp_path, out):
    with pytest.raises(FileNotFoundError, match="absent"):
        fastrec.write_dir(tmp_path / "absent", out / "new" / "records")
    (tmp_path / "bare").mkdir()
    with pytest.raises(ValueError, match="bare"):
        fastrec.write_dir(tmp_path / "bare", out / "new" / "records")
    assert names_in(out) == []


def spoil(photos):
    """Cut a JPEG and a PNG short, and return their paths."""
    paths = [photos / "cat" / "002.jpg", photos / "dog" / "005.png"]
    for path in paths:
        path.write_bytes(path.read_bytes()[:-300])
    return [str(path) for path in paths]


@pytest.mark.parametrize("threads", [1, 8])
def test_the_first_bad_image_is_named_and_nothing_is_published(photos, out, threads):
    bad = spoil(photos)
    with pytest.raises(fastrec.ImageError) as raised:
        fastrec.write_dir(photos, out / "a", size=8, shuffle=False, threads=threads)
    assert raised.value.path == bad[0]
    assert "truncated" in raised.value.reason
    assert names_in(out) == []


def test_skipping_warns_once_and_only_shortens_shards(photos, out):
    whole = fastrec.write_dir(photos, out / "whole", size=8, shards=4)
    bad = spoil(photos)
    with pytest.warns(UserWarning, match="skipped 2 files") as warned:
        report = fastrec.write_dir(photos, out / "a", size=8, shards=4, on_error="skip")
    assert [warning.filename for warning in warned] == [__file__]
    assert (report.count, [path for path, _ in report.skipped]) == (22, bad)
    for before, after in zip(whole.shards, report.shards, strict=True):
        assert stored([after]) == [p for p in stored([before]) if str(photos / p) not in bad]


def test_a_file_that_vanishes_after_the_listing_is_a_bad_image(photos, out):
    gone = photos / "dog" / "003.jpg"

    def label(_):
        gone.unlink(missing_ok=True)
        return 0

    with pytest.raises(fastrec.ImageError, match="cannot be read") as raised:
        fastrec.write_dir(photos, out / "a", labels=label)
    assert raised.value.path == str(gone)


@pytest.mark.posix
def test_a_huge_file_is_refused_without_being_read(photos, out):
    with open(photos / "cat" / "002.jpg", "r+b") as file:
        file.truncate(1 << 40)
    with pytest.raises(fastrec.ImageError, match="too large"):
        fastrec.write_dir(photos, out / "a", size=8)


def test_skipping_every_image_does_not_replace_a_dataset_with_nothing(photos, out):
    fastrec.write_dir(photos, out / "a", size=8)
    before = snapshot(out)
    with pytest.raises(fastrec.ImageError, match="no image could be converted"):
        fastrec.write_dir(spoil(photos), out / "a", on_error="skip", if_exists="overwrite")
    assert snapshot(out) == before
