"""A real TensorBoard serves our logs, and PyTorch's tensors and logs work with ours."""

import io
import json
import re
import subprocess
import sys
import time
import urllib.parse
import urllib.request

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.tensorboard import SummaryWriter

import fastrec
from fastrec import summary

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
# One node, named "input", whose op is "Placeholder".
GRAPH = b"\n\x14\n\x05input\x12\x0bPlaceholder"


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorboard")
    Image.fromarray(PICTURE).save(folder / "photo.png")
    with summary.create_file_writer(folder / "logs" / "train").as_default():
        for step in range(3):
            summary.scalar("loss", 1 / 2**step, step)
        summary.image("inputs", PICTURE[None], step=1)
        summary.histogram("weights", [0, 1, 4], step=1, buckets=2)
        summary.text("notes", "**bold**", step=1)
        summary.graph(GRAPH)
        summary.trace_on(profiler=True)
        fastrec.write_dir([folder / "photo.png"], folder / "records")
        summary.trace_export("conversion", step=1)
    return folder / "logs"


@pytest.fixture(scope="module", params=["true", "false"], ids=["rust loader", "python loader"])
def get(request, logdir):
    """get(route, **query): the body that a TensorBoard on 127.0.0.1 sends for the run."""
    output = logdir.parent / f"server-{request.param}.txt"
    command = [sys.executable, "-m", "tensorboard.main", f"--logdir={logdir}", "--host=127.0.0.1"]
    command += ["--port=0", f"--load_fast={request.param}"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(route, **query):
        query = urllib.parse.urlencode({"run": "train", **query})
        with opener.open(f"{address}/data/{route}?{query}", timeout=30) as response:
            return response.read()

    def wait_for(condition):
        deadline = time.monotonic() + 180
        while not (result := condition()):
            assert server.poll() is None and time.monotonic() < deadline, output.read_text()
            time.sleep(0.2)
        return result

    with output.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            address = wait_for(lambda: re.search(r"http://127.0.0.1:\d+", output.read_text()))[0]
            # The trace is the last event.
            wait_for(lambda: b"conversion" in fetch("plugin/graphs/info"))
            yield fetch
        finally:
            server.terminate()


def test_scalars_are_served(get):
    points = json.loads(get("plugin/scalars/scalars", tag="loss"))
    assert [point[1:] for point in points] == [[0, 1], [1, 0.5], [2, 0.25]]


def test_images_are_served(get):
    (point,) = json.loads(get("plugin/images/images", tag="inputs"))
    png = get("plugin/images/individualImage", **dict(urllib.parse.parse_qsl(point["query"])))
    np.testing.assert_array_equal(Image.open(io.BytesIO(png)), PICTURE)


def test_histograms_are_served(get):
    (point,) = json.loads(get("plugin/histograms/histograms", tag="weights"))
    assert point[1:] == [1, [[0, 2, 2], [2, 4, 1]]]


def test_text_is_served(get):
    (point,) = json.loads(get("plugin/text/text", tag="notes"))
    assert point["text"] == "<p><strong>bold</strong></p>"


def test_the_graph_and_the_trace_are_served(get):
    assert b'op: "Placeholder"' in get("plugin/graphs/graph")
    assert b'name: "write_dir/convert"' in get("plugin/graphs/graph", tag="conversion")
    assert b"all_end_rel_micros" in get("plugin/graphs/run_metadata", tag="conversion")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_torch_tensors_with_gradients_are_logged(tmp_path, dtype):
    weights = torch.nn.Parameter(torch.tensor([0.0, 0.5, 1.0], dtype=dtype))
    with summary.create_file_writer(tmp_path) as writer:
        writer.scalar("sum", weights.sum(), torch.tensor(3))
        writer.histogram("weights", weights, 0, buckets=2)
        writer.histogram("weights", list(weights), 0, buckets=2)
        writer.image("picture", weights.reshape(1, 3, 1, 1).permute(0, 2, 3, 1), 0)
    run = summary.read(tmp_path)["."]
    assert (run.scalars["sum"].step.item(), run.scalars["sum"].value.item()) == (3, 1.5)
    assert np.array_equal(run.histograms["weights"].value, [[[0, 0.5, 1], [0.5, 1, 2]]] * 2)
    assert run.images["picture"].value[0].ravel().tolist() == [0, 127, 255]


def test_a_sparse_gradient_is_logged_whole(tmp_path):
    table = torch.nn.Embedding(3, 2, sparse=True)
    table(torch.tensor([0, 0])).sum().backward()
    with summary.create_file_writer(tmp_path) as writer:
        writer.histogram("gradient", table.weight.grad, 0, buckets=2)
    (buckets,) = summary.read(tmp_path)["."].histograms["gradient"].value
    assert buckets.tolist() == [[0, 1, 4], [1, 2, 2]]


def test_what_pytorch_writes_is_read(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("old", 0.5, 1)
        writer.add_scalar("double", 0.1, 2, new_style=True, double_precision=True)
        writer.add_image("picture", PICTURE, 3, dataformats="HWC")
        writer.add_histogram("weights", np.arange(100), 4)
        writer.add_text("note", "first", 5)
        writer.add_text("note", "second", 6)
        writer.add_graph(torch.nn.Linear(2, 2), torch.ones(1, 2))
    run = summary.read(tmp_path)["."]
    assert {tag: series.value.item() for tag, series in run.scalars.items()} == {
        "old": 0.5,
        "double": 0.1,
    }
    np.testing.assert_array_equal(run.images["picture"].value[0], [PICTURE])
    assert run.histograms["weights"].value[0][:, 2].sum() == 100
    assert run.texts["note/text_summary"].value == ["first", "second"]
    assert "aten::linear" in {node.op for node in run.graph.nodes.values()}
