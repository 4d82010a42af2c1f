"""Choosing the threads that make batches, and making a single batch with them."""

import math
from typing import Any

from .._indices import as_indices
from .parallel import CallersWorkers, MappingWorkers
from .reading import BatchMaker, EngineWorkers, Workers
from .skipping import NothingLeft
from .steps import Step


def start_workers(maker: BatchMaker) -> Workers:
    if not (maker.needs_python or maker.functions.has_parallel):
        return EngineWorkers(maker)
    return MappingWorkers(maker) if maker.threads else CallersWorkers(maker)


def read_alone(maker: BatchMaker, step: Step) -> tuple[Any, Step]:
    """The batch of a step that has `spares`, and the step with the records that were read."""
    batch = _read(maker, step)
    return read_spare(maker, step, batch) if isinstance(batch, NothingLeft) else (batch, step)


def read_spare(maker: BatchMaker, step: Step, empty: NothingLeft) -> tuple[Any, Step]:
    """A batch of the first sound record among the step's `spares`, and its step."""
    assert step.spares is not None and maker.skip_log is not None
    for index in step.spares():
        spare = step._replace(indices=as_indices([index], len(maker.whole or maker.dataset)))
        if int(spare.indices[0]) not in maker.skip_log.records:
            batch = _read(maker, spare)
            if not isinstance(batch, NothingLeft):
                return batch, spare
    raise empty.error


def _read(maker: BatchMaker, step: Step) -> Any:
    workers = start_workers(maker)
    try:
        workers.submit(step)
        workers.wait(math.inf)
        return workers.take()()
    finally:
        workers.close()
