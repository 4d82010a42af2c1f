"""Summaries inside `tf.function`, where Python runs only while TensorFlow traces it."""

import pytest

from fastrec import summary


@pytest.mark.filterwarnings("ignore:a fastrec summary")
def test_a_tensor_that_has_no_value_yet_is_refused(tf, tmp_path):
    step = tf.Variable(0)
    with summary.create_file_writer(tmp_path).as_default():
        for log in (
            lambda x: summary.histogram("x", [x, x], step=0),
            lambda x: summary.scalars({"x": x}, step=0),
            lambda x: summary.scalar("x", 1.0, step=step),
        ):
            with pytest.raises(TypeError, match=r"fastrec.*tf\.function"):
                tf.function(log, autograph=False)(tf.constant(1.0))


def test_a_constant_gets_a_warning_even_if_it_is_not_recorded_then(tf, tmp_path):
    writer = summary.create_file_writer(tmp_path)
    with summary.record_if(False), pytest.warns(UserWarning, match="only while the function"):
        tf.function(lambda: writer.text("note", "hello", step=0), autograph=False)()


@pytest.mark.filterwarnings("error:a fastrec summary")
def test_a_py_function_logs_each_time(tf, tmp_path):
    with summary.create_file_writer(tmp_path) as writer:
        log = tf.function(
            lambda n: tf.py_function(lambda n: writer.scalar("n", n, n), [n], tf.bool),
            autograph=False,
        )
        for n in range(3):
            log(tf.constant(n))
    assert summary.read(tmp_path)["."].scalars["n"].value.tolist() == [0, 1, 2]
