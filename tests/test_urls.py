"""URLs that need no server. S3 itself is in the ecosystem tests."""

import http.server
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import fastrec

RECORDS = [bytes([number]) * number for number in range(50)]


def write(dst, **options):
    with fastrec.Writer(dst, **options) as writer:
        writer.write_many(RECORDS)


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_tensorflow_reads_what_went_through_a_store(tf, tmp_path, compression):
    url = (tmp_path / "out").as_uri()
    write(url, shard_size=500, compression=compression)
    files = sorted(map(str, (tmp_path / "out").glob("*.tfrecord*")))
    theirs = tf.data.TFRecordDataset(files, (compression or "").upper())
    assert len(files) > 1 and list(theirs.as_numpy_iterator()) == RECORDS
    assert list(fastrec.Records(url)) == list(fastrec.Records(tmp_path / "out")) == RECORDS


@pytest.mark.parametrize("name", ["my data", "été", "100%25", "a#b"])
def test_a_file_url_names_what_pathlib_made_it_from(tmp_path, name):
    write((tmp_path / name).as_uri())
    assert list(fastrec.Records(tmp_path / name)) == RECORDS
    records = fastrec.Records((tmp_path / name).as_uri())
    assert list(pickle.loads(pickle.dumps(records))) == RECORDS


def test_url_that_went_through_pathlib_is_still_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("memory:///through") / "pathlib")
    assert list(fastrec.Records("memory:///through/pathlib")) == RECORDS
    assert list(tmp_path.iterdir()) == []


def test_file_on_a_web_server_that_has_no_listings(tmp_path):
    write(tmp_path / "a.tfrecord")
    content = (tmp_path / "a.tfrecord").read_bytes()

    class OneFile(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path == "/a%20b.tfrecord" else 404)
            self.send_header("Content-Length", len(content))
            self.end_headers()

        def do_GET(self):
            if self.path != "/a%20b.tfrecord":
                return self.send_error(404)
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
            self.send_header("Content-Length", last + 1 - first)
            self.end_headers()
            self.wfile.write(content[first : last + 1])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OneFile) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        records = fastrec.Records(f"http://127.0.0.1:{server.server_port}/a%20b.tfrecord")
        assert (records[37], list(records)) == (RECORDS[37], RECORDS)
        server.shutdown()


def test_a_thread_that_outlives_the_main_one_goes_on_using_a_store():
    program = """
import fastrec, threading
def work():
    threading.main_thread().join()
    with fastrec.Writer("memory:///late", shard_size=1) as writer:
        writer.write_many([b"a", b"b", b"c"])
    print(fastrec.Records("memory:///late")[[2, 0]])
threading.Thread(target=work).start()
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (ended.stdout.splitlines(), ended.stderr) == ([b"[b'c', b'a']"], b"")


@pytest.mark.skipif(
    "config.option.emulated and sys.platform == 'linux'", reason="its many threads overwhelm qemu"
)
def test_the_collector_may_close_a_loader_on_a_thread_that_makes_its_requests():
    program = """
import fastrec, gc, time
with fastrec.Writer("memory:///many") as writer:
    writer.write_many({"x": bytes(70_000)} for _ in range(400))
dataset = fastrec.Dataset("memory:///many")
gc.set_threshold(50, 1, 1)
for _ in range(30):
    cycle = [iter(fastrec.Loader(dataset, 32, shuffle=True))]
    cycle.append(cycle)
    next(cycle[0])
    del cycle
    time.sleep(0.02)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_missing_object_is_file_not_found():
    with pytest.raises(FileNotFoundError, match="memory:///absent"):
        fastrec.Records("memory:///absent.tfrecord")


@pytest.mark.parametrize(
    "url", ["s3://id:hun/ter2@bucket/x", "https://127.0.0.1/x.tfrecord?signature=hun/ter2"]
)
def test_credentials_in_a_url_are_refused_without_being_shown(url):
    with pytest.raises(ValueError, match="storage_options") as raised:
        fastrec.Records(url)
    assert "ter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("host", "setting"),
    [
        ("account.blob.core.windows.net", "container_name"),
        ("account.dfs.core.windows.net", "container_name"),
        ("s3.eu-west-1.amazonaws.com", "bucket"),
        ("account.r2.cloudflarestorage.com", "bucket"),
    ],
)
def test_a_container_in_the_path_goes_to_the_store_and_not_into_the_key(host, setting):
    """Making a store sends no request."""
    from fastrec._storage import client

    root, key = client._split(f"https://{host}/photos/train/a.tfrecord")
    store = client._connect(root, {"skip_signature": True}, is_patient=False)
    assert (store.config[setting], store.prefix, key) == ("photos", None, "train/a.tfrecord")
    assert client._split("https://photos.s3.eu-west-1.amazonaws.com/train/a")[1] == "train/a"


def test_unknown_scheme_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"'hdfs'.*s3"):
        fastrec.Records("hdfs://127.0.0.1/x")
