from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastrec
from support import examples
from support.examples import comparable, comparable_message, tf_example, tf_feature, tf_features


def each(function, mapping):
    return {key: function(value) for key, value in mapping.items()}


def steps_of(function):
    return lambda steps: [function(step) for step in getattr(steps, "feature", steps)]


@given(features=examples.features)
def test_example_is_byte_identical_to_tensorflow_and_decodes_back(tf, features):
    theirs = tf_example(tf, features)
    assert fastrec.encode_example(features) == theirs
    assert each(comparable, fastrec.decode_example(theirs)) == each(comparable, features)


@given(
    context=examples.features,
    lists=st.dictionaries(examples.keys, st.lists(examples.values, max_size=4), max_size=3),
)
def test_sequence_example_is_byte_identical_to_tensorflow_and_decodes_back(tf, context, lists):
    messages = each(lambda steps: {"feature": [tf_feature(tf, step) for step in steps]}, lists)
    theirs = tf.train.SequenceExample(
        context=tf_features(tf, context), feature_lists={"feature_list": messages}
    ).SerializeToString(deterministic=True)
    assert fastrec.encode_sequence_example(context, lists) == theirs
    got_context, got_lists = fastrec.decode_sequence_example(theirs)
    assert each(comparable, got_context) == each(comparable, context)
    assert each(steps_of(comparable), got_lists) == each(steps_of(comparable), lists)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (7, ("int64", [7])),
        (True, ("int64", [1])),
        (np.uint8(200), ("int64", [200])),
        (np.bool_(True), ("int64", [1])),
        (range(3), ("int64", [0, 1, 2])),
        ([[1, 2], (3, np.int16(4))], ("int64", [1, 2, 3, 4])),
        (np.arange(6).reshape(2, 3).T, ("int64", [0, 3, 1, 4, 2, 5])),
        (np.array([1, 258], ">i8"), ("int64", [1, 258])),
        (np.frombuffer(b"x\x05" + bytes(7), np.int64, offset=1), ("int64", [5])),
        (np.array([2**63 - 1], np.uint64), ("int64", [2**63 - 1])),
        (np.empty((0, 4), np.int32), ("int64", [])),
        (np.array([1, 2], object), ("int64", [1, 2])),
        (float("inf"), ("float32", [float("inf")])),
        ([1, 2.5], ("float32", [1.0, 2.5])),
        (np.float16(0.5), ("float32", [0.5])),
        ([np.array([0.5]), np.array([1.5])], ("float32", [0.5, 1.5])),
        ("é", [b"\xc3\xa9"]),
        (b"zeros\0\0", [b"zeros\0\0"]),
        (np.bytes_(b"a\0"), [b"a\0"]),
        (("a", b"b", bytearray(b"c"), memoryview(b"d"), Path("e")), [b"a", b"b", b"c", b"d", b"e"]),
        (np.array([["a", "bc"]]), [b"a", b"bc"]),
        ([], []),
    ],
)
def test_tensorflow_sees_the_value(tf, value, expected):
    message = tf.train.Example.FromString(fastrec.encode_example(MappingProxyType({"x": value})))
    assert comparable_message(message.features.feature["x"]) == expected


def test_tensors_are_stored_as_their_values(tf):
    record = fastrec.encode_example({"n": tf.constant([[1, 2]]), "s": tf.constant([b"a\0"])})
    assert record == tf_example(tf, {"n": np.array([1, 2]), "s": [b"a\0"]})


