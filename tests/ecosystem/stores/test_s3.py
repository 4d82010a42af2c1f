import io
import multiprocessing
import pickle
import signal
import subprocess
import sys
import time
import traceback
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from torch.utils.data import DataLoader

import fastrec
from support import s3
from support.writing import wait_until

COUNT = 200


def png(number):
    content = io.BytesIO()
    Image.new("RGB", (12, 8), (number % 256, number // 256, 7)).save(content, "PNG")
    return content.getvalue()


def number_of(image):
    return int(image[0, 0, 0]) + 256 * int(image[0, 0, 1])


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for number in range(COUNT):
        path = folder / f"class{number % 2}" / f"{number:03}.png"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(png(number))
    return folder


@pytest.fixture(scope="module")
def stored(server, boto, photos):
    """A dataset that tests only read."""
    boto.create_bucket(Bucket="stored")
    url = "s3://stored/records"
    fastrec.write_dir(photos, url, size=96, shards=3, storage_options=s3.options_for(server))
    return url


def keys(boto, bucket):
    pages = boto.get_paginator("list_objects_v2").paginate(Bucket=bucket)
    return [entry["Key"] for page in pages for entry in page.get("Contents", [])]


def shard_reads(proxy):
    return [r for r in proxy.requests if r.method == "GET" and ".tfrecord" in r.path]


def test_folder_to_bucket_to_shuffled_batches(stored, options):
    dataset = fastrec.Dataset(stored, storage_options=options).to_tuple("image", "label")
    seen = []
    for images, labels in fastrec.Loader(dataset, batch_size=32, shuffle=True):
        numbers = [number_of(image) for image in images]
        assert labels.tolist() == [number % 2 for number in numbers]
        seen += numbers
    assert sorted(seen) == list(range(COUNT)) != seen


def test_large_shard_is_uploaded_in_parts_and_equals_the_local_one(
    photos, bucket, boto, proxy, options, tmp_path
):
    local = fastrec.write_dir(photos, tmp_path / "out", size=200)
    remote = fastrec.write_dir(photos, f"s3://{bucket}/out", size=200, storage_options=options)
    assert sum("partNumber=" in request.path for request in proxy.requests) >= 3
    key = str(remote.shards[0]).removeprefix(f"s3://{bucket}/")
    with open(local.shards[0], "rb") as shard:
        assert boto.get_object(Bucket=bucket, Key=key)["Body"].read() == shard.read()


def test_source_of_more_objects_than_one_listing_page(bucket, boto, server, small_pages, tmp_path):
    def put(number):
        key = f"src/class {number % 2}/é#{number}.png"
        boto.put_object(Bucket=bucket, Key=key, Body=png(number))

    count = s3.PAGE + 50
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(count)))
    assert boto.list_objects_v2(Bucket=bucket)["IsTruncated"]
    for folder_marker in ("src/", "src/class 0/"):
        boto.put_object(Bucket=bucket, Key=folder_marker, Body=b"")

    options = s3.options_for(server)
    report = fastrec.write_dir(f"s3://{bucket}/src/", tmp_path / "out", storage_options=options)
    assert (report.count, report.classes, report.ignored) == (count, ["class 0", "class 1"], [])
    for sample in fastrec.Dataset(tmp_path / "out"):
        number = number_of(sample["image"])
        assert sample["path"] == f"class {number % 2}/é#{number}.png"


def test_an_empty_class_folder_keeps_its_id_as_on_a_disk(bucket, boto, options, tmp_path):
    objects = {"a/": b"", "a/1.png": png(1), "b/": b"", "c/2.png": png(2), "_SUCCESS": b""}
    for key, content in objects.items():
        boto.put_object(Bucket=bucket, Key=f"src/{key}", Body=content)
    report = fastrec.write_dir(f"s3://{bucket}/src", tmp_path / "out", storage_options=options)
    assert (report.classes, report.ignored) == (["a", "b", "c"], [f"s3://{bucket}/src/_SUCCESS"])


def test_opening_downloads_no_shard_and_a_record_is_one_ranged_request(stored, proxy, options):
    dataset = fastrec.Dataset(stored, storage_options=options)
    assert len(dataset) == len(dataset.labels) == COUNT
    assert shard_reads(proxy) == []
    for number in (150, 3, 77):
        proxy.requests.clear()
        dataset[number]
        (request,) = proxy.requests
        first, last = map(int, request.range.removeprefix("bytes=").split("-"))
        assert last - first < 96 * 96 * 3 + 500


def test_neighbouring_records_are_one_request(stored, proxy, options):
    records = fastrec.Records(stored, storage_options=options)
    assert len(records[[12, 10, 11, 13]]) == 4
    assert len(shard_reads(proxy)) == 1


