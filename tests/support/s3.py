"""An S3 server on 127.0.0.1, and a proxy that records, delays and breaks its requests."""

import contextlib
import http.client
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY_ID, SECRET = "MADEUPKEYID123", "made-up-secret-456"
LARGE_BODY = 1 << 18
#: The server lists this many objects at a time. Storing the usual thousand takes half a minute.
PAGE = 100


def options_for(port, **more):
    """Endpoint, region and credentials are all given, so nothing asks a metadata service."""
    return {
        "endpoint": f"http://127.0.0.1:{port}",
        "region": "us-east-1",
        "access_key_id": KEY_ID,
        "secret_access_key": SECRET,
        **more,
    }


def boto_client(port):
    import boto3

    return boto3.client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{port}",
        region_name="us-east-1",
        aws_access_key_id=KEY_ID,
        aws_secret_access_key=SECRET,
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def listening(*arguments, **variables):
    """Run `python ARGUMENTS PORT`, and give the port once it answers."""
    port = free_port()
    command = [sys.executable, *map(str, arguments), str(port)]
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | variables, **silent) as server:
        try:
            for _ in range(1200):
                assert server.poll() is None, f"{command} ended"
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


def moto_server():
    arguments = ("-m", "moto.server", "--host", "127.0.0.1", "--port")
    return listening(*arguments, MOTO_S3_DEFAULT_MAX_KEYS=str(PAGE))


class Request(NamedTuple):
    method: str
    path: str
    range: str | None


class Proxy(ThreadingHTTPServer):
    """`fault(request)` returns None, an HTTP status, "drop", or "cut" for half of the body.

    With `pace`, each eighth of a large body in either direction takes that many seconds.
    """

    request_queue_size = 512

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.delay = upstream, 0.0
        self.fault = lambda request: None
        self.pace = 0.0
        self.requests = []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers.get("Range"))
        with proxy.lock:
            proxy.requests.append(request)
            fault = proxy.fault(request)
            proxy.in_flight += 1
            proxy.most_in_flight = max(proxy.most_in_flight, proxy.in_flight)
        time.sleep(proxy.delay + 8 * proxy.pace * (len(body) > LARGE_BODY))
        with proxy.lock:
            proxy.in_flight -= 1

        self.close_connection = fault in ("drop", "cut")
        if isinstance(fault, int):
            self.answer(fault, {"Content-Length": 0}, b"")
        elif fault != "drop":
            status, headers, content = self.ask_upstream(body, dict(self.headers))
            self.answer(status, headers, content[: len(content) // 2] if fault else content)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay

    def ask_upstream(self, body, headers):
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        with contextlib.closing(upstream):
            upstream.request(self.command, self.path, body, headers)
            response = upstream.getresponse()
            headers = {k: v for k, v in response.getheaders() if k.lower() != "connection"}
            return response.status, headers, response.read()

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if not self.server.pace or len(content) <= LARGE_BODY:
            self.wfile.write(content)
            return
        for eighth in range(8):
            time.sleep(self.server.pace)
            self.wfile.write(content[eighth * len(content) // 8 : (eighth + 1) * len(content) // 8])
