"""What the writer adds to `tf.summary`, and where it refuses to write nonsense."""

import pickle
import time

import numpy as np
import pytest

from fastrec import summary
from support.event_logs import event_files, logged, run_program, steps, tags


@pytest.fixture
def writer(tmp_path):
    with summary.create_file_writer(tmp_path, max_queue=0) as writer:
        yield writer


def test_each_function_is_a_method_too(writer, tmp_path):
    assert writer.scalar("a", 1, 0) is True
    assert writer.image("b", np.zeros((1, 2, 2, 3)), 1) is True
    assert writer.histogram("c", [1], 2) is True
    assert writer.text("d", "text", 3) is True
    assert writer.graph(b"\n\x03\n\x01x") is True
    assert (tags(tmp_path), steps(tmp_path)) == (list("abcd"), [0, 1, 2, 3, 0])
    assert list(summary.read(tmp_path)["."].graph.nodes) == ["x"]


def test_scalars_make_one_event(writer, tmp_path):
    with writer.as_default(step=4), summary.name_scope("train"):
        summary.scalars({"loss": 0.5, "accuracy": np.float32(0.25)})
        summary.scalar("loss", 0.5)
        summary.scalar("accuracy", 0.25)
    together, *apart = logged(tmp_path)
    assert together.step == 4
    assert list(together.summary.value) == [event.summary.value[0] for event in apart]


def test_events_carry_the_time_of_their_call(writer, tmp_path):
    before = time.time()
    writer.scalar("x", 1, 0)
    assert before - 1e-3 <= logged(tmp_path)[0].wall_time <= time.time() + 1e-3


def test_default_writers_and_steps_nest(writer, tmp_path):
    inner = summary.create_file_writer(tmp_path / "inner")
    with writer.as_default(step=1):
        with inner.as_default():
            summary.scalar("x", 0)
        with pytest.raises(KeyError), inner.as_default(step=2):
            summary.scalar("x", 0)
            raise KeyError
        summary.scalar("x", 0)
    assert (steps(tmp_path), steps(tmp_path / "inner")) == ([1], [1, 2])
    assert summary.experimental.get_step() is None
    assert not summary.should_record_summaries()


def test_without_a_writer_it_warns_once_and_returns_false(tmp_path):
    result = run_program(
        tmp_path,
        """
        import warnings
        warnings.simplefilter("always")
        with summary.create_noop_writer().as_default():
            assert summary.scalar("x", 1, 0) is False
        print("so far", file=__import__("sys").stderr)
        assert summary.scalar("x", 1, 0) is False
        assert summary.text("y", "text") is False
        """,
    )
    assert result.returncode == 0, result.stderr
    assert result.stderr.startswith("so far")
    assert result.stderr.count("no default writer") == 1


def test_logging_imports_no_framework(tmp_path):
    result = run_program(
        tmp_path,
        """
        import sys
        with summary.create_file_writer(".") as writer:
            writer.image("x", [[[[0.5]]]], 0)
        assert summary.read(".")["."].images["x"].value[0].item() == 127
        assert not {"tensorflow", "tensorboard", "torch", "google.protobuf", "PIL"} & {*sys.modules}
        """,
    )
    assert result.returncode == 0, result.stderr


def test_a_histogram_counts_the_finite_values_and_warns(writer, tmp_path):
    with pytest.warns(UserWarning, match="'w'.* 3 NaN or infinite values"):
        writer.histogram("w", [0, np.nan, 1, np.inf, 4, -np.inf], 0, buckets=2)
    with pytest.warns(UserWarning, match="1 NaN or infinite value"):
        writer.histogram("w", [np.nan], 1, buckets=2)
    some, none = summary.read(tmp_path)["."].histograms["w"].value
    assert some.tolist() == [[0, 2, 2], [2, 4, 1]]
    assert none.tolist() == [[0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (np.array([0, 100, 255], np.int32), [0, 100, 255]),
        (np.array([-3, 100, 255], np.int64), [0, 100, 255]),
        (np.array([False, True, True]), [0, 255, 255]),
        (np.array([np.nan, np.inf, -np.inf]), [0, 255, 0]),
    ],
    ids=["int32", "int64", "bool", "not finite"],
)
@pytest.mark.filterwarnings("error")
def test_images_that_tensorflow_would_spoil(writer, tmp_path, pixels, expected):
    writer.image("x", pixels.reshape(1, 1, 3, 1), 0)
    assert summary.read(tmp_path)["."].images["x"].value[0].ravel().tolist() == expected