def test_loader_keeps_more_requests_in_flight_than_there_are_workers(bucket, proxy, options):
    with fastrec.Writer(f"s3://{bucket}/out", storage_options=options) as writer:
        writer.write_many({"x": bytes(20_000), "n": number} for number in range(2000))
    dataset = fastrec.Dataset(f"s3://{bucket}/out", storage_options=options)
    proxy.delay = 0.5
    next(iter(fastrec.Loader(dataset, batch_size=4, shuffle=True, num_workers=1)))
    assert proxy.most_in_flight >= 20


@pytest.mark.parametrize("fault", [503, "drop", "cut"])
def test_failed_reads_are_retried(stored, proxy, options, fault):
    records = fastrec.Records(stored, storage_options=options)
    expected = records[5]
    proxy.requests.clear()
    faults = iter([fault] * 2)
    proxy.fault = lambda request: next(faults, None)
    assert records[5] == expected
    assert len(proxy.requests) == 3


@pytest.mark.parametrize("fault", [503, "drop"])
def test_conversion_survives_a_first_failure_of_every_request(
    photos, bucket, proxy, options, fault
):
    proxy.fault = lambda request: fault if proxy.requests.count(request) == 1 else None
    fastrec.write_dir(photos, f"s3://{bucket}/out", size=128, storage_options=options)
    assert fastrec.verify(f"s3://{bucket}/out", storage_options=options).count == COUNT


def test_retries_are_bounded(stored, proxy):
    options = s3.options_for(proxy.server_port, max_retries=2)
    records = fastrec.Records(stored, storage_options=options)
    records[0]
    proxy.requests.clear()
    proxy.fault = lambda request: 503
    with pytest.raises(OSError, match=r"503.*part-00000"):
        records[0]
    assert len(proxy.requests) == 3


@pytest.mark.parametrize("timeout", [0.5, "0.5", "500ms"])
def test_a_timeout_is_seconds_or_text(stored, proxy, timeout):
    options = s3.options_for(proxy.server_port, timeout=timeout, max_retries=0)
    proxy.delay = 5
    with pytest.raises(OSError, match="object store failed"):
        fastrec.Records(stored, storage_options=options)


STALLED_CALLS = [
    "records[150]",
    "dataset[150]",
    "dataset[::7]",
    "fastrec.Dataset(stored, **options)",
    "fastrec.verify(stored, **options)",
    "fastrec.write_dir(stored, new, **options)",
    "list(fastrec.Loader(dataset, 32, shuffle=True))",
    "list(fastrec.Loader(dataset, 32, shuffle=True, num_workers=0))",
    "with writer: writer.write_many([bytes(1 << 20)] * 100)",
]


