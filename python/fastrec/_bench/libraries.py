"""The peers' libraries, set up as their best users would set them up."""

import functools
import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterable
from typing import Any

from .process import ContenderError, last_words, python_running


def is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # The package above it is missing too.
        return False


@functools.cache
def _import_failure(module: str) -> str | None:
    """A library that was built for another processor or another numpy can crash as it loads."""
    tried = subprocess.run(**python_running(f"import {module}"), capture_output=True)
    return last_words(tried.returncode, tried.stderr) if tried.returncode else None


def try_importing(modules: Iterable[str]) -> None:
    """Raises unless another process can import them, which makes it safe to do so here."""
    for module in modules:
        if module not in sys.modules and (failure := _import_failure(module)):
            raise ContenderError(f"import {module}: {failure}")


@functools.cache
def opencv() -> Any:
    import cv2

    # A pool has every core already, so OpenCV's own threads would only contend with it.
    cv2.setNumThreads(1)
    return cv2


@functools.cache
def tensorflow() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow

    return tensorflow


def on_threads(dataset: Any, threads: int) -> Any:
    """A tf.data pipeline that prefetches, may reorder, and computes on `threads` threads."""
    tf = tensorflow()
    options = tf.data.Options()
    options.deterministic = False
    options.threading.private_threadpool_size = threads
    return dataset.prefetch(tf.data.AUTOTUNE).with_options(options)
