"""The writer of TensorFlow 1."""

import os
from typing import Any

from .._arguments import StrPath
from ._files import OpenFile, local_path
from ._values import as_step, serialized, serialized_graph
from ._writer import DEFAULT_FLUSH_MILLIS, DEFAULT_MAX_QUEUE, SummaryWriter


class FileWriter(SummaryWriter):
    """Takes the place of `tf.compat.v1.summary.FileWriter`, in eager mode too.

    Each message may be an object or its bytes. A `global_step` of None is step 0.

    Example:
        ```python
        with summary.FileWriter("logs/train", session.graph) as writer:
            writer.add_summary(session.run(merged), global_step=1)
        ```
    """

    _file: OpenFile

    def __init__(
        self,
        logdir: StrPath,
        graph: Any = None,
        max_queue: int = DEFAULT_MAX_QUEUE,
        flush_secs: float = DEFAULT_FLUSH_MILLIS // 1000,
        graph_def: Any = None,
        filename_suffix: str | None = None,
    ) -> None:
        self._logdir = local_path(logdir)
        # For `reopen`, by when the working directory may be another.
        self._folder = os.path.abspath(self._logdir)
        self._options = (max_queue, round(flush_secs * 1000), filename_suffix or "")
        super().__init__(OpenFile(self._logdir, *self._options), self._logdir)
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)
            self.flush()

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Write a `Summary`, such as the result of running `merge_all()`."""
        self._add("Summary", summary, global_step)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Write a `GraphDef`, or anything with `as_graph_def()`."""
        if graph is not None and graph_def is not None:
            raise ValueError("pass graph or graph_def, not both")
        self._add("GraphDef", serialized_graph(graph_def if graph is None else graph), global_step)

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        """Write a `MetaGraphDef`."""
        self._add("MetaGraphDef", meta_graph_def, global_step)

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        """Write a `SessionLog`."""
        self._add("SessionLog", session_log, global_step)

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """Write the `RunMetadata` of one `session.run`, under a tag of its own."""
        message = serialized(run_metadata, "RunMetadata")
        self._file.events.run_metadata(_truncated(global_step), tag, message)

    def add_event(self, event: Any) -> None:
        """Write a whole `Event`, with its own time and step."""
        self._add("Event", event, None)

    def get_logdir(self) -> str:
        """Return the folder of the event file."""
        return self._logdir

    def reopen(self) -> None:
        """After `close`, go on in a new file."""
        if self._file.events.closed:
            self._file = OpenFile(self._folder, *self._options)

    def _add(self, kind: str, message: Any, global_step: Any) -> None:
        self._file.events.message(_truncated(global_step), kind, serialized(message, kind))


def _truncated(global_step: Any) -> int:
    """Unlike TensorFlow 2, TensorFlow 1 takes a float for a step."""
    return 0 if global_step is None else as_step(int(global_step))
