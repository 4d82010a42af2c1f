"""Shards and tables as `webdataset` and Hugging Face `datasets` make them."""

import io
import json

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.archives import converted, files_of
from support.writing import make_photos


@pytest.fixture(scope="module")
def datasets():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_DATASETS_OFFLINE", "1")
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        import datasets

        yield datasets


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_photos(tmp_path_factory.mktemp("photos"), 12)


@pytest.fixture
def table(datasets, folder):
    """The folder's images, under class names that are not in sorted order."""
    files = files_of(folder)
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["dog", "cat"])}
    columns = {
        "image": [{"bytes": content, "path": name} for name, content in files.items()],
        "label": [name.partition("/")[0] for name in files],
    }
    return datasets.Dataset.from_dict(columns, datasets.Features(features))


def assert_same_samples(dst, pairs):
    """`pairs` has the Pillow image and the label of each record, in order."""
    for sample, (image, label) in zip(fastrec.Dataset(dst), pairs, strict=True):
        assert np.array_equal(sample["image"], np.asarray(image.convert("RGB")))
        assert sample["label"] == label


def rows_of(table):
    return [(row["image"], row["label"]) for row in table]


@pytest.mark.parametrize("extension", ["tar", "tar.gz"])
def test_webdataset_shards(folder, tmp_path, extension):
    import webdataset

    files = list(files_of(folder).items())
    for shard in range(2):
        with webdataset.TarWriter(str(tmp_path / f"pets-{shard:06}.{extension}")) as writer:
            for number, (name, content) in list(enumerate(files))[6 * shard : 6 * shard + 6]:
                sample = {"__key__": f"{number:04}", name[-3:]: content, "cls": number % 3}
                writer.write(sample | {"txt": f"é {number}", "json": {"n": number}})
    fastrec.write_dir(tmp_path / f"pets-*.{extension}", tmp_path / "out", shuffle=False)
    pairs = [(Image.open(io.BytesIO(file)), n % 3) for n, (_, file) in enumerate(files)]
    assert_same_samples(tmp_path / "out", pairs)
    last = fastrec.Dataset(tmp_path / "out")[11]
    assert (last["txt"][0].decode(), json.loads(last["json"][0])) == ("é 11", {"n": 11})


def test_a_dataset_and_its_parquet_file_give_the_folders_records(table, folder, tmp_path):
    expected = converted(folder, tmp_path / "expected", classes=["dog", "cat"])
    table.to_parquet(tmp_path / "pets.parquet", batch_size=5)
    assert converted(table, tmp_path / "table") == expected
    assert converted(tmp_path / "pets.parquet", tmp_path / "file") == expected


def test_a_shuffled_selection_keeps_its_rows_and_order(table, tmp_path):
    chosen = table.shuffle(seed=1).select([7, 0, 3, 3, 9])
    fastrec.write_dir(chosen.with_format("numpy"), tmp_path / "out", shuffle=False)
    assert_same_samples(tmp_path / "out", rows_of(chosen))


def test_an_image_folder_that_datasets_loaded(datasets, folder, tmp_path):
    loaded = datasets.load_dataset("imagefolder", data_dir=folder, cache_dir=tmp_path / "cache")
    reports = fastrec.write_splits(loaded, tmp_path / "out", shuffle=False)
    assert reports["train"].classes == loaded["train"].features["label"].names
    assert_same_samples(tmp_path / "out/train", rows_of(loaded["train"]))


def test_parquet_files_name_their_splits(table, tmp_path):
    parts = {
        "train-00000-of-00002": table.select(range(4)),
        "train-00001-of-00002": table.select(range(4, 8)),
        "unseen-00000-of-00001-5e1f": table.select(range(8, 12)),
    }
    (tmp_path / "hub/data").mkdir(parents=True)
    (tmp_path / "hub/README.md").write_text("Pets")
    for name, part in parts.items():
        part.to_parquet(tmp_path / f"hub/data/{name}.parquet")
    reports = fastrec.write_splits(tmp_path / "hub", tmp_path / "out", shuffle=False)
    assert {name: report.classes for name, report in reports.items()} == {
        "train": ["dog", "cat"],
        "unseen": ["dog", "cat"],
    }
    assert_same_samples(tmp_path / "out/train", rows_of(table)[:8])
    assert_same_samples(tmp_path / "out/unseen", rows_of(table)[8:])
