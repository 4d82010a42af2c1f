"""A stand-in for torchvision's `ImageFolder`."""

import os
import posixpath
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from ._arguments import StrPath, flag
from ._dataset.cached import cached, without_cached
from ._dataset.dataset import Dataset
from ._dataset.listed import ListedFiles
from ._inputs.options import SampleOptions
from ._inputs.sources.places import ARCHIVE, is_folder, pinned
from ._native import inputs as native
from ._open import open_listed
from ._storage import Location, StorageOptions, locate, slashed
from ._text import quoted
from .transforms._color import RGB

#: The files that torchvision takes for images.
_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


class ImageFolder(Dataset):
    """torchvision's `ImageFolder`, with the decoding and the transforms run natively.

    It has the same classes, order and items: `(image, label)`, with a Pillow image in RGB unless
    `transform` makes something else. PyTorch's `DataLoader` takes it, and so does `Loader`.

    Args:
        root: A folder with a folder for each class, local or in an object store. It may also be a
            zip or a tar, records, or a `Dataset`.
        transform: Any callable, or transforms of `fastrec.transforms`.
        target_transform: A function of the label.
        orient: Turn photographs upright by their EXIF orientation, which torchvision does not.
        exact: Decode every pixel of a JPEG that is made smaller, as torchvision does.
        storage_options: As for `Dataset`.

    Example:
        ```python
        ds = fastrec.ImageFolder("photos/", transform=recipe)
        loader = torch.utils.data.DataLoader(ds, 256, shuffle=True, num_workers=8)
        ```
    """

    __module__ = "fastrec"
    _gives_pillow = True

    def __init__(
        self,
        root: StrPath | Sequence[StrPath] | Dataset,
        transform: Any = None,
        target_transform: Callable[[Any], Any] | None = None,
        *,
        orient: bool = True,
        exact: bool = False,
        storage_options: StorageOptions = None,
    ) -> None:
        for name in ("find_classes", "make_dataset"):
            if hasattr(self, name):
                raise TypeError(
                    f"ImageFolder would not call this {name}; assign to samples instead"
                )
        self.root = os.path.expanduser(root) if isinstance(root, str) else root
        # torchvision's loader gives 8-bit RGB, whatever a file holds.
        orient = flag("orient", orient)
        options = SampleOptions(orient=orient, dtype="uint8", storage_options=storage_options)
        self._adopt(_opened(self.root, options))
        self._exact = flag("exact", exact)
        self.transform, self.target_transform = transform, target_transform

    def __setattr__(self, name: str, value: Any) -> None:
        """Scripts keep values of their own on a dataset, but torchvision would use this one."""
        if name == "loader" and type(self) is ImageFolder:
            raise AttributeError("ImageFolder.loader cannot be set; fastrec decodes the images")
        object.__setattr__(self, name, value)

    def __getitems__(self, indices: Iterable[int]) -> list[Any]:
        # `DataLoader` calls this in place of the `__getitem__` that a subclass may have.
        if self._has_own_items:
            return [self[index] for index in indices]
        return super().__getitems__(indices)

    def __add__(self, other: Any) -> Any:
        from torch.utils.data import ConcatDataset

        return ConcatDataset([self, other])

    def __repr__(self) -> str:
        return super().__repr__().replace("Dataset", "ImageFolder", 1)

    @property
    def class_to_idx(self) -> dict[str, int]:
        """Each class's label, by its name."""
        return self._class_to_idx

    @property
    def targets(self) -> list[int]:
        """Each image's label. Assigning a list of as many labels changes them."""
        return self._targets

    @targets.setter
    def targets(self, targets: Sequence[int]) -> None:
        if len(targets) != len(self):
            raise ValueError(f"there are {len(self)} images, not {len(targets)}; set samples first")
        self.samples = [(path, it) for (path, _), it in zip(self.samples, targets, strict=True)]

    @property
    def samples(self) -> list[tuple[str, int]]:
        """Each image's path and label. Assigning a list of such pairs makes those the images."""
        return self._samples

    @samples.setter
    def samples(self, samples: Iterable[tuple[StrPath, int]]) -> None:
        source, samples = self._source, list(samples)
        if not isinstance(source, ListedFiles) or self._functions or not _is_plain(self.root):
            raise AttributeError("samples can be set only for a folder; make a view with subset")
        paths = [slashed(os.fsdecode(path)) for path, _ in samples]
        start = "" if source._store else slashed(os.getcwd())
        table = native.list_paths(start, source._store, paths)[0]
        table.set_labels(np.array([label for _, label in samples], np.int64), self.classes)
        listed = ListedFiles(table, source._store, source.options, source.paths, [])
        self.__dict__ = without_cached(self) | {"_source": listed, "_subset": None, "_prefix": ""}

    imgs = samples

    @property
    def _has_own_items(self) -> bool:
        return type(self).__getitem__ is not ImageFolder.__getitem__

    @cached
    def _class_to_idx(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.classes)}

    @cached
    def _targets(self) -> list[int]:
        return _Fixed(self.labels.tolist())

    @cached
    def _samples(self) -> list[tuple[str, int]]:
        paths = self.columns("path")["path"].tolist()
        if self._prefix:
            paths = [os.path.join(self._prefix, *path.split("/")) for path in paths]
        return _Fixed(zip(paths, self.targets, strict=True))

    def _adopt(self, dataset: Dataset) -> None:
        has_own = dataset._transform is not None or dataset._target_transform is not None
        if has_own or dataset._functions or dataset._functions.has_index:
            raise ValueError("root has a transform, a map or an index; give the dataset without it")
        pairs = dataset._view(_selection=dataset._selection.whole()).to_tuple("image", "label")
        color = pairs._source._stored_options.get("color")
        if color == "bgr":
            raise ValueError('ImageFolder gives RGB images, but root has color="bgr"')
        names = ("_source", "_subset", "_selection", "_functions")
        vars(self).update({name: getattr(pairs, name) for name in names})
        is_path = isinstance(self.root, str | os.PathLike) and isinstance(
            pairs._source, ListedFiles
        )
        #: What the stored paths are relative to.
        self._prefix = os.fsdecode(self.root) if is_path else ""  # type: ignore[arg-type]
        if color != "rgb" and len(pairs) and np.shape(pairs._reader.sample(0)[0])[2] == 1:
            self._first_steps = (RGB(),)


