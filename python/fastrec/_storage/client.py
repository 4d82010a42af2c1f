"""Requests to object stores, through obstore. Arguments and results are plain, picklable values."""

import functools
import itertools
import re
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any, TypeVar

import obstore
from obstore.store import MemoryStore, from_url

from .._text import quoted
from .failures import Retry, explain, is_missing_object
from .jobs import Job, OnThread, each
from .listing import PAGE, Entry, children, descendants, file_entry
from .loop import OnLoop
from .options import obstore_arguments, retry_config
from .reading import Bundle, Slots, bundles_of, get_ranges, get_whole
from .upload import Upload

#: Requests wait on the network, so their number has nothing to do with the cores.
IN_FLIGHT = 128
_READS = ("read_ranges", "read_files")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
#: obstore takes these hosts for its own stores, whose container or bucket is the path's first name.
_CONTAINER_IN_PATH = re.compile(
    r"https://([^./]+\.(blob|dfs)\.(core\.windows\.net|fabric\.microsoft\.com)"
    r"|s3\.[^./]+\.amazonaws\.com|[^./]+\.r2\.cloudflarestorage\.com)(:\d+)?/",
    re.IGNORECASE,
)

_Result = TypeVar("_Result")


class Client:
    """None stands for a missing object; any other failure raises."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._stores: dict[tuple[str, bool], Any] = {}
        self._connecting = threading.Lock()
        self._slots = threading.Semaphore(IN_FLIGHT)
        self._reading_slots = Slots(IN_FLIGHT)
        self._handles = itertools.count()
        self._listings: dict[int, Iterator[Entry]] = {}
        self._uploads: dict[int, Upload] = {}

    def start(self, method: str, *arguments: Any) -> Job[Any]:
        if method in _READS:
            return OnLoop(lambda: getattr(self, method)(*arguments))
        return OnThread(lambda: self.call(method, *arguments))

    def call(self, method: str, *arguments: Any) -> Any:
        if method in _READS:
            return self.start(method, *arguments).result()
        return getattr(self, method)(*arguments)

    def stat(self, url: str) -> Entry | None:
        def head(store: Any, key: str) -> Entry | None:
            return file_entry(url, store.head(key)) if key else None

        def look_under(store: Any, key: str) -> Entry | None:
            occupied = any(store.list(key, chunk_size=1))
            return Entry(url, True) if occupied or not key else None

        found = self._read(url, head)
        # A web server has no listing: there, what does not answer is missing.
        if url.startswith("http") or (found and found.size > 0):
            return found
        try:
            # Some tools mark a folder with an empty object of the folder's own name.
            return self._read(url, look_under) or found
        except PermissionError:
            if found is None:
                raise
            return found

    def open_listing(self, url: str, recursive: bool) -> int:
        handle = next(self._handles)
        root, key = _split(url)
        entries = descendants if recursive else children
        store = self._request(url, lambda store, _: store)
        self._listings[handle] = entries(store, key, root, self._retry(root))
        return handle

    def next_entries(self, url: str, handle: int) -> list[Entry]:
        """The next page, which is empty at the end."""
        return self._request(url, lambda *_: list(itertools.islice(self._listings[handle], PAGE)))

    def close_listing(self, handle: int) -> None:
        del self._listings[handle]

    async def read_ranges(self, ranges: Sequence[tuple[str, int, int]]) -> list[Any]:
        """A buffer for each `(url, start, length)`, cut short where its object ends."""
        contents: list[Any] = [b""] * len(ranges)

        async def read(numbers: Bundle) -> None:
            url, spans = ranges[numbers[0]][0], [ranges[number][1:] for number in numbers]
            found = await self._fetch(url, get_ranges, spans) or [None] * len(spans)
            for number, content in zip(numbers, found, strict=True):
                contents[number] = content

        await self._reading_slots.run(read, bundles_of(ranges))
        return contents

    async def read_files(self, urls: Sequence[str]) -> list[bytes | None]:
        contents: list[bytes | None] = [None] * len(urls)

        async def read(numbers: Bundle) -> None:
            contents[numbers[0]] = await self._fetch(urls[numbers[0]], get_whole)

        await self._reading_slots.run(read, [[number] for number in range(len(urls))])
        return contents

    def open_upload(self, url: str) -> int:
        patient_store = functools.partial(self._store, _split(url)[0], is_patient=True)
        handle = next(self._handles)
        self._uploads[handle] = self._request(url, Upload, patient_store)
        return handle

    def upload(self, url: str, handle: int, content: bytes) -> None:
        self._request(url, lambda *_: self._uploads[handle].write(content))

    def commit_upload(self, url: str, handle: int) -> None:
        self._request(url, lambda *_: self._uploads.pop(handle).commit())

    def abort_upload(self, url: str, handle: int) -> None:
        self._request(url, lambda *_: self._uploads.pop(handle).abort())

    def delete(self, urls: Sequence[str]) -> None:
        each(lambda url: self._read(url, obstore.delete), urls, IN_FLIGHT)

    async def _fetch(
        self, url: str, action: Callable[..., Awaitable[_Result]], *arguments: Any
    ) -> _Result | None:
        """As `_read`, for an action that takes a `Retry` before the store."""
        root, key = _split(_checked(url))
        try:
            return await action(self._retry(url), self._store(root), key, *arguments)
        except BaseException as error:
            if is_missing_object(error):
                return None
            failure = self._explained(error, url)
        raise failure

    def _read(self, url: str, action: Callable[..., _Result], *arguments: Any) -> _Result | None:
        def unless_missing(store: Any, key: str) -> _Result | None:
            try:
                return self._retry(url)(action, store, key, *arguments)
            except FileNotFoundError as error:
                if is_missing_object(error):
                    return None
                raise

        return self._request(url, unless_missing)

    def _request(self, url: str, action: Callable[..., _Result], *arguments: Any) -> _Result:
        """`action(store, key, *arguments)`, with its failure explained."""
        root, key = _split(_checked(url))
        try:
            with self._slots:
                return action(self._store(root), key, *arguments)
        except BaseException as error:
            failure = self._explained(error, url)
        # Raised out here, so that the original, which may hold a secret, is not its context.
        raise failure

    def _explained(self, error: BaseException, url: str) -> BaseException:
        # A panic inside obstore is no `Exception`, and its class cannot be imported.
        is_failure = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        return explain(error, url, self._options) if is_failure else error

    def _retry(self, url: str) -> Retry:
        return Retry(retry_config(url, self._options))

    def _store(self, root: str, is_patient: bool = False) -> Any:
        with self._connecting:
            if (root, is_patient) not in self._stores:
                self._stores[root, is_patient] = _connect(root, self._options, is_patient)
            return self._stores[root, is_patient]


_memory = functools.cache(MemoryStore)


def _connect(root: str, options: dict[str, Any], is_patient: bool) -> Any:
    if root == "memory:///":
        return _memory()
    return from_url(root, **obstore_arguments(root, options, is_patient))


def _checked(url: str) -> str:
    if _CONTROL_CHARACTER.search(url):
        raise ValueError(f"{quoted(url)}: obstore cannot address a key with a control character")
    return url


def _split(url: str) -> tuple[str, str]:
    """`s3://bucket/a/b` as `s3://bucket/` and `a/b`."""
    scheme, _, rest = url.partition("://")
    host, _, key = rest.partition("/")
    root = f"{scheme}://{host}/"
    if _CONTAINER_IN_PATH.fullmatch(root):
        container, _, key = key.partition("/")
        root += container and f"{container}/"
    return root, key.rstrip("/")
