"""Converting a dataset's training, validation and test splits in one call."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import fields
from typing import Any

from .._arguments import StrPath
from .._inputs.gathering import Gathered, Source
from .._inputs.sharing import SharedBySplits
from .._inputs.sources.places import archives_kept_open
from .._native import write as native
from .._progress import progress_bar
from .._report import WriteReport
from .._storage import locate
from .._text import quoted
from .._write.options import WriteOptions
from .._write.steps import Writing
from .arguments import MAY_DIFFER, check_names, options_by_split
from .class_list import share_classes
from .dividing import check_fractions, divide
from .duplicates import refuse_leaks, warn_of_duplicates
from .finding import find_splits
from .leftovers import with_leftovers
from .tfds import describe_splits, refuse_foreign_description


def write_splits(
    src: Source | Mapping[str, Source],
    dst: StrPath,
    *,
    fractions: Mapping[str, float] | None = None,
    **options: Any,
) -> dict[str, WriteReport]:
    """Convert each split to a dataset in its own subfolder of `dst`, with one list of classes.

    All splits are published in one commit. `fractions` keeps copies of a file together; an image
    whose bytes are in two splits of `src` gets a warning.

    Args:
        src: A folder or an archive with folders such as `train`, `val` and `test`, or with the
            splits of COCO, VOC or YOLO; a folder of `train-*.parquet` and the like; or a source
            for each split's name. With `fractions`, any one source of `write_dir`.
        dst: The folder that holds the splits.
        fractions: Divides `src` at random, and each class alike: `{"train": 0.8, "val": 0.2}`.
        options: The other arguments of `write_dir`. `labels`, `extra`, `masks`, `boxes`,
            `images` and `shards` may also be a dict with a value for each split's name.

    Returns:
        The report of each split, by its name.

    Example:
        ```python
        reports = fastrec.write_splits("flowers.zip", "records/", size=224)
        train = fastrec.Dataset("records/train")
        ```
    """
    defaults = {it.name: it.default for it in fields(WriteOptions)}
    if unknown := [name for name in options if name not in defaults]:
        raise TypeError(f"write_splits() got an unexpected keyword argument {quoted(unknown[0])}")
    differing = {name: options.pop(name, defaults[name]) for name in MAY_DIFFER}
    return _write_splits(src, dst, fractions, WriteOptions(**options), differing)


def _write_splits(
    src: Any,
    dst: StrPath,
    fractions: Mapping[str, float] | None,
    options: WriteOptions,
    differing: dict[str, Any],
) -> dict[str, WriteReport]:
    target = locate(dst, options.storage_options)
    if not target.path or native.names_one_file(target.path):
        raise ValueError(f"dst must be a folder to hold the splits, not {quoted(target.path)}")
    threads = options.threads
    with archives_kept_open(dst, threads, options.text_encoding), ExitStack() as stack:
        if fractions is None:
            masks, boxes = differing["masks"], differing["boxes"]
            found = find_splits(src, target, options, masks, boxes)
            sources, differing["boxes"] = found.sources, found.boxes
        else:
            sources = dict.fromkeys(check_fractions(fractions, src), src)
        check_names(sources, options.layout)
        own, common = options_by_split(list(sources), options, differing, fractions is not None)
        commit = native.JointCommit(*target, list(sources))
        if options.layout == "tfds":
            refuse_foreign_description(target)
        places = {name: target.inside(name) for name in sources}
        writings = {
            name: stack.enter_context(
                closing(
                    Writing(source, places[name].path, own[name], name, name in commit.interrupted)
                )
            )
            for name, source in sources.items()
        }
        own_paths = [path for writing in writings.values() for path in writing.own_paths()]
        is_append = options.if_exists == "append"
        earlier = {
            name: native.Written.open(*place) if is_append else None
            for name, place in places.items()
        }
        inputs: dict[str, Gathered] = {}
        first = next(iter(writings.values()))
        if fractions is None:
            shared = SharedBySplits(len(writings), common, sources.values())
            listed = {name: it.list_images(shared, own_paths) for name, it in writings.items()}
            inputs = with_leftovers({it: listed.pop(it).finish() for it in writings}, found, src)
        else:
            whole = first.list_images(SharedBySplits(1), own_paths).finish()
            with progress_bar(first.shows_progress, "comparing", "images") as on_progress:
                inputs = divide(whole, fractions, options.seed, earlier, threads, on_progress)
        others = {
            name: target.inside(name)
            for name in native.Written.other_splits(*target, list(sources))
        }
        if fractions is not None or options.if_exists == "overwrite":
            refuse_leaks(inputs, others, threads)
        share_classes(inputs, earlier, options.layout)
        mask_fill = first.mask_fill(inputs.values())
        oldest = next((it for name, it in writings.items() if earlier[name]), first)
        pixel_types = oldest.pixel_types(inputs.values())
        for name, writing in writings.items():
            writing.convert(inputs[name], mask_fill, pixel_types)
        reporters = {name: writing.finish(inputs[name]) for name, writing in writings.items()}
        conversions = {name: writing.conversion for name, writing in writings.items()}
        description = describe_splits(target, conversions) if options.layout == "tfds" else {}
        commit.commit(list(conversions.values()), list(description.items()))
    reports = {name: report() for name, report in reporters.items()}
    warn_of_duplicates(places | others, options.storage_options)
    return reports
