"""A dataset, or a view of one, as the source of another."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._dataset.base import BaseDataset
from ..._dataset.listed import ListedFiles
from ..._dataset.selection import caption_features, implied_features
from ..._native import inputs as native
from ..classes import class_list
from .images import Images, OwnBoxes, OwnLabels
from .memory import as_image, list_fetched
from .objects import objects_of, with_packed_masks
from .places import current_scope
from .request import Request


def list_dataset(dataset: BaseDataset, request: Request) -> Images:
    source = dataset._source
    is_declared = dataset._selection.declared.keys() - implied_features(source)
    if dataset._functions.chain or dataset._selection.features is not None or is_declared:
        images = _list_samples(dataset, request)
    elif isinstance(source, ListedFiles):
        images = _list_again(dataset, source)
    else:
        images = _list_records(dataset, request)
    if implied := caption_features(source):
        keys = [feature.key or name for name, feature in implied.items()]
        is_as_stored = keys[0] in images.table.extra_names
        images.caption_keys = keys if is_as_stored else list(implied)
    images.format = "a dataset"
    images.files = source.paths if isinstance(source, ListedFiles) else source.files
    return images


def options_of(src: object) -> Mapping[str, Any]:
    """What a dataset from `open_dir` has yet to apply to the files that `list_dataset` lists."""
    if isinstance(src, BaseDataset) and isinstance(src._source, ListedFiles):
        return {} if src._functions.chain else src._source.options
    is_kept = isinstance(src, BaseDataset) and src._source._stored_options.get("color") == "keep"
    return {"color": "keep"} if is_kept and not src._functions.chain else {}  # type: ignore[attr-defined]


def _list_again(dataset: BaseDataset, source: ListedFiles) -> Images:
    table = source.table.take(dataset._to_records(np.arange(len(dataset))).astype(np.uintp))
    images = Images(None, source._store, (table, [], [], []))
    images.own_labels = OwnLabels(table.labels(), dataset.classes)
    if found := table.boxes():
        images.own_boxes = OwnBoxes(found[0], source._set.box_classes, used=found[1])
    return images


def _list_records(dataset: BaseDataset, request: Request) -> Images:
    scope, indices = current_scope(), dataset._to_records(np.arange(len(dataset)))
    listed, boxes, names, box_names = native.list_records(
        dataset._records._set,
        indices.astype(np.uint64),
        scope.spool,
        scope.threads,
        request.on_progress,
    )
    images = Images(None, None, listed)
    classes = dataset.classes or (class_list(names) if any(names.values()) else [])
    images.own_labels = OwnLabels(images.table.labels(), classes)
    if boxes is not None:
        images.own_boxes = _own_boxes(boxes, box_names, dataset)
    return images


def _own_boxes(boxes: native.Boxes, names: Mapping[int, str], dataset: BaseDataset) -> OwnBoxes:
    return OwnBoxes(
        boxes,
        class_list({**names, **dict(enumerate(dataset.box_classes[dataset._adds_background :]))}),
        set(names),
    )


def _list_samples(dataset: BaseDataset, request: Request) -> Images:
    """Only Python knows the samples of `features` or `map`. A function may be random, so each
    sample is made once, and its pixels wait in the spool."""
    is_bgr = dataset._source._stored_options.get("color") == "bgr"
    pictures, masks, samples = Spooled(), Spooled(), list[dict[str, Any]]()
    further = {name: Spooled() for name in dataset._selection.images() if name != "image"}
    for sample in dataset:
        if isinstance(sample, tuple) and len(sample) == 2:
            sample = dict(zip(("image", "label"), sample, strict=True))
        if not isinstance(sample, Mapping) or "image" not in sample:
            raise TypeError('the samples of src must be dicts with an "image", or (image, label)')
        sample = dict(sample)
        for name, spooled in {"image": pictures, **further}.items():
            image = sample.pop(name, None)
            is_color = isinstance(image, np.ndarray) and image.shape[2:] == (3,)
            spooled.add(as_image(image[..., ::-1] if is_bgr and is_color else image))
        masks.add(_mask_file(sample.pop("mask", None)))
        samples.append(with_packed_masks(sample))
        if request.on_progress:
            request.on_progress(len(samples), 0)

    def column(name: str, default: Any = None) -> list[Any]:
        return [sample.pop(name, default) for sample in samples]

    paths = [os.fsdecode(path or str(row)) for row, path in enumerate(column("path"))]
    images = list_fetched(pictures.fetch, pictures.sizes, paths)
    for name, spooled in further.items():
        if any(spooled.sizes):
            images.table.set_files(name, list_fetched(spooled.fetch, spooled.sizes, paths).table)
    if any(masks.sizes):
        images.table.set_masks(list_fetched(masks.fetch, masks.sizes, paths).table)
    images.own_labels = OwnLabels(
        [one_label(label) for label in column("label", -1)], dataset.classes
    )
    if any("boxes" in sample for sample in samples):
        images.own_boxes = _own_boxes(*objects_of(samples, paths, dataset._source), dataset)
    column("class_name")
    for name in sorted({name for sample in samples for name in sample}):
        images.table.add_extra(name, column(name, ()))
    return images


def one_label(label: Any) -> Any:
    return label.item() if getattr(label, "size", None) == 1 else label


def _mask_file(mask: Any) -> bytes | str:
    if mask is None:
        return "it has no mask, though other samples have"
    ids = np.asarray(mask)
    ids = ids[..., 0] if ids.shape[2:] == (1,) else ids
    if ids.ndim != 2 or not ids.size or (ids.astype(np.uint16) != ids).any():
        return "its mask is not a plane of class ids from 0 to 65535"
    is_wide = ids.dtype == np.uint16 or bool(ids.max() > 255)
    return native.encode_mask(np.ascontiguousarray(ids, np.uint16), is_wide)


class Spooled:
    """What a `Fetch` returns, kept in scratch space until it is asked for."""

    def __init__(self) -> None:
        self._spool = current_scope().spool
        self._places: list[tuple[int, tuple[int, ...] | None] | str] = []
        self.sizes: list[int] = []

    def add(self, image: Any) -> None:
        if isinstance(image, str):
            self._places.append(image)
            self.sizes.append(0)
            return
        content = np.frombuffer(image, np.uint8)
        self._places.append((self._spool.append(content), getattr(image, "shape", None)))
        self.sizes.append(content.size)

    def fetch(self, row: int) -> Any:
        place = self._places[row]
        if isinstance(place, str):
            return place
        content = self._spool.read(place[0], self.sizes[row])
        return content if place[1] is None else np.frombuffer(content, np.uint8).reshape(place[1])
