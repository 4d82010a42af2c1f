"""A light S3 server on 127.0.0.1 that only reads: each folder under its root is a bucket.

It counts what it sends, and can delay and break its replies.
"""

import contextlib
import json
import os
import sys
import threading
import time
from datetime import UTC, datetime
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import fastrec
from support.s3 import listening, options_for

URL, COUNT = "s3://data/records", 640

#: A GET of this path answers with the reads since the last one, for a server in another process.
LOG = "/-/reads"


class Read(NamedTuple):
    key: str
    start: int
    length: int


class Bucket(ThreadingHTTPServer):
    """`fault(read)` returns None, an HTTP status, "cut" for half of the body, or "flip"."""

    request_queue_size = 1024

    def __init__(self, root, port=0, delay=0.0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.root, self.delay = Path(root), delay
        self.options = options_for(self.server_port)
        self.fault = lambda read: None
        self.reads = []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def take_reads(self, containing=""):
        """The reads since the last call, of the keys with this text in them."""
        with self.lock:
            reads, self.reads = self.reads, []
        return [read for read in reads if containing in read.key]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


@contextlib.contextmanager
def serving(root):
    with Bucket(root) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def distant(root, delay):
    """The server in a process of its own. Gives its port."""
    return listening("-m", __name__, root, delay, PYTHONPATH=os.pathsep.join(sys.path))


def numbered(number, size=32_000, salt=0):
    """A record that starts with its number."""
    return number.to_bytes(4) + bytes([(number + salt) % 251]) * (size + number % 100)


def write_numbered(dst, count=COUNT, size=32_000, salt=0, **options):
    """By default 20 MB in two shards, which are six blocks of a cache."""
    with fastrec.Writer(dst, **{"shard_size": "10.3MB", **options}) as writer:
        writer.write_many(numbered(number, size, salt) for number in range(count))


def numbers_in(batches):
    """The records' numbers in order, after a check of their content."""
    records = [record for batch in batches for record in batch]
    numbers = [int.from_bytes(record[:4]) for record in records]
    assert all(record == numbered(number) for record, number in zip(records, numbers, strict=True))
    return numbers


def size_of(folder, pattern="*"):
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file())


def bytes_in(reads):
    return sum(read.length for read in reads)


def _tag(status):
    return f'"{status.st_ino:x}-{status.st_mtime_ns:x}-{status.st_size:x}"'


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if url.path == LOG:
            return self.answer(200, json.dumps(server.take_reads()).encode())
        with server.lock:
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        time.sleep(server.delay)
        with server.lock:
            server.in_flight -= 1
        key, query = unquote(url.path).strip("/"), dict(parse_qsl(url.query))
        if "list-type" in query:
            self.list(server.root / key, query)
        elif ".." not in key.split("/") and os.path.isfile(path := f"{server.root}/{key}"):
            with open(path, "rb", buffering=0) as file:
                self.send_object(key, file)
        else:
            self.answer(404, b"<Error><Code>NoSuchKey</Code></Error>")

    do_HEAD = do_GET

    def answer(self, status, body=b"", **headers):
        self.send_response_only(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if body and self.command == "GET":
            self.wfile.write(body)

    def list(self, bucket, query):
        prefix, files, folders = query.get("prefix", ""), [], {}
        for path in sorted(path for path in bucket.rglob("*") if path.is_file()):
            key, status = path.relative_to(bucket).as_posix(), path.stat()
            name, slash, _ = key.removeprefix(prefix).partition("/")
            if key.startswith(prefix) and slash and "delimiter" in query:
                folder = f"<Prefix>{escape(prefix + name)}/</Prefix>"
                folders[f"<CommonPrefixes>{folder}</CommonPrefixes>"] = None
            elif key.startswith(prefix):
                date = datetime.fromtimestamp(int(status.st_mtime), UTC)
                files.append(
                    f"<Contents><Key>{escape(key)}</Key><Size>{status.st_size}</Size>"
                    f"<LastModified>{date:%Y-%m-%dT%H:%M:%S}.000Z</LastModified>"
                    f"<ETag>{_tag(status)}</ETag></Contents>"
                )
        entries = "".join([*files, *folders])
        self.answer(200, f"<ListBucketResult>{entries}</ListBucketResult>".encode())

    def send_object(self, key, file):
        status = os.fstat(file.fileno())
        size, wanted = status.st_size, self.headers.get("Range")
        first, _, last = (wanted or "bytes=0-").removeprefix("bytes=").partition("-")
        start, end = int(first), min(size, int(last or size) + 1)
        if wanted and start >= size:
            return self.answer(416)
        read, fault = Read(key, start, end - start), None
        if self.command == "GET":
            with self.server.lock:
                self.server.reads.append(read)
            fault = self.server.fault(read)
        if isinstance(fault, int):
            return self.answer(fault)
        self.answer(
            206 if wanted else 200,
            Content_Length=read.length,
            ETag=_tag(status),
            Last_Modified=formatdate(int(status.st_mtime), usegmt=True),
            **({"Content_Range": f"bytes {start}-{end - 1}/{size}"} if wanted else {}),
        )
        if fault:
            file.seek(start)
            content = bytearray(file.read(read.length))
            content[len(content) // 2] ^= fault == "flip"
            self.close_connection = fault == "cut"
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)
        elif self.command == "GET" and read.length:
            self.connection.sendfile(file, start, read.length)


if __name__ == "__main__":
    root, delay, port = sys.argv[1:]
    Bucket(root, int(port), float(delay)).serve_forever()
