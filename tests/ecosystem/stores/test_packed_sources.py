"""Archives and Parquet files in a bucket."""

import _thread
import pickle
import signal

import pytest

import fastrec
from support.archives import converted, files_of, make_zip, pack
from support.writing import Inline, make_photos

NAMES = ["a.zip", "a.tar.gz", "a.parquet"]
SMALL = fastrec.transforms.Resize((8, 8))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_photos(tmp_path_factory.mktemp("photos"), 12)


@pytest.fixture
def upload(boto, bucket):
    def put(path):
        boto.put_object(Bucket=bucket, Key=path.name, Body=path.read_bytes())
        return f"s3://{bucket}/{path.name}"

    return put


def bytes_read(proxy, path):
    """How much of the object the requests so far have asked for."""
    total = 0
    for request in proxy.requests:
        if request.method == "GET" and request.path.endswith(path.name):
            first, last = (
                (request.range or f"=0-{path.stat().st_size - 1}").split("=")[1].split("-")
            )
            total += int(last) + 1 - int(first)
    return total


@pytest.mark.parametrize("name", NAMES)
def test_a_packed_folder_gives_the_folders_records(folder, upload, options, tmp_path, name):
    src = upload(pack(folder, tmp_path / name))
    expected = converted(folder, tmp_path / "expected")
    assert converted(src, tmp_path / "out", storage_options=options) == expected


@pytest.mark.parametrize("packed", [False, True], ids=["folder", "zip"])
def test_open_dir_reads_a_bucket_in_place(folder, boto, bucket, upload, options, tmp_path, packed):
    for name, content in files_of(folder).items():
        boto.put_object(Bucket=bucket, Key=f"photos/{name}", Body=content)
    src = upload(pack(folder, tmp_path / "a.zip")) if packed else f"s3://{bucket}/photos"
    ds = pickle.loads(pickle.dumps(fastrec.open_dir(src, storage_options=options)))
    (ours,), (local,) = (
        fastrec.Loader(it, 12, transform=SMALL) for it in (ds, fastrec.open_dir(folder))
    )
    assert ours["path"] == local["path"]
    assert (ours["image"] == local["image"]).all()
    assert converted(ds, tmp_path / "out") == converted(folder, tmp_path / "expected")


def test_an_object_that_has_vanished_is_an_image_error(folder, boto, bucket, options):
    for name, content in files_of(folder).items():
        boto.put_object(Bucket=bucket, Key=f"photos/{name}", Body=content)
    ds = fastrec.open_dir(f"s3://{bucket}/photos", storage_options=options)
    boto.delete_object(Bucket=bucket, Key=f"photos/{ds[3]['path']}")
    with pytest.raises(fastrec.ImageError, match=f"s3://{bucket}/photos/.*cannot be read"):
        ds[:]
    with pytest.warns(match="skipped"):
        assert [
            len(it["path"]) for it in fastrec.Loader(ds, 12, transform=SMALL, on_error="skip")
        ] == [11]


@pytest.mark.parametrize("name", NAMES[1:])
def test_open_dir_refuses_what_is_read_in_order(folder, upload, options, tmp_path, name):
    with pytest.raises(ValueError, match=r"only be read in order.*write_dir"):
        fastrec.open_dir(upload(pack(folder, tmp_path / name)), storage_options=options)


def test_a_zip_is_read_only_where_it_is_needed(folder, upload, proxy, options, tmp_path):
    members = {f"photos/{name}": content for name, content in files_of(folder).items()}
    archive = make_zip(tmp_path / "a.zip", {"video.bin": bytes(30_000_000), **members})
    src = upload(archive) + "/photos"
    assert fastrec.write_dir(src, tmp_path / "out", storage_options=options).count == 12
    assert 0 < bytes_read(proxy, archive) < 10_000_000


def test_ctrl_c_does_not_wait_for_a_stalled_row_group(folder, upload, proxy, options, tmp_path):
    def stall_at_the_first_images(request):
        if (request.range or "").startswith("bytes=4-"):
            proxy.delay = 25
            _thread.interrupt_main()

    src, proxy.fault = upload(pack(folder, tmp_path / "a.parquet")), stall_at_the_first_images
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fastrec.write_dir(src, tmp_path / "out", storage_options=options)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert proxy.in_flight


@pytest.mark.parametrize("name", NAMES)
def test_tasks_leave_only_the_dataset(folder, upload, boto, bucket, proxy, options, tmp_path, name):
    packed = pack(folder, tmp_path / name)
    src, dst, settings = upload(packed), f"s3://{bucket}/out", {"size": 16, "shards": 3}
    fastrec.write_dir(src, dst, executor=Inline(), storage_options=options, **settings)
    if name == "a.tar.gz":
        assert bytes_read(proxy, packed) < 2 * packed.stat().st_size
    fastrec.write_dir(folder, tmp_path / "out", **settings)
    stored = fastrec.Records(dst, storage_options=options)
    assert list(stored) == list(fastrec.Records(tmp_path / "out"))
    keys = {entry["Key"] for entry in boto.list_objects_v2(Bucket=bucket)["Contents"]}
    assert keys == {name, *(f"out/{file}" for file in files_of(tmp_path / "out"))}


def test_splits_of_a_zip_go_to_a_bucket(folder, upload, bucket, options, tmp_path):
    files = enumerate(files_of(folder).items())
    members = {f"pets/{'train' if n % 4 else 'val'}/{name}": file for n, (name, file) in files}
    src = upload(make_zip(tmp_path / "a.zip", members))
    reports = fastrec.write_splits(src, f"s3://{bucket}/out", storage_options=options)
    assert {name: report.count for name, report in reports.items()} == {"train": 9, "val": 3}
    assert len(fastrec.Dataset(f"s3://{bucket}/out/val", storage_options=options)) == 3
