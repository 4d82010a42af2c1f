"""Globs, and sources whose surroundings change."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import fastrec
from support.archives import converted, make_zip
from support.writing import Inline, Interrupted, add_images, stored

NAMES = ["a/1.jpg", "a/2.png", "a/deep/3.jpg", "b/4.jpg", "c/5.png"]


@pytest.mark.parametrize("root", ["in[1]", "in.zip"])
@pytest.mark.parametrize(
    ("pattern", "paths", "classes"),
    [
        ("*/*.jpg", ["a/1.jpg", "b/4.jpg"], ["a", "b"]),
        ("**/*.jpg", ["a/1.jpg", "a/deep/3.jpg", "b/4.jpg"], ["a", "b"]),
        ("[bc]", ["b/4.jpg", "c/5.png"], ["b", "c"]),
        ("a/?.*", ["1.jpg", "2.png"], []),
    ],
)
def test_a_glob(root, pattern, paths, classes):
    add_images("in[1]", NAMES)
    make_zip("in.zip", {name: Path("in[1]", name).read_bytes() for name in NAMES})
    report = fastrec.write_dir(f"{root}/{pattern}", "out", shuffle=False)
    assert (stored(report.shards), report.classes, report.ignored) == (paths, classes, [])
    with pytest.raises(FileNotFoundError, match="nothing matches"):
        fastrec.write_dir(f"{root}/*.gif", "none")


@pytest.mark.parametrize("src", ["in", "in/*.bmp", ["in/a.bmp"], "in.zip"], ids=str)
@pytest.mark.parametrize("executor", [None, Inline()])
def test_relative_inputs_stay_put_when_the_working_directory_changes(src, executor, tmp_path):
    for place, value in ((".", 10), ("other", 20)):
        for kind in ("in", "masks", "xml"):
            Path(place, kind).mkdir(parents=True)
        Image.new("L", (30, 30), value).save(f"{place}/in/a.bmp")
        Image.new("L", (30, 30), value).save(f"{place}/masks/a.png")
        make_zip(f"{place}/in.zip", {"a.bmp": Path(place, "in/a.bmp").read_bytes()})
        corners = f"<xmin>1</xmin><ymin>1</ymin><xmax>{value}</xmax><ymax>{value}</ymax>"
        box = f"<object><name>x</name><bndbox>{corners}</bndbox></object>"
        Path(place, "xml/a.xml").write_text(f"<annotation>{box}</annotation>")

    def label(path):
        os.chdir(tmp_path / "other")
        return 0

    fastrec.write_dir(
        src, tmp_path / "out", labels=label, masks="masks", boxes="xml", executor=executor
    )
    sample = fastrec.Dataset(tmp_path / "out")[0]
    assert [sample[name].max() for name in ("image", "mask", "boxes")] == [10] * 3


@pytest.mark.parametrize("as_list", [False, True])
def test_only_the_same_source_resumes(as_list, folder, files, tmp_path):
    for name in ("one", "two"):
        shutil.copytree(folder, name)

    def run(name, **options):
        os.chdir(tmp_path / name)
        return fastrec.write_dir(
            list(files) if as_list else ".", tmp_path / "out", shards=3, **options
        )

    with pytest.raises(Interrupted):
        run("one", executor=Inline(2))
    with pytest.warns(UserWarning, match="afresh"):
        assert run("two").resumed == 0


@pytest.mark.posix
def test_a_file_that_becomes_a_pipe_is_a_bad_image(folder):
    shutil.copytree(folder, "in")

    def label(path):
        if path == "dog/001.jpg":
            os.remove(f"in/{path}")
            os.mkfifo(f"in/{path}")
        return 0

    with pytest.warns(UserWarning, match="in/dog/001.jpg: .* pipe"):
        assert fastrec.write_dir("in", "out", labels=label, on_error="skip").count == 11


def test_a_repeated_path_may_come_with_any_of_its_earlier_values(folder):
    def append(values):
        paths = [folder / "cat/002.jpg"] * len(values)
        return fastrec.write_dir(
            paths, "out", size=2, labels=values, extra={"n": values}, if_exists="append"
        )

    append([1, 2, 3])
    assert append([3, 1, 2, 4]).added == 1
    with pytest.raises(fastrec.ImageError, match="another label"):
        append([3, 9, 2, 4])


def test_a_sequence_and_a_function_for_masks_may_give_file_urls(folder, tmp_path):
    Image.new("L", Image.open(folder / "cat/002.jpg").size, 3).save(mask := tmp_path / "a #1.png")
    fastrec.write_dir([(folder / "cat/002.jpg").as_uri()], "out", masks=lambda _: mask.as_uri())
    assert (fastrec.Dataset("out")[0]["mask"] == 3).all()


@pytest.mark.parametrize("name", ["antialias", "exact", "orient", "shuffle", "progress"])
@pytest.mark.parametrize("value", ["false", [False], 2, 0.5])
def test_nothing_else_is_taken_for_true(name, value, folder):
    with pytest.raises(TypeError, match=name):
        converted(folder, "out", **{name: value})
