"""Buckets as other tools leave them, with limited rights, over slow or breaking links."""

import io
import multiprocessing
import threading
from datetime import timedelta

import pytest
from PIL import Image

import fastrec
from fastrec._storage import options as store_options
from support import s3


def tiny_png():
    content = io.BytesIO()
    Image.new("RGB", (4, 4)).save(content, "PNG")
    return content.getvalue()


def put(boto, bucket, objects):
    for key, content in objects.items():
        boto.put_object(Bucket=bucket, Key=key, Body=content)


def write(url, options, record=b"x", **more):
    with fastrec.Writer(url, storage_options=options, **more) as writer:
        writer.write(record)


def is_listing(request):
    return "list-type" in request.path


def test_every_kind_of_folder_marker_gives_the_classes_of_the_same_folders_on_a_disk(
    boto, bucket, options, tmp_path
):
    markers = {"in": b"", "in/a": b"", "in/a-b/": b"any text of some length", "in/v1.x/": b""}
    put(boto, bucket, markers | {"in/empty/": b"placeholder"})
    put(boto, bucket, dict.fromkeys(["in/a/1.png", "in/a-b/1.png"], tiny_png()))
    report = fastrec.write_dir(f"s3://{bucket}/in", tmp_path / "out", storage_options=options)
    assert (report.count, report.classes) == (2, ["a", "a-b", "empty", "v1.x"])


def test_empty_label_files_do_not_cost_a_request_each(boto, bucket, proxy, options, tmp_path):
    put(boto, bucket, {"in/a.png": tiny_png()} | {f"in/{n}.txt": b"" for n in range(40)})
    fastrec.write_dir(f"s3://{bucket}/in", tmp_path / "out", storage_options=options)
    assert sum(request.method == "HEAD" for request in proxy.requests) < 15


@pytest.mark.parametrize("name", ["one.tfrecord", "folder"])
def test_files_keep_their_classes_without_the_right_to_list(bucket, proxy, options, tmp_path, name):
    (tmp_path / "cat").mkdir()
    (tmp_path / "cat" / "a.png").write_bytes(tiny_png())
    report = fastrec.write_dir(tmp_path, f"s3://{bucket}/{name}", storage_options=options)
    proxy.fault = lambda request: 403 if is_listing(request) else None
    dataset = fastrec.Dataset(report.shards, storage_options=options)
    assert (len(dataset), dataset.classes) == (1, ["cat"])
    with pytest.raises(PermissionError):
        fastrec.Records(f"s3://{bucket}/*.tfrecord", storage_options=options)


def test_a_dataset_under_a_prefix_with_accents_is_not_replaced(bucket, options):
    write(f"s3://{bucket}/é %41", options)
    with pytest.raises(FileExistsError):
        write(f"s3://{bucket}/é %41", options)


def test_writers_at_two_endpoints_do_not_exclude_each_other(bucket, server, options):
    with s3.moto_server() as other:
        s3.boto_client(other).create_bucket(Bucket=bucket)
        with fastrec.Writer(f"s3://{bucket}/out", storage_options=options):
            write(f"s3://{bucket}/out", s3.options_for(other))
            with pytest.raises(OSError, match="another writer"):
                write(f"s3://{bucket}/out", options)


def test_every_reply_may_break_off_once(boto, bucket, proxy, options):
    put(boto, bucket, {f"in/a/{n}.png": tiny_png() for n in range(3)})
    src, dst = f"s3://{bucket}/in", f"s3://{bucket}/out"
    fastrec.write_dir(src, dst, storage_options=options)
    options["retry_config"] = {"backoff": {"init_backoff": timedelta(milliseconds=1)}}
    proxy.requests.clear()
    with_a_reply = ("GET", "POST")
    proxy.fault = lambda it: (
        "cut" if it.method in with_a_reply and proxy.requests.count(it) % 2 else None
    )
    assert fastrec.write_dir(src, dst, if_exists="overwrite", storage_options=options).count == 3
    assert any(request.method == "POST" for request in proxy.requests)


def test_a_listing_that_breaks_between_pages_gives_each_object_once(
    boto, bucket, proxy, options, small_pages
):
    # The first page of the server ends with a folder's marker, which sorts oddly.
    names = [f"in/a-b/{n:04}.png" for n in range(s3.PAGE - 1)] + ["in/a/z.png"]
    put(boto, bucket, dict.fromkeys(names, tiny_png()) | {"in/a/": b""})
    cuts = iter(["cut"])
    proxy.fault = lambda request: next(cuts, None) if "continuation" in request.path else None
    store = fastrec._storage.locate(f"s3://{bucket}/in", options).store
    handle, urls = store.call("open_listing", f"s3://{bucket}/in", True), []
    while page := store.call("next_entries", f"s3://{bucket}/in", handle):
        urls += [entry.url for entry in page]
    assert urls == [f"s3://{bucket}/{name}" for name in names]
    assert next(cuts, None) is None


def test_a_slow_link_works_and_a_silent_one_times_out(bucket, proxy, options, monkeypatch):
    monkeypatch.setitem(store_options._TIME_LIMITS, "read_timeout", timedelta(seconds=2))
    url, record = f"s3://{bucket}/a.tfrecord", bytes(1 << 20)
    options["max_retries"] = 0
    proxy.pace = 0.35
    write(url, options, record)
    records = fastrec.Records(url, storage_options=options)
    assert records[0] == record
    proxy.delay = 10
    with pytest.raises(TimeoutError, match="timed out"):
        records[0]


def test_a_key_with_a_newline_is_a_value_error(bucket, options):
    with pytest.raises(ValueError, match="control character"):
        write(f"s3://{bucket}/a\nb.tfrecord", options)


def test_a_forked_worker_asks_the_provider_that_it_inherited(bucket, proxy, options):
    lock, asked = threading.Lock(), multiprocessing.Value("i")

    def provider():
        with lock:
            asked.value += 1
        keys = {"access_key_id": s3.KEY_ID, "secret_access_key": s3.SECRET}
        return {**keys, "token": None, "expires_at": None}

    write(f"s3://{bucket}/out", options)
    options["credential_provider"] = provider
    records = fastrec.Records(f"s3://{bucket}/out", storage_options=options)
    asked.value = 0
    worker = multiprocessing.get_context("fork").Process(target=lambda: records[0])
    worker.start()
    worker.join(120)
    assert (worker.exitcode, asked.value > 0) == (0, True)
