"""Having an executor write the shards."""

import os
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from itertools import islice
from typing import Any, NamedTuple

from .._errors import Error, NeedsConsensus
from .._native import inputs as native_inputs
from .._native import write as native
from .._progress import OnProgress

#: Enough to keep a large cluster busy. Each holds its inputs, so the rest are made as these finish.
MOST_TASKS_AT_ONCE = 4096


class Setting(NamedTuple):
    """What every task of a conversion shares."""

    src_store: Any
    dst_store: Any
    threads: int


def write_shard(task: tuple[bytes, bytes], setting: Setting, _run: bytes) -> bytes:
    """Runs in a worker. `_run` keeps an engine from answering with an earlier call's result."""
    return native.run_task(*task, *setting)


def delegate(
    conversion: native.Conversion,
    shards: Iterable[int],
    whole: native_inputs.Table,
    executor: Executor,
    setting: Setting,
    on_progress: OnProgress | None,
) -> None:
    done, total = conversion.progress()
    waiting, run = iter(shards), os.urandom(16)
    running: dict[Future[bytes], int] = {}

    def submit(shard: int) -> None:
        running[executor.submit(write_shard, conversion.task(shard), setting, run)] = shard

    try:
        while True:
            for shard in islice(waiting, MOST_TASKS_AT_ONCE - len(running)):
                submit(shard)
            if not running:
                return
            # With a timeout, since Ctrl-C may be delivered to another thread than this one.
            finished = wait(running, 0.25, FIRST_COMPLETED).done
            # `wait` never reports the futures that an executor cancelled as it shut down.
            if any(future.cancelled() for future in finished or running):
                raise Error(
                    "the executor cancelled a shard's task, perhaps because it was shut down; "
                    "run the same call again to resume"
                )
            for future in finished:
                shard = running.pop(future)
                try:
                    done += conversion.accept(future.result())
                except NeedsConsensus:
                    conversion.find_consensus(whole, recover=False)
                    submit(shard)
            if on_progress:
                on_progress(done, total)
    finally:
        for future in running:
            future.cancel()
