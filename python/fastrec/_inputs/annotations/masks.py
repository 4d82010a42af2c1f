"""Pairing each image with its mask."""

import os
import posixpath
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._native import inputs as native
from ..._storage import Location, StorageOptions, locate
from ..._text import quoted
from ..matching import Entries, Matcher, normal, pair, spelling, stem, tidy
from ..problems import InputError
from ..sources.images import Images, is_path
from ..sources.places import is_folder, locate_input, object_store_of

STEM = "{stem}"


def is_template(masks: str) -> bool:
    if STEM in masks:
        return True
    if re.search(r"\{\w*\}", masks) and not os.path.isdir(masks):
        raise ValueError(
            f"masks={quoted(masks)}: a template must hold {STEM}, as in '{STEM}_gt.png'"
        )
    return False


def pair_from_folder(images: Images, folder: Location) -> None:
    """Pair by stem with the files of another folder."""
    if images.root is not None and os.path.realpath(images.root) == os.path.realpath(folder.path):
        raise ValueError(
            "masks is the folder of the images; give a template that tells the two apart, "
            f"such as masks='{STEM}.png'"
        )
    leave_out = [images.root] if images.root else []
    masks, faults, unreadable, ignored = native.list_folder(*folder, leave_out, None)
    if not masks and not unreadable:
        raise InputError(f"{folder.path}: there are no masks in this folder")
    images.ignored += ignored
    for problem in unreadable:
        images.report(*problem)
    paths = masks.paths()
    if images.root is None:
        _remove_listed(images, set(map(os.path.abspath, map(masks.location, range(len(masks))))))
    missing = f"it has no mask: nothing in {folder.path} has its stem"
    entries = Entries(masks.location, lambda mask: f"the mask {paths[mask]}", missing)
    set_masks(images, masks, faults, pair(images, Matcher(images).match(map(stem, paths)), entries))


def _remove_listed(images: Images, masks: set[str]) -> None:
    rows = {row for row, path in enumerate(images.paths) if os.path.abspath(path) in masks}
    if len(rows) == len(images):
        raise ValueError(
            "every path in src is in the folder of masks; give a template that tells the two "
            f"apart, such as masks='{STEM}.png'"
        )
    images.remove(rows)


def pair_by_function(
    images: Images, function: Callable[[str], Any], options: StorageOptions
) -> None:
    """Pair each image with the file that `function` names, starting from the working directory."""
    results = [_try(function, path) for path in images.paths]
    named = [locate(result).path if is_path(result) else "" for result in results]
    # A listing cannot tell masks from images, so the function is asked about both.
    own = [spelling(images.table.location(row)) for row in range(len(images))]
    wanted = [spelling(path) if path else "" for path in named]
    masks = {path for path, image in zip(wanted, own, strict=True) if path != image}
    kept = [row for row, path in enumerate(own) if path not in masks]
    if removed := set(range(len(images))).difference(kept):
        holders = {images.paths[row].partition("/")[0] for row in removed}
        images.remove(removed)
        images.forget_folders(holders)
    for new, row in enumerate(kept):
        if isinstance(result := results[row], Exception):
            result.add_note(f"raised by the function for masks, given {images.paths[new]!r}")
            raise result
        if result is not None and not is_path(result):
            raise TypeError(f"the function for masks must give a path, not {type(result).__name__}")
        if wanted[row] in ("", own[row]):
            given = "the image's own path" if wanted[row] else "no path"
            images.reject(new, f"it has no mask: the function for masks gives {given}")
    first = next((wanted[row] for row in kept if wanted[row]), "")
    store = locate_input(first, options).store if first else images.store
    listed, faults, *_ = native.list_paths("", store, (wanted[row] or first for row in kept))
    set_masks(images, listed, faults, list(range(len(kept))))


def _try(function: Callable[[str], Any], path: str) -> Any:
    """The result or the exception, which matters only if `path` turns out to be an image."""
    try:
        return function(path)
    except Exception as error:
        return error


