import os
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastrec
from support.inputs import gather, make_folder, picture

HEIC = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(64)


def relative(paths, root):
    return [os.path.relpath(path, root).replace(os.sep, "/") for path in paths]


@settings(max_examples=20)
@given(
    st.sets(
        st.from_regex(r"([ab -]{1,9}x/){0,3}[ab0-9é_ -]{1,10}\.jpg", fullmatch=True), min_size=1
    )
)
def test_paths_and_classes_are_sorted_as_python_sorts_them(tmp_path_factory, names):
    root = make_folder(tmp_path_factory.mktemp("tree"), dict.fromkeys(names, b""))
    with warnings.catch_warnings(action="ignore"):
        table = gather(root).table
    assert table.paths() == sorted(names)
    classes = sorted({name.split("/")[0] for name in names if "/" in name})
    assert table.classes == classes
    labels = [classes.index(name.split("/")[0]) if "/" in name else -1 for name in sorted(names)]
    assert table.labels().tolist() == labels


def test_images_are_recognised_by_content(convert, src):
    files = {"no_extension": None, "a.dat": picture("PNG"), "b.txt": picture("WEBP")}
    result = convert(make_folder(src, {**files, "BM.md": "BMW notes", "empty": b""}))
    assert result.paths == sorted(files)
    assert relative(result.report.ignored, src) == ["BM.md", "empty"]


def test_clutter_is_ignored_listed_and_no_class(convert, src):
    clutter = [".DS_Store", ".git/x.jpg", "@eaDir/a.jpg/t.jpg", "__MACOSX/cat/a.jpg", "cat/._a.jpg"]
    result = convert(make_folder(src, [*clutter, "cat/a.jpg", "dog/b.jpg"]))
    assert result.names == {"cat/a.jpg": "cat", "dog/b.jpg": "dog"}
    assert result.report.classes == ["cat", "dog"]
    assert relative(result.report.ignored, src) == clutter


def test_a_hidden_src_is_still_listed(convert, tmp_path):
    assert convert(make_folder(tmp_path / ".cache" / ".photos", ["a.jpg"])).paths == ["a.jpg"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("phone.heic", HEIC), ("phone", HEIC), ("page.jpg", "<html>"), ("empty.PNG", b"")],
)
def test_what_looks_like_an_image_is_never_ignored(convert, src, name, content):
    make_folder(src, {"good.jpg": None, name: content})
    with pytest.raises(fastrec.ImageError) as caught:
        convert(src)
    assert caught.value.path == str(src / name)
    result = convert(src, on_error="skip")
    assert (result.paths, list(result.skipped), result.report.ignored) == (["good.jpg"], [name], [])


@pytest.mark.posix
def test_loops_of_links_end_and_repeat_no_image(convert, src, tmp_path):
    make_folder(tmp_path, ["src/a/1.jpg", "src/b/2.jpg", "elsewhere/3.jpg", "beside/4.jpg"])
    links = {"a/self": ".", "a/to_b": "../b", "b/to_a": "../a", "b/up": "../..", "knot": "knot"}
    for name, target in {**links, "c": "../elsewhere", "b/5.jpg": "2.jpg"}.items():
        (src / name).symlink_to(target)
    result = convert(src)
    assert result.names == {"a/1.jpg": "a", "b/2.jpg": "b", "b/5.jpg": "b", "c/3.jpg": "c"}
    assert relative(result.report.ignored, src) == sorted(links)


@pytest.mark.posix
def test_pipes_and_broken_links_are_reported_without_being_opened(convert, src):
    make_folder(src, ["good.jpg"])
    os.mkfifo(src / "pipe")
    os.mkfifo(src / "pipe.jpg")
    (src / "link.jpg").symlink_to("moved.jpg")
    result = convert(src, on_error="skip")
    assert result.paths == ["good.jpg"]
    assert "moved.jpg, which does not exist" in result.skipped["link.jpg"]
    assert "a pipe" in result.skipped["pipe.jpg"]
    assert relative(result.report.ignored, src) == ["pipe"]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="root may list any folder")
def test_a_folder_that_cannot_be_listed_is_an_error(convert, src):
    make_folder(src, ["a/1.jpg", "b/2.jpg"])
    (src / "b").chmod(0)
    try:
        with pytest.raises(fastrec.ImageError, match="b: cannot list the folder"):
            convert(src)
    finally:
        (src / "b").chmod(0o700)


