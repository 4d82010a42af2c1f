"""The races on anyone's TFRecords: reading them in order, and parsing them into batches."""

from collections import deque
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import Any

from .._dataset.dataset import Dataset
from .._errors import Error
from .._example import decode_example
from .._loader import Loader
from .._records import Records
from ..features import Feature, Fixed, Ragged
from .libraries import on_threads, tensorflow
from .race import OURS, Contender, Work

#: A peer reads this much in a second or two.
_MOST_BYTES, _MOST_RECORDS = 256 << 20, 100_000
_BATCH_BYTES, _LARGEST_BATCH = 4 << 20, 1024


class RecordRaces:
    def __init__(self, records: Records, src: str, threads: int, has_peers: bool) -> None:
        self._records, self._src = records, src
        self._threads, self._has_peers = threads, has_peers
        self.count = size = 0
        self._spec: dict[str, tuple[str, int | None]] | None = {}
        for record in islice(records, _MOST_RECORDS):
            self._learn_features(record)
            self.count, size = self.count + 1, size + len(record)
            if size >= _MOST_BYTES:
                break
        self._batch = max(1, min(_LARGEST_BATCH, _BATCH_BYTES * self.count // max(size, 1)))
        self._compression = Dataset(src, {"": Ragged("bytes")}).compression

    def _learn_features(self, record: bytes) -> None:
        """Notes each feature's type, and its number of values if all records have the same."""
        if self._spec is None:
            return
        try:
            features = {name: it for name, it in decode_example(record).items() if len(it)}
        except (Error, ValueError):  # These records are no Examples, so they are only read.
            self._spec = None
            return
        for name in features.keys() | self._spec.keys():
            values = features.get(name, [])
            kind = "bytes" if isinstance(values, list) else values.dtype.name
            first = (kind, len(values) if self.count == 0 else None)
            kind, length = self._spec.get(name, first)
            self._spec[name] = (kind, length if length == len(values) else None)

    def works(self) -> list[Work]:
        def read() -> None:
            deque(islice(self._records, self.count), 0)

        works = [self._work("read", read, self._tf_records)]
        if self._spec:
            features: dict[str, Feature] = {
                name: Ragged(kind) if length is None else Fixed(kind, length if length > 1 else ())
                for name, (kind, length) in self._spec.items()
            }
            dataset = Dataset(self._src, features).subset(slice(self.count))
            loader = Loader(dataset, self._batch, num_workers=self._threads)
            works.append(self._work("parse", lambda: deque(loader, 0), self._tf_examples))
        return works

    def _work(self, name: str, ours: Callable[[], object], tf_data: Callable[[], Any]) -> Work:
        pipeline = cache(lambda: on_threads(tf_data(), self._threads))
        peers = [Contender("tf.data", lambda: deque(pipeline(), 0), modules=["tensorflow"])]
        contenders = [Contender(OURS, ours, is_required=True), *(peers if self._has_peers else [])]
        return Work(name, self.count, contenders)

    def _tf_records(self) -> Any:
        compression, files = (self._compression or "").upper(), self._records.files
        records = tensorflow().data.TFRecordDataset(files, compression, buffer_size=1 << 20)
        return records.take(self.count).batch(self._batch)

    def _tf_examples(self) -> Any:
        tf, spec = tensorflow(), {}
        for name, (kind, length) in (self._spec or {}).items():
            dtype = tf.string if kind == "bytes" else kind
            fixed = length is not None
            spec[name] = (
                tf.io.FixedLenFeature([length], dtype) if fixed else tf.io.VarLenFeature(dtype)
            )
        return self._tf_records().map(partial(tf.io.parse_example, features=spec), tf.data.AUTOTUNE)
