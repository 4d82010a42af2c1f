"""Event files as TensorBoard's own code reads and builds them."""

import subprocess
import sys
import textwrap
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import PyRecordReader_New, errors
from tensorboard.summary.writer.record_writer import RecordWriter


def event_files(folder):
    return sorted(Path(folder).glob("*tfevents*"))


def file_events(path):
    """Every event of one file, checksums checked."""
    reader, events = PyRecordReader_New(str(path)), []
    while True:
        try:
            reader.GetNext()
        except errors.OutOfRangeError:
            return events
        events.append(Event.FromString(reader.record()))


def logged(folder):
    """The events of a folder, without those that open a file."""
    events = [event for path in event_files(folder) for event in file_events(path)]
    return [event for event in events if not event.file_version]


def steps(folder):
    return [event.step for event in logged(folder)]


def tags(folder):
    return [value.tag for event in logged(folder) for value in event.summary.value]


def scalar_event(tag, step, value=0.0, wall_time=1.0):
    return value_event(step, wall_time, tag=tag, simple_value=value)


def value_event(step=0, wall_time=1.0, **value):
    return Event(step=step, wall_time=wall_time, summary={"value": [value]})


def write_log(folder, events, name="events.out.tfevents.1.host"):
    """Write events, or any bytes, after the usual first event."""
    path = Path(folder) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        records = RecordWriter(file)
        for event in [Event(wall_time=1.0, file_version="brain.Event:2"), *events]:
            records.write(event if isinstance(event, bytes) else event.SerializeToString())
    return path


def run_program(folder, program, first=""):
    """Run `program` in a new process in `folder`, after `first` and the usual imports."""
    source = f"import os\n{first}\nfrom fastrec import summary\n" + textwrap.dedent(program)
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", source]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
