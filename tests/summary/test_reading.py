"""`summary.read`, against TensorBoard's `EventAccumulator`."""

import io
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tensorboard.backend.event_processing import event_accumulator as oracle
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.graph.graph_util import merge_graph_defs
from tensorboard.util.tensor_util import make_ndarray

import fastrec
from fastrec import summary
from support.event_logs import scalar_event, value_event, write_log

REAL_LOGS = ["tf1_cookbook", "tf1_graph", "tf2_keras", "tf2_trace", "torch_graph", "torch_scalars"]


def accumulate(folder):
    everything = oracle.STORE_EVERYTHING_SIZE_GUIDANCE
    return oracle.EventAccumulator(str(folder), everything, purge_orphaned_data=False).Reload()


def pixels(file):
    return np.atleast_3d(np.asarray(Image.open(io.BytesIO(file))))


def assert_same_graph(graph, expected):
    assert list(graph.nodes) == [node.name for node in expected.node]
    for node, other in zip(graph.nodes.values(), expected.node, strict=True):
        assert (node.name, node.op, node.device) == (other.name, other.op, other.device)
        assert node.inputs + [f"^{name}" for name in node.control_inputs] == list(other.input)
        classes = other.attr["_class"].list.s if "_class" in other.attr else []
        assert [f"loc:@{name}".encode() for name in node.colocated_with] == list(classes)
        kinds = {key: value.WhichOneof("value") for key, value in other.attr.items()}
        simple = {k: getattr(other.attr[k], v) for k, v in kinds.items() if v in tuple("sifb")}
        assert node.attributes == {
            key: value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
            for key, value in simple.items()
        }


def points(series, expected):
    """Pair our values with the oracle's events, once their steps and times agree."""
    assert series.step.tolist() == [event.step for event in expected]
    assert series.wall_time.tolist() == [event.wall_time for event in expected]
    assert (series.step.dtype, series.wall_time.dtype) == (np.int64, np.float64)
    return zip(series.value, expected, strict=True)


def plugin(name):
    return {"plugin_data": {"plugin_name": name}}


def shape(*sizes):
    return {"dim": [{"size": size} for size in sizes]}


@pytest.mark.parametrize("name", REAL_LOGS)
@pytest.mark.filterwarnings("error::UserWarning")
def test_real_logs_read_as_in_tensorboard(data, name):
    run, expected = summary.read(data / "events")[name], accumulate(data / "events" / name)
    tags = expected.Tags()
    assert list(run.scalars) == tags["scalars"]
    assert list(run.histograms) == tags["histograms"]
    assert list(run.images) == tags["images"]
    assert sorted([*run.traces, *run.unread]) == sorted(tags["tensors"])
    for tag, series in run.scalars.items():
        assert all(value == event.value for value, event in points(series, expected.Scalars(tag)))
    for tag, series in run.histograms.items():
        for rows, event in points(series, expected.Histograms(tag)):
            assert rows[:, 1].tolist() == event.histogram_value.bucket_limit
            assert rows[:, 2].tolist() == event.histogram_value.bucket
            assert rows[1:, 0].tolist() == rows[:-1, 1].tolist()
            assert rows[0, 0] <= event.histogram_value.min
    for tag, series in run.images.items():
        for images, event in points(series, expected.Images(tag)):
            np.testing.assert_array_equal(images, [pixels(event.encoded_image_string)])
    for tag, graph in run.traces.items():
        trace = RunMetadata.FromString(expected.Tensors(tag)[-1].tensor_proto.string_val[0])
        graphs = [function.pre_optimization_graph for function in trace.function_graphs]
        assert_same_graph(graph, merge_graph_defs(graphs))
    if tags["graph"]:
        assert_same_graph(run.graph, expected.Graph())
    else:
        assert run.graph is next(iter(run.traces.values()), None)


