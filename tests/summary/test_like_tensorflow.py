"""The same calls, to `tf.summary` and to `fastrec.summary`, as TensorBoard's loader sees them."""

import io
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.util.tensor_util import make_ndarray

from fastrec import summary
from support.event_logs import event_files, file_events, logged

RNG = np.random.default_rng(0)


def seen_by_tensorboard(folder):
    (path,) = event_files(folder)
    points = []
    for event in EventFileLoader(str(path)).Load():
        for value in event.summary.value:
            data = make_ndarray(value.tensor)
            if value.metadata.plugin_data.plugin_name == "images":
                data = [*data[:2], *(np.asarray(Image.open(io.BytesIO(png))) for png in data[2:])]
            points.append(((value.tag, event.step, value.metadata, value.tensor.dtype), data))
    return points


@pytest.fixture(scope="module")
def compare(tf, tmp_path_factory):
    """compare(calls): run `calls(module)` with each module, and return the tags logged."""
    root, numbers = tmp_path_factory.mktemp("logs"), itertools.count()

    def log(module, calls):
        folder = root / str(next(numbers))
        writer = module.create_file_writer(str(folder))
        with writer.as_default():
            calls(module)
        writer.close()
        return seen_by_tensorboard(folder)

    def run(calls):
        ours, theirs = log(summary, calls), log(tf.summary, calls)
        assert theirs
        assert [about for about, _ in ours] == [about for about, _ in theirs]
        for (_, mine), (_, expected) in zip(ours, theirs, strict=True):
            assert type(mine) is type(expected)
            if isinstance(expected, np.ndarray):
                np.testing.assert_array_equal(mine, expected, strict=True)
            else:
                np.testing.assert_equal(mine, expected)
        return [about[0] for about, _ in ours]

    return run


@pytest.mark.parametrize(
    "value",
    [0.1, -0.0, 3, True, 2**40 + 1, float("nan"), float("-inf"), np.float16(0.1), np.array(1e-50),
     np.float64(1e300), np.uint8(200), np.bool_(True)],
    ids=repr,
)  # fmt: skip
def test_scalar(compare, value):
    compare(lambda module: module.scalar("loss", value, step=1, description="**Lower** is better"))


@pytest.mark.parametrize("step", [0, -5, 2**63 - 1, -(2**63), np.int32(7), np.array(8)], ids=repr)
def test_step(compare, step):
    compare(lambda module: module.scalar("loss", 1.0, step))


@pytest.mark.parametrize("name", ["a b", "größe/中", "a//b/", "", "x" * 300], ids=len)
def test_tags_are_not_cleaned_or_made_unique(compare, name):
    compare(lambda module: [module.scalar(name, 1.0, step=0) for _ in range(2)])


@given(
    arrays.arrays(
        st.sampled_from([np.float32, np.float64, np.int16]),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=6),
        elements=st.integers(-1000, 1000),
    ),
    st.sampled_from([1, 0.1, 1e-9]),
    st.sampled_from([None, -1, 0, 1, 2, 7, 100]),
)
def test_histogram(compare, values, scale, buckets):
    compare(lambda module: module.histogram("weights", values * scale, step=2, buckets=buckets))


@pytest.mark.parametrize(
    "values", [[], [3, 3], [True, False], RNG.normal(size=(300, 100))[::2].T], ids=len
)
def test_histogram_of_empty_constant_and_strided_data(compare, values):
    compare(lambda module: module.histogram("weights", values, step=2, description="about"))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_float_images_are_clipped_and_scaled(compare, dtype, channels):
    images = RNG.uniform(-0.3, 1.3, (4, 30, 50, channels)).astype(dtype)
    compare(lambda module: module.image("inputs", images, step=3))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "int32", "int64"])
def test_integer_images_are_scaled_by_their_range(compare, dtype):
    images = RNG.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, 9, 5, 3), dtype, True)
    compare(lambda module: module.image("inputs", images[:, ::-1], step=3, description="about"))


@pytest.mark.parametrize(("count", "max_outputs"), [(5, 0), (5, 1), (5, 9), (0, 3)])
def test_max_outputs(compare, count, max_outputs):
    images = RNG.integers(0, 256, (count, 4, 6, 3), np.uint8)
    compare(lambda module: module.image("inputs", images, 1, max_outputs))


@pytest.mark.parametrize(
    "text",
    ["", "héllo\n*x*", b"\xff\x00", ["one"], [["a", "b"], ["c", "d\0"]], np.array(["x", "yz"])],
    ids=repr,
)
def test_text(compare, text):
    compare(lambda module: module.text("notes", text, step=4, description="about"))


def test_tensorflow_tensors_and_variables(compare, tf):
    def calls(module):
        module.scalar("tensor", tf.constant(0.3), step=tf.constant(1, tf.int64))
        module.scalar("bfloat16", tf.constant(0.3, tf.bfloat16), step=1)
        module.histogram("variable", tf.Variable([1.0, 2.0, 4.0]), step=1)
        module.histogram("bfloat16s", tf.constant([1.0, 2.5], tf.bfloat16), step=1)
        module.image("image", tf.fill((1, 2, 2, 1), 0.5), step=1)
        module.text("text", tf.constant([["é", "b"]]), step=1)
        module.text("word", tf.constant("word\0"), step=1)

    compare(calls)


