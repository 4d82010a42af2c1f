"""Reading a loader that release 0.1 pickled. Such a pickle names this module and its class."""

from typing import Any

from .schedule import Schedule


class Plan:
    """Holds the attributes of what is now a `Schedule`."""


def upgrade(loader: dict[str, Any]) -> None:
    """Changes the attributes of such a loader into today's."""
    plan, cursor = loader.pop("_plan"), loader["_cursor"]
    cutter, batch_sampler = plan._cutter, loader["_batch_sampler"]
    ranks = (cutter.rank, cutter.world_size) if cutter.world_size > 1 else (None, None)
    size = loader["_batch_size"] if batch_sampler is None else 1
    schedule = Schedule(
        cutter.length, size, False, loader["_drop_last"], loader["_sampler"], batch_sampler, ranks
    )
    schedule._epochs = plan._epochs
    schedule.hold_order()
    loader.update(_schedule=schedule, _skip_log=None)
    cursor.sampler_epoch = None
    cursor._delivered_all = vars(cursor).pop("_is_spent")
