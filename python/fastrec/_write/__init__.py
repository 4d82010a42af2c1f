"""The main job: images to TFRecords."""

import json
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from typing import TYPE_CHECKING

from .._arguments import StrPath, integer, seed_value
from .._inputs import Classes, Extra, Labels, Source, gather
from .._native import write as native
from .._progress import is_watched, progress_bar
from .._storage import StorageOptions, locate
from .._text import count_of
from . import options as check
from .delegation import Setting, as_executor, delegate
from .options import Color, Compression, Encoding, Filter, Fit, IfExists, Layout, OnError
from .report import Lines, WriteReport, digest

if TYPE_CHECKING:
    from .._native.write import Outcome

__all__ = ["WriteReport", "write_dir"]


def write_dir(
    src: Source,
    dst: StrPath,
    *,
    size: int | Sequence[int] | None = None,
    fit: Fit = "stretch",
    filter: Filter = "bilinear",
    antialias: bool = True,
    exact: bool = False,
    encoding: Encoding | None = None,
    quality: int = 90,
    color: Color = "rgb",
    background: int | Sequence[int] = (255, 255, 255),
    orient: bool = True,
    labels: Labels = "auto",
    extra: Extra = None,
    classes: Classes = None,
    masks: StrPath | None = None,
    mask_values: check.MaskValues | None = None,
    mask_fill: int = 255,
    boxes: StrPath | None = None,
    layout: Layout = "default",
    shuffle: bool = True,
    seed: int = 0,
    shards: int | None = None,
    shard_size: int | str = "256MB",
    compression: Compression | None = None,
    on_error: OnError = "raise",
    if_exists: IfExists = "error",
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
    storage_options: StorageOptions = None,
) -> WriteReport:
    """Convert images to shuffled, indexed TFRecords, on every core.

    `dst` appears whole or not at all. After an interruption, the same call keeps the finished
    shards and writes the rest. The same inputs and options always give the same bytes.

    Args:
        src: A folder, searched recursively, or a sequence of image paths.
        dst: One file if it ends in `.tfrecord` or `.tfrecords` (`.gz` may follow), else a folder.
        size: `(height, width)`, or one number for both. None keeps each image's size.
        fit: "stretch", "crop" (centre) or "pad" give exactly `size`; "shorter" and "longer" keep
            the aspect and set that side.
        filter: How to resample.
        antialias: True matches Pillow; False matches `cv2.resize` and `tf.image.resize`.
        exact: Decode every pixel before resizing, rather than a JPEG at a reduced scale.
        encoding: "keep" stores the file's own bytes. None is "keep" without a `size`, "raw" where
            all images get one size in the default layout, and otherwise "jpeg".
        quality: Of the JPEGs that fastrec encodes, from 1 to 100.
        color: The channels to store.
        background: Red, green and blue behind transparency and padding.
        orient: Apply EXIF orientation, to masks and boxes too.
        labels: "auto" (the first folder under `src` is the class), "index", a sequence parallel to
            `src`, a mapping or function from the path, a CSV file or a `LabelFile`.
        extra: More features by name, each a sequence parallel to `src` or a function of the path.
        classes: Class names in id order, or the path of a dataset to take them from.
        masks: A folder of masks with the images' stems, or a template such as "{stem}_gt.png".
        mask_values: Class ids by stored value or colour, such as `{255: 1}`.
        mask_fill: The class id of a mask's padding.
        boxes: A folder of PASCAL VOC XML, or a COCO JSON file.
        layout: Whose feature names to use.
        shuffle: False keeps the order of the paths, or of the sequence.
        seed: Chooses the shuffled order.
        shards: The exact number of shards. None estimates it from `shard_size`.
        shard_size: A target such as "256MB", or a number of bytes.
        compression: Of whole files. A `dst` that ends in `.gz` implies "gzip".
        on_error: "skip" leaves bad images out, lists them in the report and warns once.
        if_exists: "overwrite" replaces what fastrec wrote there; "append" adds the new images.
        threads: By default the cores that this process may use; with `executor`, one per task.
        progress: Show a bar. By default only on a terminal or in a notebook.
        executor: Writes the shards, one per task: a process pool, or a Dask client.
        storage_options: Settings of the object store, where paths are URLs such as `s3://...`.

    Raises:
        ImageError: An image, mask or annotation cannot be used.
        FileExistsError: `dst` is there already, or holds files that fastrec did not write.
        OSError: `src` is missing, the disk is full, or another writer has `dst`.

    Example:
        report = fastrec.write_dir("photos/", "records/", size=227)
    """
    start = time.perf_counter()
    target = locate(dst, storage_options)
    recipe = {
        "size": check.image_size(size),
        "fit": check.choice("fit", fit, Fit),
        "filter": check.choice("filter", filter, Filter),
        "antialias": check.flag("antialias", antialias),
        "exact": check.flag("exact", exact),
        "encoding": check.choice("encoding", encoding, Encoding, optional=True),
        "quality": integer("quality", quality, 1, 100),
        "color": check.choice("color", color, Color),
        "background": check.rgb("background", background),
        "orient": check.flag("orient", orient),
        "mask_values": check.mask_mapping(mask_values, masks),
        "mask_fill": integer("mask_fill", mask_fill, 0, check.LARGEST_MASK_ID),
        "layout": check.choice("layout", layout, Layout),
    }
    options = check.container(target.path, compression, shards, shard_size, layout) | {
        "recipe": recipe,
        "shuffle": check.flag("shuffle", shuffle),
        "seed": seed_value(seed),
        "skip_errors": check.choice("on_error", on_error, OnError) == "skip",
        "labels_count": isinstance(labels, str) and labels == "index",
        "classes_given": classes is not None,
    }
    check.choice("if_exists", if_exists, IfExists)
    threads = None if threads is None else integer("threads", threads, 1, check.MOST_THREADS)
    shown = is_watched() if progress is None else check.flag("progress", progress)
    executor = as_executor(executor)
    check.refuse_inputs_within(target, [src, masks, boxes])

    conversion = native.Conversion(
        target.path, target.store, if_exists, json.dumps(options), threads
    )
    with closing(conversion):
        with progress_bar(shown, "listing", "files") as on_progress:
            inputs = gather(
                src,
                labels=labels,
                classes=classes,
                extra=extra,
                masks=masks,
                boxes=boxes,
                layout=layout,
                on_error=on_error,
                leave_out=conversion.own_paths(),
                storage_options=storage_options,
                on_progress=on_progress,
            )
        check.refuse_inputs_within(target, inputs.sources)
        if conversion.plan(inputs.table, inputs.store):
            warnings.warn(
                f"starting {target.path} afresh: the inputs or options have changed since the "
                "interrupted run, so its finished shards cannot be kept",
                stacklevel=2,
            )
        _write_shards(
            conversion, executor, Setting(inputs.store, target.store, threads or 1), shown
        )
        outcome = conversion.publish()

    skipped = inputs.skipped + outcome["skipped"] + outcome["changed"]
    for warning in _warnings(outcome, skipped):
        warnings.warn(warning, stacklevel=2)
    return _report(outcome, skipped, inputs.ignored, time.perf_counter() - start)


