"""A loader's epoch and position, and checking a saved state."""

from collections.abc import Mapping
from typing import Any

from .._text import quoted
from .steps import Mark

STATE_VERSION = 1
_NUMBERS = ("records", "seed", "epoch", "position", "checksum", "sampler_epoch")
#: Only some states have these.
_OPTIONAL = ("sampler_epoch", "worlds")
_MOST_RANKS = 1 << 20


class Cursor:
    def __init__(self) -> None:
        #: The sampler's epoch when this one was last chosen. If it changes, the caller has set it.
        self._heard: int | None = None
        self.move_to(0)

    def move_to(
        self, epoch: int, start: Mark | None = None, sampler_epoch: int | None = None
    ) -> None:
        self.epoch = epoch
        #: The epoch that was set on the sampler when this one began, if any.
        self.sampler_epoch = sampler_epoch
        #: Where the next pass over this epoch begins.
        self.start = start or Mark()
        #: After the last batch delivered.
        self.mark = self.start
        #: Stands for the latest pass. An older one that is still being read moves nothing.
        self._pass: object | None = None
        self._delivered_all = False

    def restore(self, epoch: int, start: Mark, sampler_epoch: int | None) -> None:
        self.move_to(epoch, start, sampler_epoch)
        self._heard = sampler_epoch

    def catch_up(self, sampler_epoch: int | None) -> None:
        """Moves on to a later epoch that the caller has just set on the sampler."""
        is_news, self._heard = sampler_epoch != self._heard, sampler_epoch
        if is_news and (sampler_epoch or 0) > self.epoch and not self.start.position:
            self.move_to(sampler_epoch or 0)

    def set_epoch(self, epoch: int, has_peers: bool, sampler_epoch: int | None) -> None:
        self._heard = sampler_epoch
        is_restored = epoch == self.epoch and (
            self._pass is None or (has_peers and not self._delivered_all)
        )
        if is_restored:
            self.move_to(epoch, self.start, self.sampler_epoch)
        else:
            self.move_to(epoch)

    @property
    def is_mid_epoch(self) -> bool:
        return self.mark.position > 0 and not self._delivered_all

    def end_pass(self, has_peers: bool, sampler_epoch: int | None) -> None:
        """Moves on if the last pass ended its epoch. The caller has set `sampler_epoch`, if any."""
        is_over = self._pass is not None and (self._delivered_all or not has_peers)
        # Lightning never exhausts a pass, and tells only the sampler that a new epoch has begun.
        if self.sampler_epoch is not None and sampler_epoch is not None:
            is_over |= sampler_epoch > self.sampler_epoch
        if is_over:
            self.move_to(self.epoch + 1)

    def begin_pass(self) -> object:
        self.mark, self._pass = self.start, object()
        return self._pass

    def delivered(self, by_pass: object, mark: Mark, is_last: bool) -> None:
        if by_pass is self._pass:
            # A loop that counts its batches never asks for one more. But a first batch that is
            # also the last may be a peek.
            self._delivered_all = is_last and self.mark != self.start
            self.mark = mark

    def exhausted(self, by_pass: object) -> None:
        if by_pass is self._pass:
            self.move_to(self.epoch + 1)


def mark_in(state: Mapping[str, Any]) -> Mark:
    """The place that a checked state names."""
    worlds = tuple((start, size) for start, size in state.get("worlds", ()))
    return Mark(state["position"], state["checksum"], worlds)


def entries_of(mark: Mark) -> dict[str, Any]:
    worlds = {"worlds": [list(world) for world in mark.worlds]} if mark.worlds else {}
    return {"position": mark.position, "checksum": mark.checksum, **worlds}


def _are_worlds(worlds: Any) -> bool:
    def is_world(world: Any) -> bool:
        is_pair = isinstance(world, list | tuple) and list(map(type, world)) == [int, int]
        return is_pair and 1 <= world[1] <= _MOST_RANKS

    if not (isinstance(worlds, list | tuple) and all(map(is_world, worlds))):
        return False
    starts = [start for start, _ in worlds]
    return starts[:1] == [0] and starts == sorted(set(starts))


def check_state(state: Any, ours: Mapping[str, Any]) -> None:
    """Refuses a `state` that a loader whose own state is `ours` cannot resume."""
    if not isinstance(state, Mapping):
        raise TypeError(
            f"state must be the dict that state_dict() gave, not {type(state).__name__}"
        )
    version = state.get("version")
    if isinstance(version, int) and version > STATE_VERSION:
        raise ValueError(
            f"the state has format version {version}, and this fastrec reads up to "
            f"{STATE_VERSION}; upgrade fastrec"
        )
    for key in [key for key in ours if key not in _OPTIONAL] + [*state.keys() & _OPTIONAL]:
        value = state.get(key)
        if (
            value is None
            or (key in _NUMBERS and not (isinstance(value, int) and 0 <= value < 2**64))
            or (key == "worlds" and not _are_worlds(value))
        ):
            raise ValueError(
                f"this is not a state from Loader.state_dict(): {quoted(key)} is {quoted(value)}"
            )
    if state["dataset"] != ours["dataset"]:
        raise ValueError(
            f"the state is of another dataset ({state['records']} records, id {state['dataset']}) "
            f"than this loader's ({ours['records']} records, id {ours['dataset']}); to start an "
            "epoch afresh, call set_epoch instead"
        )
    if state["order"] != ours["order"]:
        raise ValueError(
            f"the state is of the order {state['order']}, but this loader's is {ours['order']}; "
            "pass the same shuffle or sampler, with the weights that it had"
        )