def pair_by_template(images: Images, place: Location) -> None:
    """Pair each image with the file that a template names, starting from the image's folder."""
    template = _resolve_template(images, place.path)
    store = images.store
    looks_like_mask = _pattern(template).search
    listed, faults = images.table, list(images.rejected.items())
    paths = images.paths
    if _is_absolute(template):  # It may still lead into src.
        store = place.store
        paths = [spelling(_location(images, path)) for path in paths]
    found = {row: path for row, path in enumerate(paths) if looks_like_mask(normal(path))}
    holders = {images.paths[row].partition("/")[0] for row in found}
    if len(found) == len(images):
        raise InputError(f"every file fits masks={template!r}, so there are no images to convert")
    images.remove(found.keys())
    images.forget_folders(holders)
    wanted = [_mask_path(path, template) for path in images.paths]
    # An image may be marked as its mask is, as in 1.color.jpg and 1.depth.png.
    if found and set(found.values()).isdisjoint(wanted):
        shorter = [_mask_path(stem(path), template) for path in images.paths]
        wanted = wanted if set(found.values()).isdisjoint(shorter) else shorter
    _reject_shared(images, wanted)
    if images.root is None or _is_outside(template):
        masks, faults, *_ = _stat(images, store, wanted)
        set_masks(images, masks, faults, list(range(len(masks))))
        elsewhere = _orphans_outside_src(images, store, wanted, template) if images.root else []
        orphans = sorted({*map(tidy, found.values()), *elsewhere}.difference(wanted))
    else:
        picks = _pick_listed(images, wanted, found)
        set_masks(images, listed, faults, picks)
        orphans = [found[row] for row in sorted(found.keys() - picks)]
    reason = "there is no image for this mask"
    images.report_orphans([(_location(images, path), reason) for path in orphans])


def _resolve_template(images: Images, template: str) -> str:
    """Make a template absolute if its folder is in the working directory and beside no image."""
    folder = posixpath.dirname(template.partition(STEM)[0])
    if object_store_of(images.store) is not None or not os.path.isdir(folder):
        return template
    homes = {posixpath.dirname(path) for path in images.paths}
    starts = (_location(images, posixpath.join(home, folder)) for home in homes)
    is_beside = not os.path.isabs(folder) and any(
        is_folder(Location(start, images.store)) for start in starts
    )
    return template if is_beside else os.path.abspath(template).replace(os.sep, "/")


def _pick_listed(images: Images, wanted: list[str], found: dict[int, str]) -> list[int]:
    """The row of each wanted mask, in another letter case if need be, or else -1."""
    exact = {path: row for row, path in found.items()}
    taken = set(wanted)
    folded = {normal(path).lower(): row for row, path in found.items() if path not in taken}
    picks = [exact.get(path, folded.get(normal(path).lower(), -1)) for path in wanted]
    for row, pick in enumerate(picks):
        if pick < 0:
            images.reject(row, f"it has no mask: there is no {wanted[row]}")
    return picks


def _pattern(template: str) -> re.Pattern[str]:
    """Matches the end of any path that the template can give."""
    tail = re.sub(r"^(\.\./)+", "", normal(template))
    parts = map(re.escape, tail.split(STEM))
    return re.compile(f"(?:^|/){'[^/]+'.join(parts)}$", re.IGNORECASE)


def _mask_path(image: str, template: str) -> str:
    folder, name = posixpath.split(image)
    mask = template.replace(STEM, stem(name))
    return tidy(mask if _is_absolute(mask) else posixpath.join(folder, mask))


def _reject_shared(images: Images, wanted: list[str]) -> None:
    owners: dict[str, int] = {}
    for row, mask in enumerate(wanted):
        owner = owners.setdefault(mask, row)
        if images.paths[owner] != images.paths[row]:
            for one, other in ((row, owner), (owner, row)):
                images.reject(one, f"the mask {mask} fits {images.paths[other]} too; rename one")


def _orphans_outside_src(images: Images, store: Any, wanted: list[str], template: str) -> list[str]:
    """The masks without an image in the folders outside src that the template leads to."""
    looks_like_mask, taken, unwanted = (
        _pattern(posixpath.basename(template)).search,
        set(wanted),
        [],
    )
    for folder in sorted({posixpath.dirname(path) for path in wanted if _is_outside(path)}):
        try:
            names = native.list_files(_location(images, folder), store)[0]
        except FileNotFoundError:
            continue  # Each image that needs this folder is reported.
        paths = (f"{folder}/{name}" for name in names.paths() if "/" not in name)
        unwanted += [path for path in paths if looks_like_mask(path) and path not in taken]
    return unwanted


def _stat(images: Images, store: Any, paths: list[str]) -> "native._Listed":
    if store is None:
        return native.list_paths(images.root or "", None, paths)
    return native.list_paths("", store, (_location(images, path) for path in paths))


def _location(images: Images, path: str) -> str:
    """An object store does not resolve ".." itself."""
    joined = path if _is_absolute(path) else posixpath.join(images.root or "", path)
    return joined if images.store is None else tidy(joined)


def _is_absolute(path: str) -> bool:
    return os.path.isabs(path) or "://" in path


def _is_outside(path: str) -> bool:
    return path.startswith("../") or _is_absolute(path)


def set_masks(
    images: Images, masks: native.Table, faults: list[tuple[int, str]], picks: list[int]
) -> None:
    reasons = dict(faults)
    for row, pick in enumerate(picks):
        if pick in reasons:
            images.reject(row, f"its mask {masks.location(pick)}: {reasons[pick]}")
    # An image without a mask is rejected, so any row will do in its place.
    images.table.set_masks(masks.take(np.maximum(picks, 0).astype(np.uintp)))
