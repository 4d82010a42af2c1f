"""Feature values for property tests, and TensorFlow's own messages for them."""

import numpy as np
from hypothesis import strategies as st

keys = st.text("abé/", max_size=3)
values = st.one_of(
    st.lists(st.integers(-(2**63), 2**63 - 1)).map(lambda items: np.array(items, np.int64)),
    st.lists(st.floats(width=32, allow_nan=False)).map(lambda items: np.array(items, np.float32)),
    st.lists(st.binary(max_size=200)),
)
features = st.dictionaries(keys, values, max_size=6)


def tf_feature(tf, value):
    if isinstance(value, list):
        return tf.train.Feature(bytes_list={"value": value} if value else None)
    if value.dtype == np.float32:
        return tf.train.Feature(float_list={"value": value.tolist()})
    return tf.train.Feature(int64_list={"value": value.tolist()})


def tf_features(tf, features):
    return tf.train.Features(feature={key: tf_feature(tf, v) for key, v in features.items()})


def tf_example(tf, features):
    return tf.train.Example(features=tf_features(tf, features)).SerializeToString(
        deterministic=True
    )


def comparable(value):
    """A decoded feature in a form that `==` compares whole, type included."""
    return value if isinstance(value, list) else (value.dtype.name, value.tolist())


def comparable_message(feature):
    """The same form, from one of TensorFlow's Feature messages."""
    kind = feature.WhichOneof("kind")
    items = list(getattr(feature, kind).value) if kind else []
    dtype = {"float_list": "float32", "int64_list": "int64"}.get(kind)
    return (dtype, items) if dtype else items
