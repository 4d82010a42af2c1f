"""Which of several processes this one is."""

import os
import sys
from typing import Any, NamedTuple

from .._arguments import integer
from .._native import loader as _native
from .._text import quoted


class Ranks(NamedTuple):
    rank: int = 0
    world_size: int = 1


def given_ranks(rank: Any, world_size: Any) -> Ranks:
    if world_size is None or (rank is None and world_size != 1):
        raise ValueError('rank and world_size go together; pass both, or rank="auto" alone')
    world_size = integer("world_size", world_size, 1)
    return Ranks(integer("rank", rank or 0, 0, world_size - 1), world_size)


def process_group() -> Ranks | None:
    """This process's place in PyTorch's or JAX's group, if the program has formed one."""
    torch: Any = sys.modules.get("torch.distributed")
    if torch and torch.is_available() and torch.is_initialized():
        return Ranks(torch.get_rank(), torch.get_world_size())
    jax: Any = sys.modules.get("jax")
    # Counting processes starts JAX's back end, after which no group can be formed.
    if jax and hasattr(jax.distributed, "is_initialized") and jax.distributed.is_initialized():
        return Ranks(jax.process_index(), jax.process_count())
    return None


def _number_in(variable: str, default: int) -> int:
    """What a launcher such as torchrun has put in the environment."""
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else default


def process_ranks() -> Ranks:
    """This process's place, as far as it is known, whatever the loader was told."""
    if (ranks := process_group()) is not None:
        return ranks
    world_size = _number_in("WORLD_SIZE", 1)
    return Ranks(_number_in("RANK", 0), world_size) if world_size > 1 else Ranks()


def share_of_cores() -> int:
    """The processes that a launcher starts on one machine share its cores."""
    return max(1, _native.available_threads() // max(1, _number_in("LOCAL_WORLD_SIZE", 1)))


def found_ranks() -> Ranks:
    """What `rank="auto"` stands for at this moment."""
    if (ranks := process_group()) is not None:
        return ranks
    if (world_size := _number_in("WORLD_SIZE", 1)) <= 1:
        return Ranks()
    rank = os.environ.get("RANK")
    if rank is None or not rank.isdecimal() or int(rank) >= world_size:
        raise ValueError(
            f'rank="auto" finds no process group, and WORLD_SIZE is {world_size} but RANK is '
            f"{quoted(rank)}; form the group before using the loader, or pass rank= and world_size="
        )
    return Ranks(int(rank), world_size)
