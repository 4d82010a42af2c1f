import itertools
import threading

import pytest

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