def test_what_tensorflow_2_writes(tf, tmp_path):
    rng = np.random.default_rng(0)
    batches = [rng.integers(0, 256, (2, 5, 7, channels), np.uint8) for channels in (1, 2, 3, 4)]
    with tf.summary.create_file_writer(str(tmp_path)).as_default():
        for step, batch in enumerate(batches):
            tf.summary.scalar("loss", step / 3, step, description="about")
            tf.summary.histogram("weights", rng.normal(size=50), step, buckets=step)
            tf.summary.image("inputs", batch, step)
        for text in ("é", [["a", "b"], ["c", "d"]], ["only"], b"\xff"):
            tf.summary.text("notes", text, 0)
        tf.summary.write("other", [1, 2], 0, tf.compat.v1.SummaryMetadata(**plugin("custom")))
    run, expected = summary.read(tmp_path)["."], accumulate(tmp_path)
    for tag, series in (run.scalars | run.histograms).items():
        for value, event in points(series, expected.Tensors(tag)):
            np.testing.assert_array_equal(value, make_ndarray(event.tensor_proto))
    assert (list(run.scalars), list(run.histograms)) == (["loss"], ["weights"])
    assert (run.scalars["loss"].value.dtype, run.scalars["loss"].description) == (float, "about")
    np.testing.assert_equal(list(run.images["inputs"].value), batches)
    np.testing.assert_equal(list(run.images["inputs"].value[-2:]), batches[-2:])
    assert run.texts["notes"].value == ["é", [["a", "b"], ["c", "d"]], "only", "\\xff"]
    assert (run.unread, run.graph) == ({"other": "custom"}, None)
    np.testing.assert_equal(list(pickle.loads(pickle.dumps(run)).images["inputs"].value), batches)

    only = summary.read(tmp_path, scalars_only=True)["."]
    assert (list(only.scalars), only.images, only.histograms, only.texts) == (["loss"], {}, {}, {})


@pytest.mark.parametrize(
    "dtype",
    ["bool", "bfloat16", "float16", "float32", "float64"]
    + [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)],
)
def test_scalar_tensors_of_any_type_with_metadata_on_the_first_alone(tf, tmp_path, dtype):
    kind = tf.as_dtype(dtype)
    numbers = [0, 1] if kind.is_bool else [0, 100, kind.min, kind.max]
    numbers += [0.1, 6e-8, -np.inf, np.nan] if kind.is_floating else []
    values = np.array(numbers, kind.as_numpy_dtype)
    listed = [tf.make_tensor_proto(value).SerializeToString() for value in values]
    events = [value_event(tag="x", tensor={}) for _ in listed]
    for event, tensor in zip(events, listed, strict=True):
        event.summary.value[0].tensor.ParseFromString(tensor)
    events[0].summary.value[0].metadata.plugin_data.plugin_name = "scalars"
    raw = [{"dtype": kind.as_datatype_enum, "tensor_content": value.tobytes()} for value in values]
    write_log(tmp_path, events + [value_event(tag="x", tensor=tensor) for tensor in raw])
    found = summary.read(tmp_path)["."].scalars["x"].value
    np.testing.assert_array_equal(found, np.tile(values.astype(np.float64), 2))


def test_one_value_fills_a_shape_but_not_an_enormous_one(tmp_path):
    def histogram(*sizes):
        tensor = {"dtype": 2, "tensor_shape": shape(*sizes), "double_val": [7]}
        return value_event(tag="h", tensor=tensor, metadata=plugin("histograms"))

    hollow = {"dtype": 7, "tensor_shape": shape(2**40, 0)}
    events = [histogram(2**40, 3), value_event(tag="t", tensor=hollow, metadata=plugin("text"))]
    write_log(tmp_path, [*events, histogram(2, 3)])
    with pytest.warns(UserWarning, match="do not fit its shape; skipped 2 damaged places"):
        run = summary.read(tmp_path)["."]
    assert [rows.tolist() for rows in run.histograms["h"].value] == [[[7] * 3] * 2]


def test_several_traced_functions_are_named_as_in_tensorboard(tmp_path):
    nodes = [{"name": "a", "op": "Const"}, {"name": "b", "op": "Neg", "input": ["a"]}]
    trace = RunMetadata(function_graphs=[{"pre_optimization_graph": {"node": nodes}}] * 2)
    tensor = {"dtype": 7, "string_val": [trace.SerializeToString()]}
    write_log(
        tmp_path, [value_event(tag="t", tensor=tensor, metadata=plugin("graph_run_metadata"))]
    )
    expected = merge_graph_defs([graph.pre_optimization_graph for graph in trace.function_graphs])
    assert_same_graph(summary.read(tmp_path)["."].graph, expected)


def test_an_undecodable_image_is_an_error_only_when_it_is_asked_for(tmp_path):
    write_log(tmp_path, [value_event(tag="photo", image={"encoded_image_string": b"junk"})])
    images = summary.read(tmp_path)["."].images["photo"].value
    assert images.encoded == [[b"junk"]]
    with pytest.raises(fastrec.Error, match="'photo', point 0"):
        images[0]