def test_default_steps_nest_and_follow_a_variable(compare, tf):
    def calls(module):
        step = tf.Variable(1, dtype=tf.int64)
        module.experimental.set_step(step)
        module.scalar("x", 1.0)
        step.assign(2)
        with module.create_noop_writer().as_default():
            assert module.experimental.get_step() is step
        module.scalar("x", 1.0)
        module.scalar("x", 1.0, step=0)
        module.experimental.set_step(None)

    compare(calls)


def test_name_scopes_of_tensorflow(compare, tf):
    def calls(module):
        with tf.name_scope("outer"):
            module.scalar("a", 1.0, step=0)
            with tf.name_scope("inner"):
                module.text("b", "text", step=0)
        module.histogram("c", [1.0], step=0)

    assert compare(calls) == ["outer/a", "outer/inner/b", "c"]


@pytest.mark.parametrize("names", [["a", "b", "c"], ["a", "top/", "c"], ["a", "", "c"]], ids=str)
def test_our_name_scope_is_like_that_of_tensorflow(compare, tf, names):
    def calls(module):
        scope = summary.name_scope if module is summary else tf.name_scope
        with scope(names[0]), scope(names[1]):
            with scope(names[2]):
                module.scalar("x", 1.0, step=0)
            module.scalar("x", 1.0, step=0)

    compare(calls)


def test_both_kinds_of_name_scope_interleave(compare, tf):
    def calls(module):
        scope = summary.name_scope if module is summary else tf.name_scope
        with tf.name_scope("a"), scope("b"), tf.name_scope("c"), scope("d"):
            module.scalar("x", 1.0, step=0)

    assert compare(calls) == ["a/b/c/d/x"]


def test_record_if(compare):
    def calls(module):
        for step in range(4):
            with module.record_if(lambda step=step: step % 2 == 0):
                assert bool(module.should_record_summaries()) == (step % 2 == 0)
                assert bool(module.scalar("even", 1.0, step)) == (step % 2 == 0)
        with module.record_if(False):
            assert not module.text("never", "text", 0)

    assert compare(calls) == ["even", "even"]


def test_write_raw_pb(compare, tf):
    message = tf.compat.v1.Summary(value=[{"tag": "raw", "simple_value": 2.0}])
    compare(lambda module: module.experimental.write_raw_pb(message.SerializeToString(), step=3))


def test_graph(tf, tmp_path):
    graph = tf.function(lambda x: x * x + 1).get_concrete_function(tf.ones(3)).graph
    for module in (summary, tf.summary):
        with module.create_file_writer(str(tmp_path / module.__name__)).as_default():
            assert module.graph(graph)
            assert module.graph(graph.as_graph_def())
    ours, theirs = (
        [tf.compat.v1.GraphDef.FromString(event.graph_def) for event in logged(folder)]
        for folder in (tmp_path / summary.__name__, tmp_path / tf.summary.__name__)
    )
    assert len(ours) == 2
    assert ours == theirs


@pytest.mark.parametrize("max_queue", [None, 0, 1, 3])
def test_events_reach_the_file_after_the_same_calls(tf, tmp_path, max_queue):
    def on_disk(module):
        folder = tmp_path / module.__name__
        with module.create_file_writer(str(folder), max_queue).as_default():
            (path,) = event_files(folder)
            assert path.name.endswith(".v2")
            assert file_events(path)[0].file_version == "brain.Event:2"
            return [bool(module.scalar("x", 1.0, n)) and len(logged(folder)) for n in range(24)]

    assert on_disk(summary) == on_disk(tf.summary)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda module: module.scalar("x", [1.0], step=0), ValueError),
        (lambda module: module.scalar("x", 1.0), ValueError),
        (lambda module: module.scalar("x", 1.0, step=1.0), TypeError),
        (lambda module: module.scalar("x", 1.0, step=[1, 2]), ValueError),
        (lambda module: module.text("x", 5, step=0), TypeError),
        (lambda module: module.image("x", np.zeros((4, 4, 3)), step=0), ValueError),
        (lambda module: module.create_file_writer(None), ValueError),
        (lambda module: module.trace_export("x", step=0), ValueError),
    ],
)
def test_the_same_mistakes_raise_the_same_errors(tf, tmp_path, call, error):
    for module in (tf.summary, summary):
        with module.create_file_writer(str(tmp_path)).as_default(), pytest.raises(error):
            call(module)
    assert logged(tmp_path) == []


def test_sparse_gradients_ragged_tensors_and_lists_of_tensors(compare, tf):
    table = tf.Variable(tf.ones((3, 2)))
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.gather(table, [0, 0]))
    gradient = tape.gradient(loss, table)

    def calls(module):
        module.histogram("gradient", gradient, 0)
        module.histogram("ragged", tf.ragged.constant([[1.0], [2.0, 3.0]]), 0)
        module.text("words", [tf.constant("a"), tf.constant("b")], 0)

    compare(calls)
