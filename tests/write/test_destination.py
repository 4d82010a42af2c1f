"""What may be replaced, what may not, and who may write."""

import os
import shutil
import stat

import pytest

import fastrec
from support.writing import Inline, names_in, snapshot, start_writing


@pytest.mark.parametrize("name", ["records", "a.tfrecord"])
def test_an_existing_dst_is_refused_before_the_inputs_are_looked_at(photos, out, name):
    fastrec.write_dir(photos, out / name, size=8)
    before = snapshot(out)
    with pytest.raises(FileExistsError, match="overwrite"):
        fastrec.write_dir(photos, out / name, labels=lambda _: pytest.fail("work began"))
    assert snapshot(out) == before


@pytest.mark.parametrize(("name", "shards"), [("records", 5), ("a.tfrecord", None)])
def test_an_overwrite_leaves_what_a_first_write_would(photos, tmp_path, out, name, shards):
    fastrec.write_dir(photos, out / name, size=8, shards=shards)
    fastrec.write_dir(photos, out / name, size=12, if_exists="overwrite")
    fastrec.write_dir(photos, tmp_path / "first" / name, size=12)
    assert snapshot(out) == snapshot(tmp_path / "first")
    assert names_in(out) == names_in(tmp_path / "first")


def test_overwriting_one_file_spares_its_neighbours(photos, out):
    for name in ("train.tfrecord", "twin.tfrecord"):
        fastrec.write_dir(photos, out / name, size=8)
    (out / "notes.txt").write_text("mine")
    fastrec.write_dir(photos, out / "train.tfrecord", size=9, if_exists="overwrite")
    assert (out / "notes.txt").read_text() == "mine"
    assert fastrec.Dataset(out / "twin.tfrecord").classes == ["cat", "dog"]


@pytest.mark.parametrize(
    "name", ["notes.txt", ".hidden", "part-00007.tfrecord", "sub/deep.txt", "_fastrec/notes.txt"]
)
def test_an_overwrite_refuses_a_folder_that_holds_anything_else(photos, out, name):
    fastrec.write_dir(photos, out / "a", size=8)
    (out / "a" / name).parent.mkdir(exist_ok=True)
    (out / "a" / name).write_text("mine")
    before = snapshot(out)
    with pytest.raises(FileExistsError, match=name.split("/")[0]):
        fastrec.write_dir(photos, out / "a", size=9, if_exists="overwrite")
    assert snapshot(out) == before


@pytest.mark.parametrize("if_exists", ["error", "overwrite", "append"])
def test_shards_without_our_manifest_are_not_ours(photos, out, if_exists):
    fastrec.write_dir(photos, out / "a", size=8)
    shutil.rmtree(out / "a" / "_fastrec")
    with pytest.raises(FileExistsError, match="part-00000"):
        fastrec.write_dir(photos, out / "a", size=8, if_exists=if_exists)


def test_a_file_and_a_folder_do_not_replace_each_other(photos, out):
    (out / "file").write_text("mine")
    (out / "folder.tfrecord").mkdir()
    for name in ("file", "folder.tfrecord"):
        with pytest.raises(FileExistsError, match="its name asks for"):
            fastrec.write_dir(photos, out / name, if_exists="overwrite")
    assert snapshot(out) == {"file": b"mine"}


def test_a_label_map_does_not_replace_a_file_of_the_users(photos, out):
    (out / "train.label_map.pbtxt").write_text("mine")
    with pytest.raises(FileExistsError, match="label_map"):
        fastrec.write_dir(photos, out / "train.tfrecord", layout="detection")
    assert (out / "train.label_map.pbtxt").read_text() == "mine"


@pytest.mark.parametrize("if_exists", ["error", "overwrite", "append"])
def test_a_dst_that_is_or_contains_an_input_is_refused(photos, tmp_path, if_exists):
    before, places = snapshot(photos), [photos, tmp_path, photos / "cat" / ".."]
    if os.name == "posix":
        (tmp_path / "link").symlink_to(photos)
        places.append(tmp_path / "link")
    else:
        places.append(str(photos).upper())
    for dst in places:
        with pytest.raises(ValueError, match="is or contains the input"):
            fastrec.write_dir(photos, dst, if_exists=if_exists)
    assert snapshot(photos) == before


