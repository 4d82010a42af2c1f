"""Folders packed as archives and tables, and a way to compare what they convert to."""

import io
import tarfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

import fastrec


def files_of(folder):
    """The content of each file by its relative name, sorted."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return dict(sorted((path.relative_to(folder).as_posix(), path.read_bytes()) for path in paths))


def pairs(members):
    return members.items() if isinstance(members, dict) else members


def make_zip(path, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in pairs(members):
            archive.writestr(name, content)
    return path


def make_windows_zip(path, members, code_page, system=0, extra=lambda stored, name: b""):
    """The names are in `code_page`, and have no flag for UTF-8."""

    class Header(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(code_page, "replace"), self.flag_bits & ~0x800

    with zipfile.ZipFile(path, "w") as archive:
        for name, content in pairs(members):
            header = Header(name)
            header.create_system = system
            header.extra = extra(name.encode(code_page, "replace"), name)
            archive.writestr(header, content)
    return path


def noise(seed, side=4):
    """A PNG of about 3 * side**2 bytes, whose checksums show any damage."""
    pixels = np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def edit(path, change):
    Path(path).write_bytes(change(Path(path).read_bytes()))
    return path


def zeroed(content, start, length):
    return (content[:start] + bytes(length) + content[start + length :])[: len(content)]


def salvaged(src, **options):
    """The records that skipping keeps, by path, and the report. None if nothing is left."""
    try:
        with warnings.catch_warnings(action="ignore"):
            options |= {"on_error": "skip", "if_exists": "overwrite", "threads": 1}
            report = fastrec.write_dir(src, "out", **options)
    except fastrec.Error as error:
        assert src in str(error)
        return {}, None
    records = map(fastrec.decode_example, fastrec.Records("out"))
    return {record["path"][0].decode(): record for record in records}, report


def make_tar(path, members, mode="w", **options):
    with tarfile.open(path, mode, **options) as archive:
        for name, content in pairs(members):
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return path


def make_table(members, **columns):
    import pyarrow as pa

    images = [{"bytes": content, "path": name} for name, content in pairs(members)]
    return pa.table({"image": images, **columns})


def converted(src, dst, **options):
    """The class names, and the bytes of each shard."""
    report = fastrec.write_dir(src, dst, **{"size": 16, "shards": 3, **options})
    return report.classes, [Path(shard).read_bytes() for shard in report.shards]


def pack(folder, path):
    """A folder of classes as the zip, tar.gz or Parquet file that `path` names."""
    files = files_of(folder)
    if path.suffix == ".parquet":
        import pyarrow.parquet as pq

        labels = [name.partition("/")[0] for name in files]
        pq.write_table(make_table(files, label=labels), path, row_group_size=5)
        return path
    return make_zip(path, files) if path.suffix == ".zip" else make_tar(path, files, "w:gz")
