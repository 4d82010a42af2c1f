"""The main job: images to TFRecords."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing

from .._arguments import Compression, IfExists, OnError, StrPath
from .._inputs import Classes, Extra, Labels
from .._inputs.gathering import Source
from .._inputs.options import BoxFormat, Color, DrawnOn, Dtype, FurtherImages, Masks, MaskValues
from .._report import WriteReport
from .._storage import StorageOptions
from .options import Encoding, Filter, Fit, Layout, WriteOptions
from .steps import Writing

__all__ = ["write_dir"]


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
    dtype: Dtype | None = None,
    images: FurtherImages = None,
    background: int | Sequence[int] = (255, 255, 255),
    orient: bool = True,
    value_range: tuple[float, float] | None = None,
    labels: Labels = "auto",
    extra: Extra = None,
    classes: Classes = None,
    masks: Masks = None,
    mask_values: MaskValues | None = None,
    mask_fill: int | None = None,
    boxes: StrPath | None = None,
    box_format: BoxFormat | None = None,
    drawn_on: DrawnOn | None = None,
    text_encoding: str | None = None,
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
        src: A folder, searched recursively; a glob; a zip or tar, or a folder in one; Parquet
            files, an Arrow table or a Hugging Face dataset; a `Dataset` or a PyTorch dataset; an
            array; or a sequence of paths, archives, arrays, Pillow images or files' bytes.
        dst: One file if it ends in `.tfrecord` or `.tfrecords` (`.gz` may follow), else a folder.
        size: `(height, width)`, or one number for both. None keeps each image's size.
        fit: "stretch", "crop" (centre) or "pad" give exactly `size`; "shorter" and "longer" keep
            the aspect and set that side.
        filter: How to resample.
        antialias: True matches Pillow; False matches `cv2.resize` and `tf.image.resize`.
        exact: Decode every pixel before resizing, rather than a JPEG at a reduced scale.
        encoding: "keep" stores the file's own bytes. None is "keep" without a `size`, "raw" where
            all images get one size in the default layout, and otherwise "jpeg". Deep pixels are
            a PNG where that holds them and "raw" is not chosen, and otherwise raw.
        quality: Of the JPEGs that fastrec encodes, from 1 to 100.
        color: The channels to store. "keep" stores every band and page as it is, up to 64.
        dtype: Of the pixels. None is the type of the first 64 images, or uint8 if any has 8 bits.
        images: Further pictures of each record by name, paired as `masks` are. Each keeps its own
            type and bands, and its scale to the image.
        background: Red, green and blue behind transparency and padding.
        orient: Apply EXIF orientation, to masks and boxes too.
        value_range: `(low, high)`: the stored samples that become 0 and 255, such as `(0, 4095)`
            for 12 bits in 16-bit files. It makes the pixels uint8.
        labels: "auto" reads the class folders, or the labels, masks, boxes and captions of the
            source's format. Else "index", a sequence parallel to `src`, a mapping or function from
            the path, a CSV or JSON Lines file, a `DataFrame`, a `LabelFile`, or a table's column.
        extra: More features by name, each a sequence parallel to `src` or a function of the path.
        classes: Class names in id order, or the path of a dataset to take them from.
        masks: A folder of masks with the images' stems, a template such as "{stem}_gt.png", or
            a function from an image's stored path to its mask's path.
        mask_values: Class ids by stored value or colour, such as `{255: 1}`.
        mask_fill: The class id of a mask's padding. None is 255, or 0 if all masks hold only
            0 and 255.
        boxes: A folder of PASCAL VOC XML or of YOLO text files, a COCO JSON file, a data.yaml, or a
            table such as metadata.jsonl.
        box_format: "xywh" or "xyxy": what the four numbers of a box in a table are.
        drawn_on: "stored" or "upright": the pixels that masks and boxes were drawn on, where EXIF
            turns a photograph. None goes by their sizes, and raises where those cannot tell.
        text_encoding: Of label and annotation files, and of the names in a zip. None is UTF-8.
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
        ```python
        report = fastrec.write_dir("photos/", "records/", size=227)
        ```
    """
    with closing(Writing(src, dst, WriteOptions.among(locals()))) as writing:
        inputs = writing.gather()
        writing.convert(inputs, writing.mask_fill([inputs]), writing.pixel_types([inputs]))
        return writing.publish(inputs)
