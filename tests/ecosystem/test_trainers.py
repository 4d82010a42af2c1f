"""Under the real Lightning, Accelerate and Keras, alone and as two processes on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fastrec import Loader
from fastrec.samplers import Bucketed
from support.loading import flat, ids, numbered

TRAINERS = Path(__file__).parent / "trainers"
LOOPBACK = {
    "MASTER_ADDR": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
    "JAX_PLATFORMS": "cpu",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def run(folder, script, *argument_lists, **environment):
    """Runs a process for each list of arguments, all at once."""
    options = {"cwd": folder, "env": os.environ | LOOPBACK | environment}
    processes = [
        subprocess.Popen([sys.executable, TRAINERS / script, *arguments], **options)
        for arguments in argument_lists or [[]]
    ]
    try:
        assert [process.wait(600) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}


def three_epochs(loader):
    return flat(ids(loader) for _ in range(3))


def test_lightning_and_accelerate_get_the_loaders_epochs_and_resume_in_them(tmp_path):
    ds = numbered(tmp_path / "n.tfrecord", 24)
    runs = run(tmp_path, "with_torch.py")
    for rank in range(2):
        expected = three_epochs(Loader(ds, 4, True, rank=rank, world_size=2))
        assert runs[f"two-{rank}"] == runs[f"accelerate-{rank}"] == expected
        assert runs[f"two-step-{rank}"] == runs[f"accelerate-resumed-{rank}"] == expected[4:]
        assert runs[f"two-epoch-{rank}"] == expected[3:]
    buckets = Loader(ds, batch_sampler=Bucketed([0, 1] * 12, 4))
    for order, loader in {"shuffle": Loader(ds, 4, True), "buckets": buckets}.items():
        expected = three_epochs(loader)
        assert runs[f"{order}-0"] == expected
        assert runs[f"{order}-step-0"] == expected[8:]
        assert runs[f"{order}-last-step-0"] == runs[f"{order}-epoch-0"] == expected[6:]


@pytest.mark.parametrize(("backend", "processes"), [("tensorflow", 1), ("jax", 2)])
def test_keras_has_every_step_of_every_epoch(tmp_path, backend, processes):
    ds = numbered(tmp_path / "n.tfrecord", 24)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    arguments = [[port, "0"], [port, "1"]] if processes == 2 else []
    ranks = run(tmp_path, "with_keras.py", *arguments, KERAS_BACKEND=backend)
    for rank in range(processes):
        loader = Loader(ds, 5, True, rank=rank, world_size=processes)
        whole = ranks[f"keras-{rank}"]["whole"]
        expected = [np.bincount(flat(ids(loader)), minlength=24).tolist() for _ in range(4)]
        assert (whole["counts"], whole["steps"], whole["epoch"]) == (expected, 4 * len(loader), 4)
        assert whole["loss"][-1] < whole["loss"][0]
    halves = sum(np.array(results["halves"]["counts"]) for results in ranks.values())
    assert halves.reshape(2, 2, 24).sum(axis=1).tolist() == [[1] * 24] * 2
    assert halves[0].tolist() != halves[2].tolist()
