"""The names that `tf.summary` keeps under `experimental`."""

from ._context import get_step, set_step
from ._default import write_raw_pb

__all__ = ["get_step", "set_step", "write_raw_pb"]
