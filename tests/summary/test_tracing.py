"""Traces of `write_dir` and `Loader`."""

import json
import time

import numpy as np
import pytest
from PIL import Image
from tensorboard.compat.proto.config_pb2 import RunMetadata

import fastrec
from fastrec import summary
from support.event_logs import logged, run_program

PAUSE = 0.02


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for number in range(40):
        Image.fromarray(rng.integers(0, 256, (48, 64, 3), np.uint8)).save(folder / f"{number}.jpg")
    return folder


@pytest.fixture(scope="module")
def records(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    fastrec.write_dir(photos, folder, size=16, encoding="jpeg")
    return folder


@pytest.fixture(autouse=True)
def logs(tmp_path):
    with summary.create_file_writer(tmp_path / "logs", max_queue=0).as_default():
        yield tmp_path / "logs"
    summary.trace_off()


def spans_in(path):
    events = json.loads(path.read_text())["traceEvents"]
    return [event for event in events if event["ph"] == "X"]


def own_micros(span, spans):
    """A span's length without the spans inside it. No stage nests more than one deep."""
    start, end = span["ts"], span["ts"] + span["dur"]
    inside = [other for other in spans if other["tid"] == span["tid"] and start < other["ts"] < end]
    return span["dur"] - sum(other["dur"] for other in inside)


def test_a_conversion_is_a_chain_of_stages_whose_times_are_those_of_its_spans(
    photos, logs, tmp_path
):
    summary.trace_on(profiler=True)
    start = time.perf_counter()
    fastrec.write_dir(photos, tmp_path / "out", size=16, compression="gzip", threads=2)
    elapsed = time.perf_counter() - start
    assert summary.trace_export("convert", step=3, profiler_outdir=tmp_path / "profile")

    (event,) = logged(logs)
    (value,) = event.summary.value
    assert (event.step, value.tag, value.metadata.plugin_data.content) == (3, "convert", b"1")
    trace = RunMetadata.FromString(value.tensor.string_val[0])
    nodes = trace.function_graphs[0].pre_optimization_graph.node
    stages = ["list", "read", "convert", "compress", "store", "publish"]
    assert [node.name for node in nodes] == [f"write_dir/{stage}" for stage in stages]
    assert [list(node.input) for node in nodes] == [[], *([node.name] for node in nodes[:-1])]

    spans = spans_in(tmp_path / "profile" / "convert.0.trace.json")
    timings = trace.step_stats.dev_stats[0].node_stats
    for stage, node, timing in zip(stages, nodes, timings, strict=True):
        micros = [own_micros(span, spans) for span in spans if span["name"] == stage]
        assert node.attr["spans"].i == len(micros)
        assert node.attr["seconds"].f == pytest.approx(sum(micros) / 1e6, abs=1e-6)
        assert 0 < node.attr["seconds"].f <= 2 * elapsed
        assert timing.node_name == node.name
        assert timing.all_end_rel_micros == pytest.approx(sum(micros), abs=1)


def test_a_slow_loop_shows_as_the_callers_time(records, logs, tmp_path):
    summary.trace_on(profiler_outdir=tmp_path)
    for _ in fastrec.Loader(fastrec.Dataset(records), batch_size=8, num_workers=2):
        time.sleep(PAUSE)
    summary.trace_export("epoch", step=0)

    nodes = summary.read(logs)["."].traces["epoch"].nodes
    assert list(nodes) == ["loader/read", "loader/decode", "loader/wait", "loader/caller"]
    assert nodes["loader/caller"].attributes["seconds"] >= 4 * PAUSE
    assert 0 < nodes["loader/caller"].attributes["busy_threads"] <= 1
    spans = spans_in(tmp_path / "epoch.0.trace.json")
    callers = {span["tid"] for span in spans if span["name"] in ("wait", "caller")}
    decoders = {span["tid"] for span in spans if span["name"] == "decode"}
    assert len(callers) == 1
    assert decoders - callers


def test_only_the_work_between_on_and_export_is_kept(photos, logs, tmp_path):
    summary.trace_on()
    fastrec.write_dir(photos, tmp_path / "discarded", size=8)
    summary.trace_off()
    with pytest.raises(ValueError, match="trace_on"):
        summary.trace_export("none", 0)
    fastrec.write_dir(photos, tmp_path / "untraced", size=8)
    summary.trace_on()
    summary.trace_export("empty", 0)
    assert summary.read(logs)["."].graph.nodes == {}
    with pytest.raises(ValueError, match="trace_on"):
        summary.trace_export("again", 0)


def test_a_refused_export_or_a_second_start_loses_nothing(photos, logs, tmp_path):
    (tmp_path / "file").touch()
    summary.trace_on()
    fastrec.write_dir(photos, tmp_path / "out", size=8)
    with pytest.warns(UserWarning, match="already on"):
        summary.trace_on()
    with pytest.raises(ValueError, match="no step"):
        summary.trace_export("trace")
    with pytest.raises(FileExistsError):
        summary.trace_export("trace", 0, tmp_path / "file")
    summary.trace_export("trace", 0)
    assert "write_dir/convert" in summary.read(logs)["."].graph.nodes


def test_exports_stay_in_their_folder_and_keep_earlier_ones(tmp_path):
    for _ in range(2):
        summary.trace_on()
        summary.trace_export("../a b", 0, tmp_path / "profile")
    paths = sorted((tmp_path / "profile").iterdir())
    assert [path.name for path in paths] == ["___a_b.0.trace.json", "___a_b.1.trace.json"]
    assert spans_in(paths[0]) == []


@pytest.mark.parametrize("profiler", [False, True])
def test_the_plugin_is_the_one_that_tensorflow_names(tf, logs, tmp_path, profiler):
    options = {"profiler": profiler, "profiler_outdir": str(tmp_path)}
    summary.trace_on(**options)
    summary.trace_export("trace", 0)
    with tf.summary.create_file_writer(str(logs / "theirs")).as_default():
        tf.summary.trace_on(**options)
        tf.function(lambda: tf.ones(1))()
        tf.summary.trace_export("trace", 0)
    (ours,), (theirs,) = logged(logs), logged(logs / "theirs")
    assert ours.summary.value[0].metadata == theirs.summary.value[0].metadata


@pytest.mark.posix
@pytest.mark.forks_beside_threads
def test_a_forked_child_starts_with_no_trace(photos, records, tmp_path):
    result = run_program(
        tmp_path,
        f"""
        import fastrec
        dataset = fastrec.Dataset({str(records)!r})
        summary.create_file_writer("forks").set_as_default(step=0)
        summary.trace_on()
        fastrec.write_dir({str(photos)!r}, "out")
        if os.fork() == 0:
            summary.trace_on()
            list(fastrec.Loader(dataset, batch_size=8))
            summary.trace_export("child")
            os._exit(0)
        assert os.wait()[1] == 0
        summary.trace_export("parent")
        """,
    )
    assert (result.returncode, result.stderr) == (0, "")
    traces = summary.read(tmp_path)["forks"].traces
    pipelines = {tag: {name.split("/")[0] for name in traces[tag].nodes} for tag in traces}
    assert pipelines == {"parent": {"write_dir"}, "child": {"loader"}}