@pytest.mark.posix
def test_names_that_are_not_utf8(convert, src):
    names = [os.fsdecode(name) for name in (b"caf\xe8/\xff.jpg", b"caf\xe9/a.jpg")]
    try:
        make_folder(src, names)
    except OSError:
        pytest.skip("this file system refuses such names")
    assert convert(src).names == dict(zip(names, [r"caf\xe8", r"caf\xe9"], strict=True))


@pytest.mark.parametrize("dst", ["records", "out/train", "all.tfrecord", "cat/all.tfrecord"])
def test_a_dst_inside_src_is_left_out(convert, src, dst):
    make_folder(src, ["cat/a.jpg", "zebra/b.jpg"])
    for _ in range(2):
        result = convert(src, src / dst, if_exists="overwrite")
        assert (result.labels, result.report.classes) == ([0, 1], ["cat", "zebra"])
        assert result.report.ignored == []


def test_an_earlier_dataset_inside_src_is_no_class(convert, src):
    convert(make_folder(src, ["cat/a.jpg", "zebra/b.jpg"]), src / "old")
    assert convert(src).report.classes == ["cat", "zebra"]


def test_an_empty_class_folder_keeps_its_id(convert, src):
    result = convert(make_folder(src, ["1/", "10/a.jpg", "2/deep/b.jpg"]))
    assert (result.report.classes, result.labels) == (["1", "10", "2"], [1, 2])


def test_folders_without_any_image_make_no_classes(convert, src):
    result = convert(make_folder(src, {"a.jpg": None, "notes/readme.txt": "hello"}))
    assert (result.report.classes, result.labels) == ([], [-1])


def test_images_outside_the_class_folders_get_a_warning(convert, src):
    with pytest.warns(UserWarning, match="1 image outside its class folders"):
        assert convert(make_folder(src, ["a.jpg", "cat/b.jpg"])).labels == [-1, 0]


def test_a_warning_points_at_the_callers_line(src, tmp_path):
    make_folder(src, ["cat/a.jpg", "dog/b.jpg", "c.jpg"])
    with pytest.warns(UserWarning, match="outside its class folders") as caught:
        fastrec.write_dir(src, tmp_path / "out")
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_one_class_named_train_is_a_class(convert, src):
    assert convert(make_folder(src, ["bus/a.jpg", "train/b.jpg"])).labels == [0, 1]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ("missing", FileNotFoundError, "missing"),
        ("a.jpg", NotADirectoryError, "give a list"),
        ("empty", ValueError, "no images in this folder"),
        ("text", ValueError, "only 'a.txt'"),
        ([], ValueError, "empty sequence"),
        (["gone.jpg"], fastrec.ImageError, "gone.jpg: .*no such file"),
        (["empty"], fastrec.ImageError, "is a folder"),
        (["a.jpg", "memory:///b.jpg"], ValueError, "mixes"),
        ([3], TypeError, "must hold paths"),
        (None, TypeError, "folder or a sequence"),
    ],
)
def test_a_bad_src_is_refused_before_any_work(tmp_path, monkeypatch, given, error, message):
    monkeypatch.chdir(make_folder(tmp_path, {"a.jpg": None, "empty/": None, "text/a.txt": "x"}))
    with pytest.raises(error, match=message):
        fastrec.write_dir(given, "out")
    assert not os.path.exists("out")


def test_a_sequence_keeps_its_order_repeats_and_spelling(convert, src, monkeypatch):
    monkeypatch.chdir(make_folder(src, ["a.jpg", "cat/b.jpg"]))
    paths = ["./cat/b.jpg", src / "a.jpg", "./cat/b.jpg"]
    result = convert(iter(paths))
    assert (result.paths, result.labels) == ([paths[0], paths[1].as_posix(), paths[2]], [-1] * 3)


@pytest.mark.parametrize("slash", ["", "/"])
def test_an_object_store_lists_as_a_folder_does(convert, src, slash, in_store):
    make_folder(src, {"cat/a.jpg": None, "dog/x/b": None, "dog/n.txt": "x", ".hidden/c.jpg": None})
    local, remote = convert(src), convert(in_store(src) + slash)
    assert remote.records == local.records
    assert remote.report.ignored == [in_store(path) for path in local.report.ignored]
