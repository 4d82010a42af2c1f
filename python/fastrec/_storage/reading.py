"""Many reads side by side, in as few calls to obstore as they allow.

obstore hands each call's result over on a thread that waits for the GIL, and starts as many of
those as there are results waiting. So fewer calls are fewer threads, and less work for Python.
"""

import asyncio
import collections
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import obstore

from .failures import Retry, broke_off, status_of

#: obstore asks for this many ranges of one object side by side.
_RANGES_AT_ONCE = 10
#: From this size on a range has a call of its own, so that a broken reply repeats no other.
_LARGE_RANGE = 1 << 20

#: The places, in the caller's list, of the reads that one call makes.
Bundle = list[int]


class Slots:
    """Limits the requests in flight. Unlike a semaphore, it gives a bundle all it needs at once."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: collections.deque[tuple[int, asyncio.Future[None]]] = collections.deque()

    async def run(self, read: Callable[[Bundle], Awaitable[None]], bundles: list[Bundle]) -> None:
        """Reads all bundles. The first failure cancels the others."""
        try:
            async with asyncio.TaskGroup() as tasks:
                for bundle in bundles:
                    tasks.create_task(self._in_turn(read, bundle))
            return
        except BaseExceptionGroup as failures:
            failure = failures.exceptions[0]
        raise failure

    async def _in_turn(self, read: Callable[[Bundle], Awaitable[None]], bundle: Bundle) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append((len(bundle), turn))
        self._admit()
        try:
            await turn
            await read(bundle)
        finally:
            self._free += 0 if turn.cancelled() else len(bundle)
            self._admit()

    def _admit(self) -> None:
        while self._waiting and self._waiting[0][0] <= self._free:
            count, turn = self._waiting.popleft()
            if not turn.cancelled():
                self._free -= count
                turn.set_result(None)


def bundles_of(ranges: Sequence[tuple[str, int, int]]) -> list[Bundle]:
    """Of each `(url, start, length)`. An empty range needs no request."""
    large, small = [], collections.defaultdict(list)
    for number, (url, _, length) in enumerate(ranges):
        if length >= _LARGE_RANGE:
            large.append([number])
        elif length:
            small[url].append(number)
    step = _RANGES_AT_ONCE
    return large + [
        own[at : at + step] for own in small.values() for at in range(0, len(own), step)
    ]


async def get_whole(retry: Retry, store: Any, key: str) -> bytes:
    async def get() -> bytes:
        return bytes(await (await store.get_async(key)).bytes_async())

    return await retry.awaiting(get)


async def get_ranges(
    retry: Retry, store: Any, key: str, spans: list[tuple[int, int]]
) -> Sequence[Any]:
    if len(spans) > 1:
        starts, lengths = zip(*spans, strict=True)
        try:
            found = await store.get_ranges_async(key, starts=starts, lengths=lengths, coalesce=0)
            return list(found)
        except Exception as error:
            # These are about one range, so each is asked for again by itself.
            if not (broke_off(error) or _starts_past_the_end(error)):
                raise
    return [await retry.awaiting(_get_range, store, key, *span) for span in spans]


async def _get_range(store: Any, key: str, start: int, length: int) -> Any:
    try:
        return await store.get_range_async(key, start=start, length=length)
    except obstore.exceptions.GenericError as error:
        if _starts_past_the_end(error):
            return b""
        raise


def _starts_past_the_end(error: Exception) -> bool:
    return status_of(error) == 416 or "Wanted range starting at" in str(error)