class _Fixed(list[Any]):
    """A list whose changes the dataset would not notice, so it refuses them."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("this list cannot be changed in place; assign a new one to the dataset")

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = _refuse

    def __iadd__(self, more: Any) -> Any:  # type: ignore[misc]
        return [*self, *more]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _is_plain(root: Any) -> bool:
    """Whether it is one path, which leads through no archive."""
    is_path = isinstance(root, str | os.PathLike)
    parts = slashed(os.fsdecode(root)).split("/") if is_path else []
    return is_path and (os.path.isdir(root) or not any(map(ARCHIVE.search, parts)))


def _opened(root: Any, options: SampleOptions) -> Dataset:
    storage_options = options.storage_options
    if isinstance(root, Dataset):
        return root
    if isinstance(root, str | os.PathLike) and not _is_plain(root):
        return open_listed(root, options, reads_annotations=False)
    if _is_plain(root) and is_folder(place := pinned(locate(root, storage_options))):
        folders, files = native.list_children(*place)
        has_records = not folders and any("tfrecord" in name for name in files)
        if not (has_records or is_folder(place.inside("_fastrec"))):
            return _class_folders(place, os.fsdecode(root), options)
    return Dataset(root, storage_options=storage_options)


def _class_folders(place: Location, shown: str, options: SampleOptions) -> Dataset:
    """Every folder is a class, and the order is by class, then by folder, then by name."""
    found = _files_by_class(place)
    if not found:
        raise FileNotFoundError(f"there is no folder for any class in {quoted(shown)}")
    classes, paths, counts = sorted(found), [], []
    for name in classes:
        images = [it for it in found[name] if it[1].lower().endswith(_EXTENSIONS)]
        if not images:
            raise FileNotFoundError(
                f"the class {quoted(name)} in {quoted(shown)} has no file that ends in "
                f"{', '.join(_EXTENSIONS)}"
            )
        paths += [f"{slashed(folder)}/{file}" for folder, file in sorted(images)]
        counts.append(len(images))
    table = native.list_paths(*place, paths)[0]
    table.set_labels(np.repeat(np.arange(len(classes), dtype=np.int64), counts), classes)
    per_file = options.with_rust_twins("records")
    return Dataset._of(ListedFiles(table, place.store, per_file, [place.path], []))


def _files_by_class(place: Location) -> dict[str, list[tuple[str, str]]]:
    """Each file is its folder, relative to `place`, and its name."""
    found: dict[str, list[tuple[str, str]]] = {}
    if place.store is not None:
        for path in native.list_files(*place)[0].paths():
            if "/" in path:
                found.setdefault(path.partition("/")[0], []).append(posixpath.split(path))
        return found
    # The engine's own listing leaves out hidden files and second links, and torchvision does not.
    root = os.path.join(place.path, "")
    for name in next(os.walk(root, onerror=_raise))[1]:
        walk = os.walk(root + name, onerror=_raise, followlinks=True)
        found[name] = [(at[len(root) :], file) for at, _, files in walk for file in files]
    return found


def _raise(error: OSError) -> NoReturn:
    raise error