def test_a_dst_that_is_in_a_sequence_is_refused(photos, out):
    image = shutil.copy(photos / "cat" / "002.jpg", out / "image.tfrecord")
    with pytest.raises(ValueError, match="is or contains the input"):
        fastrec.write_dir([image], image, if_exists="overwrite")


@pytest.mark.posix
def test_an_empty_folder_counts_as_absent_and_keeps_its_permissions(photos, out):
    out.chmod(0o750)
    assert fastrec.write_dir(photos, out, size=8).count == 24
    assert stat.S_IMODE(out.stat().st_mode) == 0o750


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.posix
def test_a_link_to_a_folder_is_followed(photos, out, exists):
    if exists:
        fastrec.write_dir(photos, out / "real", size=8)
    (out / "link").symlink_to("real")
    fastrec.write_dir(photos, f"{out}/link/", size=9, if_exists="overwrite")
    assert (out / "link").is_symlink()
    assert fastrec.Dataset(out / "real")[0]["image"].shape == (9, 9, 3)


def test_the_working_directory_is_filled_in_place(photos, tmp_path, out, monkeypatch):
    monkeypatch.chdir(out)
    fastrec.write_dir(photos, ".", size=8, shards=4)
    fastrec.write_dir(photos, ".", size=9, shards=2, if_exists="overwrite")
    fastrec.write_dir(photos, tmp_path / "first", size=9, shards=2)
    assert os.path.samefile(".", out)
    assert snapshot(".") == snapshot(tmp_path / "first")
    assert names_in(".") == names_in(tmp_path / "first")


@pytest.mark.parametrize("name", ["records", "a.tfrecord"])
def test_a_second_writer_is_refused_while_the_first_goes_on(photos, out, name):
    class Meddling(Inline):
        def submit(self, *task):
            with pytest.raises(OSError, match="another writer"):
                fastrec.write_dir(photos, out / ".." / "out" / name, size=9)
            assert "another writer" in start_writing(photos, out / name, size=9).communicate()[1]
            return super().submit(*task)

    first = Meddling()
    fastrec.write_dir(photos, out / name, size=8, executor=first)
    assert first.calls
    assert fastrec.Dataset(out / name)[:]["image"].shape == (24, 8, 8, 3)


@pytest.mark.parametrize("name", ["set #1", "100%25 été", "a#7"])
def test_a_file_url_is_the_path_that_it_names(photos, tmp_path, out, name):
    src = photos.rename(tmp_path / name)
    report = fastrec.write_dir(src.as_uri(), (out / name).as_uri(), size=8)
    assert (report.count, report.shards) == (24, [str(out / name / "part-00000.tfrecord")])
    on_this_host = (out / name).as_uri().replace("file://", "file://localhost")
    assert fastrec.Records(on_this_host).files == report.shards
    with pytest.raises(ValueError, match="is or contains the input"):
        fastrec.write_dir(src.as_uri(), tmp_path, if_exists="append")


@pytest.mark.posix
def test_a_file_url_of_another_host_is_refused():
    with pytest.raises(ValueError, match="host 'server'"):
        fastrec.Records("file://server/share/a.tfrecord")


def test_an_overwrite_in_a_store_uses_new_names_and_deletes_the_old(photos, out, in_store):
    url = in_store(out / "bucket")
    first = fastrec.write_dir(photos, url, size=8, shards=3)
    second = fastrec.write_dir(in_store(photos), url, size=9, shards=2, if_exists="overwrite")
    assert not set(first.shards) & set(second.shards)
    assert [in_store(path) for path in sorted(out.glob("bucket/*.tfrecord*"))] == second.shards
    assert len(names_in(out / "bucket" / "_fastrec")) == 7
    assert fastrec.Dataset(url)[:]["image"].shape == (24, 9, 9, 3)
