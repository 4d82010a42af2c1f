"""Write and read TensorBoard logs without TensorFlow. The names follow `tf.summary`.

Example:
    ```python
    with summary.create_file_writer("logs/train").as_default():
        summary.scalar("loss", 0.3, step=1)
    summary.read("logs")["train"].scalars["loss"].value
    ```
"""

from . import experimental
from ._context import name_scope, record_if
from ._default import flush, graph, histogram, image, scalar, scalars, should_record_summaries, text
from ._read import read
from ._run import Graph, Images, Node, Run, Series
from ._trace import trace_export, trace_off, trace_on
from ._v1 import FileWriter
from ._writer import SummaryWriter, create_file_writer, create_noop_writer

__all__ = [
    "FileWriter",
    "Graph",
    "Images",
    "Node",
    "Run",
    "Series",
    "SummaryWriter",
    "create_file_writer",
    "create_noop_writer",
    "experimental",
    "flush",
    "graph",
    "histogram",
    "image",
    "name_scope",
    "read",
    "record_if",
    "scalar",
    "scalars",
    "should_record_summaries",
    "text",
    "trace_export",
    "trace_off",
    "trace_on",
]
