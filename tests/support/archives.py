"""Folders packed as archives and tables, and a way to compare what they convert to."""

import io
import tarfile
import zipfile
from pathlib import Path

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
