"""A PyTorch dataset of `(image, label)` as a source."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..._native import inputs as native
from ..._storage import slashed
from ..problems import warn
from .images import Images, OwnLabels
from .memory import as_image, list_fetched
from .records import Spooled, one_label
from .request import Request


def is_pytorch(src: Any) -> bool:
    """PyTorch is not imported here: an object of its type shows that the caller has done so."""
    return isinstance(src, getattr(sys.modules.get("torch.utils.data"), "Dataset", ()))


def list_pytorch(dataset: Any, request: Request) -> Images:
    whole, positions = _without_subsets(dataset)
    if _goes_by_paths(whole):
        images, labels = _list_paths(whole, positions)
    else:
        images, labels = _list_items(dataset, request)
    classes = getattr(whole, "classes", None)
    # After a `target_transform`, the labels need no longer be positions in that list.
    has_names = isinstance(classes, list | tuple) and not getattr(whole, "target_transform", None)
    names = list(map(str, classes or ())) if has_names else []
    images.own_labels = OwnLabels(labels, names if len(set(names)) == len(names) else [])
    images.format = "a PyTorch dataset"
    return images


def _without_subsets(dataset: Any) -> tuple[Any, Sequence[int] | None]:
    if type(dataset) is not sys.modules["torch.utils.data"].Subset:
        return dataset, None
    whole, inner = _without_subsets(dataset.dataset)
    return whole, [int(at) if inner is None else inner[at] for at in dataset.indices]


def _goes_by_paths(dataset: Any) -> bool:
    """Whether it is torchvision's `ImageFolder`, and reads its files in the usual way."""
    module = sys.modules.get("torchvision.datasets.folder")
    return (
        module is not None
        and isinstance(dataset, module.DatasetFolder)
        and type(dataset).__getitem__ is module.DatasetFolder.__getitem__
        and dataset.loader in (module.default_loader, module.pil_loader)
    )


def _list_paths(folder: Any, positions: Sequence[int] | None) -> tuple[Images, list[Any]]:
    if folder.transform is not None:
        warn("the ImageFolder's files are converted as they are, without its transform")
    samples = folder.samples if positions is None else [folder.samples[at] for at in positions]
    root, paths = os.path.join(folder.root, ""), [os.fsdecode(path) for path, _ in samples]
    root = root if all(path.startswith(root) for path in paths) else ""
    paths = [slashed(path[len(root) :]) for path in paths]
    images = Images(None, None, native.list_paths(slashed(os.path.abspath(root)), None, paths))
    change = folder.target_transform or (lambda label: label)
    return images, [one_label(np.asarray(change(label))) for _, label in samples]


def _list_items(dataset: Any, request: Request) -> tuple[Images, list[Any]]:
    """A transform may be random, so each item is made once, and its pixels wait in the spool."""
    pictures, labels = Spooled(), []
    for item in _items(dataset):
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise TypeError(f"the items of src must be (image, label), not {item!r:.60}")
        image, label = item
        pictures.add(_from_tensor(image) if hasattr(image, "detach") else as_image(image))
        labels.append(
            one_label(label.detach().cpu().numpy() if hasattr(label, "detach") else label)
        )
        if request.on_progress:
            request.on_progress(len(labels), 0)
    return list_fetched(pictures.fetch, pictures.sizes), labels


def _items(dataset: Any) -> Iterator[Any]:
    if isinstance(dataset, Iterable):
        return iter(dataset)
    return map(dataset.__getitem__, range(len(dataset)))


def _from_tensor(tensor: Any) -> Any:
    """A tensor has its channels first, and `ToTensor` gives it values from 0 to 1."""
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.numel():
        if not 0 <= float(tensor.min()) <= float(tensor.max()) <= 1:
            return "its values are not from 0 to 1; leave Normalize out of the dataset's transform"
        tensor = (tensor.float() * 255).round().byte()
    is_first = tensor.ndim == 3 and tensor.shape[0] <= 4
    return as_image((tensor.permute(1, 2, 0) if is_first else tensor).numpy())