def _write_shards(
    conversion: native.Conversion, executor: Executor | None, setting: Setting, shown: bool
) -> None:
    with progress_bar(shown, "writing", "images", *conversion.progress()) as on_progress:
        if executor is not None and (shards := conversion.delegable()) is not None:
            delegate(conversion, shards, executor, setting, on_progress)
        else:
            conversion.write(on_progress)


def _warnings(outcome: "Outcome", skipped: Lines) -> Iterator[str]:
    if skipped:
        yield digest(f"skipped {count_of(len(skipped), 'file')}", skipped, "skipped")
    if notes := outcome["notes"]:
        yield digest(f"{count_of(len(notes), 'doubt')} about masks or boxes", notes, "notes")
    if 0 < outcome["binary_masks"] == outcome["added"]:
        yield (
            "every mask holds only 0 and 255, and padding is 255 too, so it looks like foreground; "
            "pass mask_values={0: 0, 255: 1}, or another mask_fill"
        )


def _report(outcome: "Outcome", skipped: Lines, ignored: list[str], seconds: float) -> WriteReport:
    return WriteReport(
        count=outcome["count"],
        added=outcome["added"],
        resumed=outcome["resumed"],
        classes=outcome["classes"],
        shards=outcome["shards"],
        size=outcome["size"],
        skipped=skipped,
        ignored=ignored,
        notes=outcome["notes"],
        clipped_boxes=outcome["clipped_boxes"],
        reencoded=outcome["reencoded"],
        seconds=seconds,
    )