@pytest.mark.parametrize("call", STALLED_CALLS)
def test_ctrl_c_does_not_wait_for_a_stalled_store(stored, bucket, proxy, options, call):
    program = f"""
import fastrec, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
stored, new, options = {stored!r}, "s3://{bucket}/new", {dict(storage_options=options)!r}
records, dataset = fastrec.Records(stored, **options), fastrec.Dataset(stored, **options)
dataset[:]
if "writer" in {call!r}:
    writer = fastrec.Writer(new, **options)
    writer.write(bytes(10 << 20))
input("ready\\n")
try:
    {call}
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", program], text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            proxy.delay = 25
            print(file=process.stdin, flush=True)
            wait_until(lambda: proxy.in_flight)
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=10) == ("interrupted\n", "")
            assert process.returncode == 0
        finally:
            process.kill()


def test_unfinished_upload_does_not_open_and_running_again_works(
    photos, bucket, boto, proxy, options
):
    url = f"s3://{bucket}/out"
    proxy.fault = lambda r: 400 if r.method == "PUT" and "00002.tfrecord" in r.path else None
    with pytest.raises(OSError, match="400"):
        fastrec.write_dir(photos, url, size=8, shards=3, storage_options=options)
    assert any(key.endswith(".tfrecord") for key in keys(boto, bucket))
    with pytest.raises(fastrec.Error, match="finished"):
        fastrec.Dataset(url, storage_options=options)

    proxy.fault = lambda request: None
    fastrec.write_dir(photos, url, size=8, shards=3, storage_options=options)
    assert len(fastrec.Dataset(url, storage_options=options)) == COUNT


@pytest.mark.parametrize("failing", [".decision", "val/_fastrec/manifest.json"])
def test_splits_are_all_old_or_all_new(photos, bucket, boto, proxy, options, failing):
    url = f"s3://{bucket}/out"

    def write(size):
        halves = {"fractions": {"train": 0.5, "val": 0.5}, "if_exists": "overwrite"}
        fastrec.write_splits(photos, url, size=size, storage_options=options, **halves)

    def sizes():
        paths = (f"{url}/train", f"{url}/val", f"{url}/val/*.tfrecord")
        return {len(fastrec.Dataset(path, storage_options=options)[0]["image"]) for path in paths}

    write(8)
    count = len(keys(boto, bucket))
    proxy.fault = lambda r: 400 if r.method == "PUT" and r.path.endswith(failing) else None
    with pytest.raises(OSError, match="400"):
        write(4)
    assert sizes() == {8 if failing == ".decision" else 4}
    proxy.fault = lambda request: None
    write(4)
    assert (sizes(), len(keys(boto, bucket))) == ({4}, count)


def test_overwrite_uses_new_names_and_then_deletes_the_old(photos, bucket, boto, options):
    url = f"s3://{bucket}/out"
    old = fastrec.write_dir(photos, url, size=8, shards=2, storage_options=options)
    new = fastrec.write_dir(photos, url, size=4, if_exists="overwrite", storage_options=options)
    assert not set(old.shards) & set(new.shards)
    left = [f"s3://{bucket}/{key}" for key in keys(boto, bucket) if ".tfrecord" in key]
    assert left == new.shards
    assert fastrec.Dataset(url, storage_options=options)[0]["image"].shape == (4, 4, 3)


@pytest.mark.parametrize(("name", "shard_size"), [("one.tfrecord", None), ("folder", "10MB")])
def test_abandoned_writer_leaves_no_object_and_no_parts(bucket, boto, options, name, shard_size):
    writer = fastrec.Writer(f"s3://{bucket}/{name}", shard_size=shard_size, storage_options=options)
    with pytest.raises(KeyError), writer:
        writer.write_many([bytes(1 << 20)] * 20)
        raise KeyError
    assert keys(boto, bucket) == []
    assert "Uploads" not in boto.list_multipart_uploads(Bucket=bucket)


def test_missing_bucket_is_named(photos, options):
    with pytest.raises(FileNotFoundError, match=r"bucket does not exist.*s3://absent/"):
        fastrec.Dataset("s3://absent/out", storage_options=options)
    with pytest.raises(FileNotFoundError, match=r"bucket does not exist.*s3://absent/"):
        fastrec.write_dir(photos, "s3://absent/out", storage_options=options)


def test_wrong_credentials_are_a_clear_error_that_does_not_show_them(stored, server, options):
    def check_credentials_after(requests):
        url = f"http://127.0.0.1:{server}/moto-api/reset-auth"
        headers = {"Content-Type": "text/plain"}
        urllib.request.urlopen(urllib.request.Request(url, requests, headers)).close()

    check_credentials_after(b"0")
    try:
        with pytest.raises(PermissionError, match="check the credentials") as raised:
            fastrec.Dataset(stored, storage_options=options)
    finally:
        check_credentials_after(b"inf")
    shown = "".join(traceback.format_exception(raised.value))
    assert s3.SECRET not in shown and s3.KEY_ID not in shown
    assert raised.value.__context__ is None


def test_credentials_are_in_no_repr_state_or_stored_file(stored, boto, options):
    dataset = fastrec.Dataset(stored, storage_options=options)
    loader = fastrec.Loader(dataset)
    records = fastrec.Records(stored, storage_options=options)
    shown = repr([dataset, records, vars(records), loader, loader.state_dict()]).encode()
    for key in keys(boto, "stored"):
        shown += boto.get_object(Bucket="stored", Key=key)["Body"].read()
    assert s3.SECRET.encode() not in shown and s3.KEY_ID.encode() not in shown


def test_pickled_and_forked_datasets_read(stored, server):
    dataset = fastrec.Dataset(stored, storage_options=s3.options_for(server)).to_tuple("image")
    expected = dataset[:][0]
    assert np.array_equal(pickle.loads(pickle.dumps(dataset))[7][0], expected[7])
    fork = multiprocessing.get_context("fork")
    loader = DataLoader(dataset, 50, num_workers=2, multiprocessing_context=fork, timeout=120)
    assert np.array_equal(np.concatenate([images for (images,) in loader]), expected)


def test_program_exits_while_a_loader_has_requests_in_flight(stored, proxy, options):
    proxy.delay = 0.2
    program = f"""
import fastrec
dataset = fastrec.Dataset({stored!r}, storage_options={options!r})
batches = iter(fastrec.Loader(dataset, shuffle=True))
next(batches)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_command_line(stored, options, cli):
    flags = [f"--storage-options={key}={value}" for key, value in options.items()]
    result = cli("verify", stored, *flags)
    assert result.returncode == 0 and str(COUNT) in result.stdout
