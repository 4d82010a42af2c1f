"""Logging scalars, and reading them back."""

import tensorboardX
import torch.utils.tensorboard
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fastrec import summary

LOGGED = 20_000
READ = 250_000
TAGS = [f"train/metric_{number}" for number in range(10)]


def test_log_scalars(race, tmp_path):
    """Each contender opens a writer with its defaults, logs, and closes it."""

    def ours():
        with summary.create_file_writer(tmp_path / "ours") as writer, writer.as_default():
            for step in range(LOGGED):
                summary.scalar("train/loss", step * 0.5, step)

    def peer(make_writer):
        def log():
            with make_writer(str(tmp_path / "peer")) as writer:
                for step in range(LOGGED):
                    writer.add_scalar("train/loss", step * 0.5, step)

        return log

    peers = {
        "PyTorch SummaryWriter": peer(torch.utils.tensorboard.SummaryWriter),
        "tensorboardX": peer(tensorboardX.SummaryWriter),
    }
    race("log scalars, one a call", LOGGED, ours, peers)


def test_read_scalars(race, tmp_path):
    """The log holds plain floats, as PyTorch's do: the form that EventAccumulator reads fastest."""
    steps = READ // len(TAGS)
    values = [torch.utils.tensorboard.summary.scalar(tag, 0.5).SerializeToString() for tag in TAGS]
    with summary.FileWriter(tmp_path / "log") as writer:
        for step in range(steps):
            for value in values:
                writer.add_summary(value, step)

    def ours():
        scalars = summary.read(tmp_path / "log")["."].scalars
        assert [len(scalars[tag].value) for tag in TAGS] == [steps] * len(TAGS)

    def accumulator():
        log = EventAccumulator(str(tmp_path / "log"), {"scalars": 0}, purge_orphaned_data=False)
        log.Reload()
        assert [len(log.Scalars(tag)) for tag in TAGS] == [steps] * len(TAGS)

    race(f"read {READ:,} scalars", READ, ours, {"EventAccumulator": accumulator})
