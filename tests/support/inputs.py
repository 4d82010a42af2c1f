"""Small folders of images, and what TensorFlow reads from their conversion."""

import io
import os
from pathlib import Path

import numpy as np
from PIL import Image

from fastrec._inputs.gathering import Gathering
from fastrec._write.options import WriteOptions

WIDTH, HEIGHT = 16, 12


def picture(file_format="JPEG", value=128, mode="RGB"):
    buffer = io.BytesIO()
    pixels = np.full((HEIGHT, WIDTH), value, np.uint8)
    Image.fromarray(pixels).convert(mode).save(buffer, file_format)
    return buffer.getvalue()


def mask(value):
    return picture("PNG", value, "L")


def make_folder(root, files):
    """`files` maps names to content, or lists the names of JPEGs. "name/" is a folder."""
    for name, content in (files if isinstance(files, dict) else dict.fromkeys(files)).items():
        path = Path(root, name)
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            content = picture() if content is None else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(root)


def gather(src, **options):
    """What `write_dir` would convert with these options. No image is decoded."""
    options = WriteOptions(**options)
    return Gathering(src, options, layout=options.layout).finish()


def read_features(tf, shards):
    """Each record's features as lists, parsed by TensorFlow."""
    records = []
    for record in tf.data.TFRecordDataset(list(map(str, shards))).as_numpy_iterator():
        features = tf.train.Example.FromString(record).features.feature.items()
        records.append({k: list(getattr(f, f.WhichOneof("kind")).value) for k, f in features})
    return records


class Converted:
    """A conversion's report, with its records by path."""

    def __init__(self, report, records):
        self.report, self.records = report, records
        key = "path" if "path" in records[0] else "image/filename"
        self.paths = [os.fsdecode(record[key][0]) for record in records]
        self.skipped = {os.path.basename(path): reason for path, reason in report.skipped}

    def column(self, key):
        return [record[key] for record in self.records]

    @property
    def labels(self):
        return [label for (label,) in self.column("label")]

    @property
    def names(self):
        """The class name of each path."""
        names = [name.decode() for (name,) in self.column("class_name")]
        assert names == [self.report.classes[label] for label in self.labels]
        return dict(zip(self.paths, names, strict=True))

    @property
    def masks(self):
        """The one value in the mask of each path."""
        masks = [np.unique(Image.open(io.BytesIO(png))).item() for (png,) in self.column("mask")]
        return dict(zip(self.paths, masks, strict=True))
