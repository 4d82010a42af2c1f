"""`Dataset.to_tensorflow(native=True)`."""

import io
import os

import numpy as np
import pytest
from PIL import Image

import fastrec
from fastrec import Dataset, features
from fastrec.features import Fixed, Ragged, Raw, Sequence
from fastrec.transforms import Resize
from support.loading import NUMBERED, dataset_of, encoded, flat, ids, photo, photo_folder


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    """`write_dir`'s arguments for four photographs with masks, boxes and an extra feature."""
    folder = tmp_path_factory.mktemp("native")
    paths = photo_folder(folder / "photos", 4, "jpg")
    for number, path in enumerate(paths):
        width, height = Image.open(path).size
        stem = path.relative_to(folder / "photos").with_suffix("")
        for kind in ("masks", "boxes"):
            (folder / kind / stem).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo(number, height, width)[..., 0] // 40).save(
            folder / f"masks/{stem}.png"
        )
        corners = f"<xmin>3</xmin><ymin>{5 + number}</ymin><xmax>41</xmax><ymax>60</ymax>"
        objects = f"<object><name>c{number}</name><bndbox>{corners}</bndbox></object>" * number
        xml = f"<annotation><filename>{path.name}</filename>{objects}</annotation>"
        (folder / f"boxes/{stem}.xml").write_text(xml)
    sources = {"src": folder / "photos", "masks": folder / "masks", "boxes": folder / "boxes"}
    return sources | {"extra": {"weight": lambda path: len(path) / 4}}


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """The ids 0 to 89, in three files that differ in compression."""
    folder = tmp_path_factory.mktemp("shards")
    for number, compression in enumerate((None, "gzip", "zlib")):
        with fastrec.Writer(folder / f"{number}.tfrecord", compression=compression) as writer:
            writer.write_columns({"id": 30 * number + np.arange(30), "label": np.zeros(30, int)})
    return Dataset(sorted(folder.glob("*.tfrecord")), NUMBERED)


def plain(value):
    """Nested lists, with text as bytes."""
    if hasattr(value, "to_list"):
        return value.to_list()
    value = value.numpy() if hasattr(value, "numpy") else value
    if isinstance(value, list):
        return list(map(plain, value))
    return value.encode() if isinstance(value, str) else np.asarray(value, object).tolist()


def assert_same(tensors, samples):
    for theirs, ours in zip(tensors, samples, strict=True):
        assert theirs.keys() == ours.keys()
        for name, value in ours.items():
            assert plain(theirs[name]) == plain(value), name
            if hasattr(value, "dtype"):
                assert theirs[name].dtype.name == value.dtype.name, name


