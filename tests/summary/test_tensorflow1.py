"""`FileWriter` in the place of TensorFlow 1's, and the two examples that use it."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from fastrec import summary
from support.event_logs import event_files, logged, steps

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def v1(tf):
    return tf.compat.v1


@pytest.fixture
def run_example(tf, tmp_path, monkeypatch, capsys):
    def run(name):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return summary.read(tmp_path), capsys.readouterr().out

    return run


def comparable(event, v1):
    """Without the time, or the order in which a map happened to be serialized."""
    kind = event.WhichOneof("what")
    content = getattr(event, kind)
    if kind == "graph_def":
        content = v1.GraphDef.FromString(content)
    if kind == "meta_graph_def":
        content = v1.MetaGraphDef.FromString(content).graph_def
    return event.step, kind, content


def test_the_same_calls_write_the_same_events(v1, tmp_path):
    with v1.Graph().as_default() as graph, v1.Session() as session:
        v1.summary.scalar("s x", 0.5)
        v1.summary.histogram("h", [1.0, 2.0, 2.0])
        v1.summary.image("i", np.arange(24.0).reshape(2, 2, 2, 3))
        merged = session.run(v1.summary.merge_all())
        for name, make in (("ours", summary.FileWriter), ("theirs", v1.summary.FileWriter)):
            with make(str(tmp_path / name), graph) as writer:
                assert writer.get_logdir() == str(tmp_path / name)
                writer.add_summary(merged)
                writer.add_summary(merged, 2.7)
                writer.add_summary(v1.Summary.FromString(merged), global_step=np.int32(3))
                writer.add_graph(graph.as_graph_def(), 4)
                writer.add_session_log(v1.SessionLog(status=v1.SessionLog.START), 5)
                writer.add_run_metadata(v1.RunMetadata(partition_graphs=[{}]), "step6", 6)
                writer.add_meta_graph(v1.MetaGraphDef(graph_def=graph.as_graph_def()), 7)
                writer.add_event(v1.Event(wall_time=12.5, step=8, log_message={"message": "hi"}))
    ours, theirs = logged(tmp_path / "ours"), logged(tmp_path / "theirs")
    # TensorFlow follows the graph with a second copy, which TensorBoard does not use.
    assert theirs.pop(1).HasField("meta_graph_def")
    assert [comparable(event, v1) for event in ours] == [comparable(event, v1) for event in theirs]
    assert ours[-1].wall_time == 12.5


def test_text_whose_metadata_tensorflow_stripped_is_read(v1, tmp_path):
    with v1.Graph().as_default(), v1.Session() as session:
        note = session.run(v1.summary.text("note", v1.constant("hello")))
        with v1.summary.FileWriter(str(tmp_path)) as writer:
            writer.add_summary(note, 0)
            writer.add_summary(note, 1)
    assert not logged(tmp_path)[1].summary.value[0].HasField("metadata")
    assert summary.read(tmp_path)["."].texts["note"].value == ["hello", "hello"]


def test_a_graph_that_is_only_in_a_meta_graph_is_read(v1, tmp_path):
    with summary.FileWriter(tmp_path) as writer:
        writer.add_meta_graph(v1.MetaGraphDef(graph_def={"node": [{"name": "x"}]}))
    assert list(summary.read(tmp_path)["."].graph.nodes) == ["x"]


def test_what_is_no_summary_is_refused(v1, tmp_path):
    with summary.FileWriter(tmp_path) as writer:
        for wrong in (None, "text", 0.5, v1.GraphDef()):
            with pytest.raises(TypeError, match="expected a Summary"):
                writer.add_summary(wrong)
        with pytest.raises(ValueError, match="protobuf"):
            writer.add_summary(b"\n\x02\n\x05")
    assert logged(tmp_path) == []


def test_reopen_goes_on_in_a_new_file(tmp_path):
    writer = summary.FileWriter(tmp_path)
    writer.reopen()
    writer.add_summary(b"", 1)
    writer.close()
    with pytest.raises(RuntimeError, match="closed"):
        writer.add_summary(b"", 2)
    writer.reopen()
    writer.add_summary(b"", 3)
    writer.close()
    assert (sorted(steps(tmp_path)), len(event_files(tmp_path))) == ([1, 3], 2)


def test_reopen_keeps_the_folder_after_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writer = summary.FileWriter("logs")
    writer.close()
    monkeypatch.chdir("logs")
    writer.reopen()
    writer.close()
    assert [path.is_file() for path in (tmp_path / "logs").iterdir()] == [True, True]


def assignments(graph):
    nodes = graph.nodes.values()
    return {node.name: node.colocated_with for node in nodes if node.op.startswith("Assign")}


def test_assign_add_changes_a_variable_and_plus_does_not(run_example):
    runs, printed = run_example("assign_add_or_plus.py")
    assert runs["."].scalars["assign_add"].value.tolist() == [1, 2, 3, 4, 5]
    assert runs["."].scalars["plus"].value.tolist() == [1, 1, 1, 1, 1]
    assert assignments(runs["."].graph) == {
        "assigned/Assign": ["assigned"],
        "added/Assign": ["added"],
        "AssignAdd": ["assigned"],
    }
    assert "plus: [1, 1, 1, 1, 1]" in printed


def test_only_identity_takes_the_control_edge(run_example):
    runs, printed = run_example("identity_or_alias.py")
    for name, values, edges in (
        ("alias", [0, 0, 0, 0, 0], {}),
        ("identity", [1, 2, 3, 4, 5], {"Identity": ["AssignAdd"]}),
    ):
        nodes = runs[name].graph.nodes.values()
        assert runs[name].scalars["y"].value.tolist() == values
        assert {node.name: node.control_inputs for node in nodes if node.control_inputs} == edges
        assert assignments(runs[name].graph) == {"x/Assign": ["x"], "AssignAdd": ["x"]}
    assert "identity: Identity waits for AssignAdd" in printed
