"""Writing 1 KB records. The peer's file is synced, as ours is."""

import numpy as np
import pytest
import tensorflow as tf

import fastrec
from convert_peers import write_synced
from measure import emptier


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_write_in_a_loop(race, out):
    rng = np.random.default_rng(0)
    records = [rng.bytes(1024) for _ in range(1000)] * 100

    def ours():
        with fastrec.Writer(out / "ours.tfrecord") as writer:
            for record in records:
                writer.write(record)

    peers = {"tf.io.TFRecordWriter": lambda: write_synced(records, out / "peer.tfrecord")}
    race("write 1 KB records in a loop", len(records), ours, peers, before=emptier(out))


def test_write_columns(race, out):
    rng = np.random.default_rng(0)
    x, y = rng.random((50_000, 250), np.float32), rng.integers(1000, size=50_000)

    def ours():
        with fastrec.Writer(out / "ours.tfrecord") as writer:
            writer.write_columns({"x": x, "y": y})

    def examples(rows):
        for values, label in zip(rows, y.tolist(), strict=True):
            example = tf.train.Example()
            feature = example.features.feature
            feature["x"].float_list.value.extend(values)
            feature["y"].int64_list.value.append(label)
            yield example.SerializeToString()

    peer = out / "peer.tfrecord"
    peers = {
        "tf.train.Example from lists": lambda: write_synced(examples(r.tolist() for r in x), peer),
        "tf.train.Example from arrays": lambda: write_synced(examples(x), peer),
    }
    race("write_columns, 1 KB rows", len(x), ours, peers, before=emptier(out))