@pytest.mark.parametrize(
    "options",
    [
        {"size": (20, 30), "compression": "gzip"},
        {"encoding": "raw", "color": "gray", "compression": "zlib"},
        {"size": 24, "encoding": "jpeg", "color": "bgr"},
        {"size": 24, "encoding": "jpeg", "color": "gray"},
        {"size": 24, "encoding": "png", "color": "gray"},
        {"encoding": "keep"},
        {"layout": "imagenet", "compression": "gzip"},
        {"layout": "detection"},
        {"layout": "deeplab", "size": 24, "encoding": "png"},
        {"layout": "tfds"},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_each_layout_and_encoding_gives_the_datasets_values(tf, annotated, tmp_path, options):
    fastrec.write_dir(dst=tmp_path / "out", shards=2, **annotated, **options)
    ds = Dataset(tmp_path / "out")
    assert {"image", "mask", "boxes", "box_labels", "label", "weight"} <= ds[3].keys()
    assert_same(ds.to_tensorflow(native=True), ds)
    batches = ds.to_tensorflow(3, native=True)
    assert_same(batches, [ds[:3], ds[3:]])
    assert batches.cardinality() == 2
    if "size" in options:
        assert batches.element_spec["image"].shape == (None, *ds[0]["image"].shape)


def test_declared_features_give_the_datasets_values(tf, tmp_path):
    def record(n):
        stored = {
            "small": [n, 100],
            "floats": [0.1] * n,
            "word": "é" * n,
            "raw": np.arange(6, dtype="<i2") * n,
            "file": encoded(photo(n, 9, 8), ("PNG", "JPEG", "BMP")[n]),
            "ids": encoded(np.full((9, 8), 300 * n, np.uint16 if n else np.uint8)),
        }
        lists = {"xy": [[n, 1]] * n, "raws": [b"ab"] * n}
        return fastrec.encode_sequence_example(stored | {"raw": stored["raw"].tobytes()}, lists)

    declared = {
        "small": Fixed("int8", (2, 1)),
        "absent": Fixed("bool", 2, default=True),
        "unsaid": Fixed("str", default="?"),
        "floats": Ragged("float64"),
        "word": Fixed("str"),
        "raw": Raw("int16", (3, 2)),
        "flat": Raw("uint8", key="raw"),
        "bgr": features.Image("file", color="bgr"),
        "gray": features.Image("file", color="gray"),
        "xy": Sequence(Fixed("int32", 2)),
        "uneven": Sequence(Ragged("uint8"), key="xy"),
        "raws": Sequence(Raw("uint8", 2)),
    }
    ds = dataset_of(tmp_path / "a.tfrecord", map(record, range(3)), declared)
    assert_same(ds.to_tensorflow(native=True), ds)
    assert_same(ds.to_tensorflow(3, native=True), [ds[:]])
    undeclared = Dataset(ds.files).subset([1, 2])
    assert_same(undeclared.to_tensorflow(2, native=True), [undeclared[:]])
    masks = Dataset(ds.files, {"ids": features.Mask()}).to_tensorflow(native=True)
    assert [plain(sample["ids"])[0][0] for sample in masks] == [0, 300, 600]


def test_a_value_that_tensorflow_would_change_is_an_error(tf, tmp_path):
    palette = io.BytesIO()
    Image.fromarray(photo(0)).quantize(200).save(palette, "PNG")
    path = dataset_of(tmp_path / "a.tfrecord", [{"n": [300, 1], "ids": palette.getvalue()}]).files
    for feature, problem in (
        (Ragged("uint8", key="n"), "uint8 cannot hold"),
        (Fixed("int64", key="n"), "does not have 1 value"),
        (features.Mask("ids"), "only as a grey PNG"),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError, match=problem):
            list(Dataset(path, {"x": feature}).to_tensorflow(native=True))


def test_real_files_give_the_datasets_values(tf, data):
    ds = Dataset(data / "records" / "tfx_sequence.tfrecord.gz").subset(slice(20))
    for ours, theirs in zip(ds, ds.to_tensorflow(native=True), strict=True):
        assert all(plain(theirs[name]) == plain(value) for name, value in ours.items())


def test_a_view_gives_its_own_records_and_their_index(tf, shards):
    view = shards.subset([1, 8, 29, 60, 61, 89])
    assert ids(view.to_tensorflow(4, native=True).as_numpy_iterator()) == [[1, 8, 29, 60], [61, 89]]
    numbered = view.with_index().subset(slice(2, None)).to_tuple("index", "id")
    tensors = numbered.to_tensorflow(shuffle=True, native=True)
    assert sorted(tensors.as_numpy_iterator()) == list(numbered)
    full = view.with_index().to_tensorflow(4, native=True, drop_last=True)
    assert (full.cardinality(), full.element_spec["index"].shape) == (1, [4])
    assert plain(next(iter(full))["index"]) == [0, 1, 2, 3]


def test_joined_datasets_are_found_from_another_folder(tf, shards, tmp_path, monkeypatch):
    monkeypatch.chdir(os.path.dirname(shards.files[0]))
    joined = fastrec.concat([Dataset(f"{number}.tfrecord", NUMBERED) for number in (2, 0)])
    assert flat(ids(fastrec.Loader(joined.map(dict, parallel=True), 60)))[29:31] == [89, 0]
    monkeypatch.chdir(tmp_path)
    assert_same(joined.to_tensorflow(60, native=True), [joined[:]])


def test_each_seed_epoch_and_pass_has_its_own_order(tf, shards):
    def orders(**options):
        tensors = shards.to_tensorflow(90, shuffle=True, native=True, **options)
        return [tuple(flat(ids(tensors.as_numpy_iterator()))) for _ in range(2)]

    first = orders()
    every = first + orders(seed=1) + orders(epoch=2)
    assert len(set(every)) == 6 and all(sorted(order) == list(range(90)) for order in every)
    assert orders(num_workers=0) == first


def test_an_iterator_is_restored_from_a_checkpoint(tf, annotated, tmp_path):
    fastrec.write_dir(dst=tmp_path / "out", shards=2, compression="gzip", **annotated)
    view = Dataset(tmp_path / "out").subset([0, 2, 3])
    first, second = (iter(view.to_tensorflow(1, True, native=True).repeat(3)) for _ in range(2))
    next(first)
    saved = tf.train.Checkpoint(batches=first).save(str(tmp_path / "checkpoint"))
    tf.train.Checkpoint(batches=second).restore(saved).assert_consumed()
    rest = [[plain(batch["path"]) for batch in batches] for batches in (first, second)]
    assert rest[0] == rest[1] and len(rest[0]) == 8


@pytest.mark.parametrize("mode", ["parallel_epochs", "distributed_epoch"])
def test_it_runs_through_a_tf_data_service(tf, shards, mode):
    service = tf.data.experimental.service
    dispatcher = service.DispatchServer()
    worker = service.WorkerServer(service.WorkerConfig(dispatcher.target.split("://")[1]))
    view = shards.subset(slice(0, None, 7))
    tensors = view.to_tensorflow(4, True, native=True)
    served = tensors.apply(service.distribute(mode, dispatcher.target))
    assert sorted(flat(ids(served.as_numpy_iterator()))) == list(range(0, 90, 7))
    del served, worker, dispatcher


def test_what_it_cannot_do_is_refused(tf, shards):
    for view in (shards.subset([1, 0]), shards.subset([1, 1])):
        with pytest.raises(ValueError, match="call save"):
            view.to_tensorflow(native=True)
    with pytest.raises(ValueError, match="function given to map"):
        shards.map(dict).to_tensorflow(native=True)
    for options in (
        {"transform": [Resize(8)]},
        {"sampler": np.arange(3)},
        {"collate_fn": list},
        {"rank": "auto"},
        {"on_error": "skip"},
    ):
        with pytest.raises(ValueError, match=f"cannot take {next(iter(options))}"):
            shards.to_tensorflow(2, native=True, **options)


def test_what_only_one_record_has_is_found(tf, tmp_path):
    rare = {301: {"note": 7}, 502: {"late": [0.5]}}
    records = [{"late": [], **rare.get(n, {})} for n in range(1000)]
    ds = dataset_of(tmp_path / "a.tfrecord", records)
    (batch,) = ds.to_tensorflow(1000, native=True)
    assert (plain(batch["note"][301]), plain(batch["late"][502])) == ([7], [0.5])
    assert "note" not in ds.subset(slice(300)).to_tensorflow(native=True).element_spec
    file = encoded(photo(0, 2, 2))
    records = [{"image/encoded": file, "image/channels": 3 if n == 1 else 1} for n in range(99)]
    with pytest.raises(ValueError, match="some images are grey"):
        dataset_of(tmp_path / "b.tfrecord", records).to_tuple("image").to_tensorflow(native=True)
