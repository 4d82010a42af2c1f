"""What each thread has set: its default step, name scope and recording condition."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .._text import quoted
from ._values import as_step


class _Context(threading.local):
    def __init__(self) -> None:
        self.step: Any = None
        self.condition: Any = True
        #: Empty, or ending in a slash.
        self.prefix = ""
        #: How much of TensorFlow's scope `prefix` already holds.
        self.tensorflow_prefix = ""


context = _Context()
_current_scope: Callable[[], str] | None = None


def get_step() -> Any:
    """Return this thread's default step as it was set, or None."""
    return context.step


def set_step(step: Any) -> None:
    """Set this thread's default step. A variable is read anew for each summary."""
    if step is not None:
        as_step(step)
    context.step = step


@contextmanager
def record_if(condition: Any) -> Iterator[None]:
    """Write summaries only while `condition` holds. A callable is asked for each summary."""
    outer, context.condition = context.condition, True if condition is None else condition
    try:
        yield
    finally:
        context.condition = outer


@contextmanager
def name_scope(name: str) -> Iterator[str]:
    """Put `name/` before every tag. Scopes nest, also with those of `tf.name_scope`."""
    if not isinstance(name, str):
        raise TypeError(f"a scope's name must be a string, not {quoted(name)}")
    outer = context.prefix, context.tensorflow_prefix
    # As in TensorFlow, an empty name or a trailing slash starts again from the top.
    context.prefix = name if not name or name.endswith("/") else tag_for(name) + "/"
    context.tensorflow_prefix = _tensorflow_prefix()
    try:
        yield context.prefix
    finally:
        context.prefix, context.tensorflow_prefix = outer


def is_recording() -> bool:
    condition = context.condition
    return bool(condition() if callable(condition) else condition)


def step_for(step: Any) -> int:
    """The step given, or else the default."""
    if step is None and (step := context.step) is None:
        raise ValueError(
            "no step is set: pass step=, or use as_default(step=) or summary.experimental.set_step"
        )
    return as_step(step)


def tag_for(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a summary's name must be a string, not {quoted(name)}")
    if outer := _tensorflow_prefix():
        name = outer.removeprefix(context.tensorflow_prefix) + name
    return context.prefix + name


def _tensorflow_prefix() -> str:
    """The scope of `tf.name_scope`, in a program that has imported TensorFlow itself."""
    global _current_scope
    if _current_scope is None:
        _current_scope = getattr(sys.modules.get("tensorflow"), "get_current_name_scope", None)
    return f"{scope}/" if _current_scope and (scope := _current_scope()) else ""
