"""The peers' libraries, set up as their best users would set them up."""

import functools
import os
from typing import Any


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