@pytest.mark.posix
def test_runs_are_named_by_their_folder(tmp_path):
    for name in (".", "train", "deep/er", "tfevents"):
        path = write_log(tmp_path / name, [scalar_event(name, 0)])
    (tmp_path / "empty").mkdir()
    (tmp_path / "train" / "notes.txt").write_text("not a log")
    (tmp_path / "train" / "loop").symlink_to(tmp_path)
    (tmp_path / "train" / "broken.tfevents").symlink_to("nowhere")
    (tmp_path / "latest").symlink_to("deep/er")
    found = {name: list(run.scalars) for name, run in summary.read(f"{tmp_path}/").items()}
    assert list(found) == [".", "deep/er", "latest", "tfevents", "train"]
    assert all(tags == [name.replace("latest", "deep/er")] for name, tags in found.items())
    assert list(summary.read(path)["."].scalars) == ["tfevents"]
    assert summary.read(tmp_path / "empty") == {}
    with pytest.raises(FileNotFoundError):
        summary.read(tmp_path / "missing")


def test_files_are_read_oldest_first(tmp_path):
    names = ["z.tfevents.99.b", "tfevents.100.z.5", "tfevents.100.a.9", "tfevents.100.a.10"]
    names += ["renamed.tfevents", "a.tfevents.102.a"]
    times = [500, 100.1, 100.2, 100.2, 101.5, 0]
    for step in reversed(range(len(names))):
        write_log(tmp_path, [scalar_event("x", step, wall_time=times[step])], names[step])
    assert summary.read(tmp_path)["."].scalars["x"].step.tolist() == list(range(len(names)))


@given(st.lists(st.integers(-2, 8), min_size=1))
def test_purge_drops_the_points_that_later_ones_wrote_over(tmp_path, steps):
    note = {"dtype": 7, "string_val": [b"kept"]}
    events = [value_event(99, tag="other", tensor=note, metadata=plugin("text"))]
    write_log(tmp_path, events + [scalar_event("x", step, at) for at, step in enumerate(steps)])
    expected = []
    for at, step in enumerate(steps):
        expected = [*(point for point in expected if point[0] < step), (step, at)]
    purged = summary.read(tmp_path, purge=True)["."]
    assert list(zip(purged.scalars["x"].step, purged.scalars["x"].value, strict=True)) == expected
    assert purged.texts["other"].value == ["kept"]
    assert summary.read(tmp_path)["."].scalars["x"].step.tolist() == steps


@pytest.fixture
def small_log(tmp_path):
    """A log of steps 1 to 4, and where each of its five records ends."""
    events = [scalar_event("x", step, step) for step in range(1, 5)]
    ends = [write_log(tmp_path, events[:count]).stat().st_size for count in range(5)]
    return write_log(tmp_path, events), ends


def steps_read(path):
    series = summary.read(path)["."].scalars.get("x")
    assert series is None or series.step.tolist() == series.value.tolist()
    return series.step.tolist() if series else []


@pytest.mark.filterwarnings("error")
def test_a_log_cut_anywhere_reads_to_its_last_whole_record(small_log):
    path, ends = small_log
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        assert steps_read(path) == [step for step in range(1, 5) if ends[step] <= size]


def test_damage_anywhere_warns_and_costs_one_record(small_log):
    path, ends = small_log
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        lost = sum(end <= at for end in ends)
        with pytest.warns(UserWarning, match=f"{path.name}: at byte {[0, *ends][lost]}:"):
            assert steps_read(path) == [step for step in range(1, 5) if step != lost]


def test_a_bad_record_or_value_costs_only_itself(tmp_path):
    vector = {"dtype": 1, "tensor_shape": shape(2), "float_val": [1, 2]}
    values = [{"tag": "v", "tensor": vector, "metadata": plugin("scalars")}]
    mixed = Event(step=1, summary={"value": [*values, {"tag": "x", "simple_value": 1}]})
    example = fastrec.encode_example({"label": 1})
    path = write_log(tmp_path, [mixed, b"\xff", example, scalar_event("x", 2, 2)])
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert steps_read(path) == [1, 2]
    assert len(caught) == 1
    assert "not a single number; skipped 3 damaged places" in str(caught[0].message)