@pytest.mark.parametrize(
    ("value", "error", "cause"),
    [
        (2**63, ValueError, "int64"),
        ([1, -(2**63) - 1], ValueError, "int64"),
        (np.array([2**63], np.uint64), ValueError, "int64"),
        (1e39, ValueError, "float32"),
        (np.array([0, 1e300]), ValueError, "float32"),
        ([[1, 2], [3]], ValueError, "ragged"),
        ([1, [2]], ValueError, "ragged"),
        (np.array([np.zeros(2), np.zeros(3)], object), ValueError, "ragged"),
        ("\udcff", ValueError, "not valid text"),
        (None, TypeError, "None"),
        ([1, None], TypeError, "None"),
        ([1, "a"], TypeError, "mixes"),
        ({"a": 1}, TypeError, "dict"),
        ({1, 2}, TypeError, "set"),
        (1j, TypeError, "complex"),
        (np.array(["2020-01-01"], "datetime64[ns]"), TypeError, "datetime64"),
        (np.ma.masked_array([1, 2], [False, True]), TypeError, "masked"),
    ],
)
def test_value_that_an_example_cannot_hold_is_an_error_naming_its_key(value, error, cause):
    with pytest.raises(error, match=f"'culprit'.*{cause}"):
        fastrec.encode_example({"fine": 1, "culprit": value})
    with pytest.raises(error, match=f"'culprit'.*{cause}"):
        fastrec.encode_sequence_example({}, {"culprit": [1, value]})


def test_key_must_be_text():
    with pytest.raises(TypeError, match="key must be a UTF-8 str, not 3"):
        fastrec.encode_example({3: 1})


def test_decode_example_does_not_drop_feature_lists():
    with pytest.raises(ValueError, match="decode_sequence_example"):
        fastrec.decode_example(fastrec.encode_sequence_example({"a": 1}, {"b": [1]}))


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def example_of(*features):
    return field(1, b"".join(field(1, field(1, b"k") + field(2, item)) for item in features))


@pytest.mark.parametrize(
    "record",
    [
        example_of(field(3, b"\x08\x01\x08\x02")),
        example_of(field(3, field(1, b"\x01\x02") + b"\x08\x03")),
        example_of(field(2, b"\x0d\0\0\xc0\x3f")),
        example_of(field(3, b"\x08\x01"), field(3, b"\x08\x02")),
        example_of(field(3, b"\x08\x01")) + example_of(field(1, field(1, b"x"))),
        example_of(field(3, b"\x08\x01") + field(1, field(1, b"x")) + field(3, b"\x08\x02")),
        example_of(field(3, b"\x08\x01") + field(3, b"\x08\x02")),
        example_of(field(9, b"unknown") + field(3, b"\x08\x01")) + field(7, b"unknown"),
    ],
)
def test_unusual_encodings_decode_as_protobuf_decodes_them(tf, record):
    expected = each(comparable_message, tf.train.Example.FromString(record).features.feature)
    assert each(comparable, fastrec.decode_example(record)) == expected


@pytest.mark.parametrize("record", [b"\x0a\x05ab", b"\xff" * 12, example_of(field(2, b"\x0a\1x"))])
def test_bytes_that_are_no_example_are_refused(record):
    with pytest.raises(ValueError, match="not an Example"):
        fastrec.decode_example(record)


@pytest.mark.parametrize(
    "name",
    [
        "datumaro_detection.tfrecord",
        "tfx_mnist.tfrecord",
        "tfx_penguin.tfrecord.gz",
        "tfx_sequence.tfrecord.gz",
    ],
)
def test_real_records_decode_as_protobuf_decodes_them(tf, data, name):
    compression = "GZIP" if name.endswith(".gz") else ""
    dataset = tf.data.TFRecordDataset(str(data / "records" / name), compression)
    for record in next(iter(dataset.batch(10_000))).numpy():
        message = tf.train.SequenceExample.FromString(record)
        context, lists = fastrec.decode_sequence_example(record)
        assert each(comparable, context) == each(comparable_message, message.context.feature)
        expected = each(steps_of(comparable_message), message.feature_lists.feature_list)
        assert each(steps_of(comparable), lists) == expected


@pytest.mark.parametrize("steps", [{1, 2}, np.array(3), "ab", 3])
def test_steps_must_be_a_sequence(steps):
    with pytest.raises(TypeError, match="'x' must be a sequence of steps"):
        fastrec.encode_sequence_example({}, {"x": steps})
