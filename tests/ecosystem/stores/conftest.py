import itertools
import threading

import pytest

from fastrec._storage import client, listing
from support import s3

BUCKETS = (f"bucket-{number}" for number in itertools.count())


@pytest.fixture(scope="session")
def server():
    with s3.moto_server() as port:
        yield port


@pytest.fixture(scope="session")
def boto(server):
    return s3.boto_client(server)


@pytest.fixture
def bucket(boto):
    name = next(BUCKETS)
    boto.create_bucket(Bucket=name)
    return name


@pytest.fixture
def proxy(server):
    with s3.Proxy(server) as running:
        threading.Thread(target=running.serve_forever, args=(0.02,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def options(proxy):
    return s3.options_for(proxy.server_port)


@pytest.fixture
def small_pages(monkeypatch):
    """fastrec's pages of a listing end where the server's do, as they do on the real S3."""
    for module in (client, listing):
        monkeypatch.setattr(module, "PAGE", s3.PAGE)