def test_integer_images_that_scale_to_black_warn(writer):
    with pytest.warns(UserWarning, match="int32.* black"):
        writer.image("x", np.full((1, 2, 2, 1), 1000, np.int32), 0)


@pytest.mark.parametrize("is_method", [False, True], ids=["function", "method"])
@pytest.mark.parametrize(
    ("kind", "data"), [("histogram", [1, np.nan]), ("image", np.full((1, 2, 2, 1), 1000, np.int32))]
)
def test_warnings_point_at_the_callers_line(writer, kind, data, is_method):
    with writer.as_default(), pytest.warns(UserWarning, match="'x'") as caught:
        getattr(writer if is_method else summary, kind)("x", data, 0)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("method", "arguments", "error", "message"),
    [
        ("scalar", ("x", "1.5", 0), TypeError, "'x': expected real numbers"),
        ("scalar", ("x", None, 0), TypeError, "real numbers"),
        ("scalar", ("x", 1j, 0), TypeError, "real numbers"),
        ("scalar", (5, 1.0, 0), TypeError, "name must be a string"),
        ("scalar", ("x", 1.0, True), TypeError, "step must be an integer"),
        ("scalar", ("x", 1.0, 2**63), ValueError, "64 bits"),
        ("scalars", ({"a": 1.0, "b": [1, 2]}, 0), ValueError, r"'b'.* not \(2,\)"),
        ("scalars", ("main", {"a": 1.0}), TypeError, "dict of names"),
        ("image", ("x", np.zeros((8, 8, 3)), 0), ValueError, r"data\[None\]"),
        ("image", ("x", np.zeros((2, 3, 8, 8)), 0), ValueError, "last axis"),
        ("image", ("x", np.zeros((2, 0, 8, 3)), 0), ValueError, "shape"),
        ("image", ("x", np.zeros((2, 8, 8, 3)), 0, -1), ValueError, "max_outputs"),
        ("histogram", ("x", ["a"], 0), TypeError, "real numbers"),
        ("histogram", ("x", [1], 0, 2.5), TypeError, "buckets"),
        ("histogram", ("x", [1], 0, 10**12), ValueError, "buckets"),
        ("text", ("x", ["a", 1], 0), TypeError, "holds 1"),
        ("text", ("x", [["a"], ["b", "c"]], 0), TypeError, "rectangular"),
        ("graph", ("graph.pb",), TypeError, "GraphDef"),
        ("graph", (b"\n\x7f",), ValueError, "protobuf"),
    ],
)
def test_a_bad_call_says_why_and_writes_nothing(
    writer, tmp_path, method, arguments, error, message
):
    with pytest.raises(error, match=message):
        getattr(writer, method)(*arguments)
    writer.scalar("next", 1, 0)
    assert tags(tmp_path) == ["next"]


def test_a_closed_writer_raises(tmp_path):
    writer = summary.create_file_writer(tmp_path, name="training")
    with writer.as_default():
        writer.close()
        with pytest.raises(RuntimeError, match="closed"):
            summary.scalar("x", 1, 0)
    writer.close()
    with pytest.raises(RuntimeError, match=r"training.*closed"):
        writer.set_as_default()
    assert len(event_files(tmp_path)) == 1


def test_each_writer_gets_its_own_file_and_they_read_in_order(tmp_path):
    for step in range(12):
        with summary.create_file_writer(tmp_path / "a" / "b", filename_suffix=".mine") as writer:
            writer.scalar("x", 1, step)
    assert [path.suffix for path in event_files(tmp_path / "a" / "b")] == [".mine"] * 12
    assert summary.read(tmp_path)["a/b"].scalars["x"].step.tolist() == list(range(12))


def test_a_bad_destination_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="local files"):
        summary.create_file_writer("s3://bucket/logs")
    with pytest.raises(ValueError, match="slash"):
        summary.create_file_writer("logs", filename_suffix="/../x")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "file").touch()
    with pytest.raises(FileExistsError, match="file"):
        summary.create_file_writer("file")


def test_a_writer_refuses_to_be_pickled(writer):
    with pytest.raises(TypeError, match="each process"):
        pickle.dumps(writer)
