"""Several pictures in a record: pairing them, and keeping them aligned."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastrec
from fastrec import features
from fastrec import transforms as T
from fastrec._cli import main
from support.deep import assert_same, loaded, noise, save, written
from support.loading import dataset_of, encoded
from support.pixels import exif


def enlarged(pixels, scale):
    return pixels.repeat(scale, 0).repeat(scale, 1)


def pairs(scale, count=2, dtype="uint8"):
    """Small pictures in "small", and the same in "large" with each pixel repeated."""
    for number in range(count):
        pixels = noise(dtype, 18, 24, 3, seed=number)
        save(f"small/{number}.png", pixels)
        save(f"large/{number}.png", enlarged(pixels, scale))


def rgbd():
    color, depth = noise("uint8", 12, 16, 3), noise("uint16", 12, 16, 1)
    save("in/a.png", color)
    save("in/a.depth.png", depth)
    return color, depth, {"depth": "{stem}.depth.png"}


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("is_large_first", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_pair_stays_aligned(scale, is_large_first, dtype):
    pairs(scale, 1, dtype)
    first, second = ("large", "small") if is_large_first else ("small", "large")
    unit = scale if is_large_first else 1
    quarter_turns = [T.RandomRotation((angle, angle), expand=True) for angle in (0, 90, 180, 270)]
    steps = [
        T.RandomHorizontalFlip(),
        T.RandomCrop((14 * unit, 16 * unit), padding=2 * unit, padding_mode="symmetric"),
        T.RandomVerticalFlip(),
        T.RandomChoice(quarter_turns),
        T.Pad(unit, fill=9),
        T.CenterCrop(15 * unit),
    ]
    records = written(first, images={"other": second})
    record = {name: Path(f"{name}/0.png").read_bytes() for name in (first, second)}
    kept = {
        "image": features.Image(first, color="keep"),
        "other": features.Image(second, color="keep"),
    }
    seen = set()
    for ds in (
        records,
        fastrec.open_dir(first, images={"other": second}),
        dataset_of("foreign.tfrecord", [record], kept),
    ):
        for seed in range(6):
            image, other = loaded(ds.to_tuple("other", "image"), steps, seed)[::-1]
            small, large = (other, image) if is_large_first else (image, other)
            assert small.shape == (15, 15, 3)
            assert_same(large, enlarged(small, scale))
            seen.add(small.tobytes())
    assert len(seen) == 6


@pytest.mark.parametrize(
    "transform",
    [T.RandomResizedCrop(24), [T.Resize(25), T.RandomCrop(24)], T.RandomRotation(30, "bilinear")],
)
def test_resampling_keeps_the_scale_and_the_place(transform):
    for name, side in (("large", 96), ("small", 32)):
        places = (np.mgrid[:side, :side].transpose(1, 2, 0) + 0.5) * 96 / side
        save(f"{name}/a.npy", places.astype(np.float32))
    ds = written("large", color="keep", images={"small": "small"})
    for seed in range(4):
        sample = loaded(ds, transform, seed)
        side = len(sample["small"])
        shrunk = sample["image"].reshape(side, 3, side, 3, 2).mean((1, 3))
        middle = slice(side // 4, -side // 4)
        assert abs(shrunk - sample["small"])[middle, middle].max() < 0.5


@pytest.mark.parametrize("transform", [T.RandomCrop(10), T.Resize((9, 10)), T.Pad(1)])
def test_what_cannot_stay_aligned_is_an_error(transform):
    pairs(3)
    with pytest.raises(ValueError, match=r"would not keep their scale.*multiples of 3x3"):
        loaded(written("large", images={"small": "small"}), transform)


def test_size_is_the_images_and_the_others_keep_their_scale():
    pairs(2)
    batch = written("small", images={"target": "large"}, size=18, fit="crop")[:]
    assert_same(batch["image"][1], noise("uint8", 18, 24, 3, seed=1)[:, 3:21])
    assert_same(batch["target"][1], enlarged(batch["image"][1], 2))
    with pytest.raises(fastrec.ImageError, match=r"small.*would not keep their scale"):
        written("large", images={"input": "small"}, size=9)


@pytest.mark.parametrize("options", [{}, {"size": (12, 16)}, {"encoding": "jpeg"}])
def test_each_picture_has_its_own_type_and_bands(tf, options):
    _, depth, images = rgbd()
    bands, edges = noise("float32", 6, 8, 5), noise("uint8", 12, 16, 1)
    save("in/a.npy", bands)
    save("in/a.edges.png", edges)
    save("in/a.mask.png", edges // 100)
    images |= {"bands": "{stem}.npy", "edges": lambda path: f"in/{Path(path).stem}.edges.png"}
    ds = written("in", images=images, masks="{stem}.mask.png", **options)
    listed = pickle.loads(
        pickle.dumps(fastrec.open_dir("in", images=images, masks="{stem}.mask.png"))
    )
    samples = [ds[0], listed[0], written(ds, "again")[0], written(ds.map(dict), "mapped")[0]]
    samples += [next(ds.to_tensorflow(native=it).as_numpy_iterator()) for it in (True, False)]
    shutil.copy(ds.files[0], "bare.tfrecord")
    for sample in [*samples, fastrec.Dataset("bare.tfrecord")[0]]:
        assert set(sample) == {"image", "label", "path", "mask", "depth", "bands", "edges"}
        for name, expected in (("depth", depth), ("bands", bands), ("edges", edges)):
            assert_same(sample[name], expected)
    ds.export("exported")
    assert_same(np.load("exported/further_images/bands/a.npy"), bands)
    assert_same(np.asarray(Image.open("exported/further_images/depth/a.png")), depth[..., 0])


def test_colours_change_alike_and_leave_deep_pictures_alone():
    color, depth, images = rgbd()
    save("twin/a.png", color)
    ds = written("in", images=images | {"twin": "twin"})
    steps = [T.ColorJitter(0.5, 0.5), T.Pad(1, fill=99), T.Normalize([0.5] * 3, 0.5)]
    sample = loaded(ds, [*steps, T.ChannelsFirst()])
    assert_same(sample["twin"], sample["image"])
    assert abs(sample["image"][:, 1:-1, 1:-1].transpose(1, 2, 0) - (color / 127.5 - 1)).max() > 0.05
    assert_same(sample["depth"][0], np.pad(depth[..., 0], 1).astype(np.float32))
    sheets = ds.show(), fastrec.Loader(ds, 1, transform=steps).show()
    assert [round(sheet.width / 232) for sheet in sheets] == [3, 3]


@pytest.mark.parametrize("is_upright", [False, True])
def test_a_picture_is_turned_with_its_image(is_upright):
    color, depth, images = rgbd()
    Image.fromarray(color).save("in/a.png", exif=exif(6))
    save("in/a.depth.png", np.rot90(depth, -1) if is_upright else depth)
    assert_same(written("in", images=images)[0]["depth"], np.rot90(depth, -1))


def test_real_pairs(data):
    ds = written(data / "rgbd", images={"depth": "{stem}.depth.png"})
    assert_same(
        ds[1]["depth"][..., 0], np.asarray(Image.open(data / "rgbd/frame-000001.depth.png"))
    )
    root = data / "levir_cd"
    sample = written(root / "A", images={"after": root / "B"}, masks=root / "label")[2]
    assert_same(sample["after"], np.asarray(Image.open(root / "B" / sample["path"])))


def test_unpaired_files_and_taken_names_are_errors():
    pairs(2, 3)
    Path("large/1.png").rename("large/9.png")
    with pytest.raises(fastrec.ImageError, match="no image for the picture 'target' 9"):
        written("small", images={"target": "large"})
    with pytest.warns(UserWarning, match="skipped"):
        report = fastrec.write_dir("small", "out", images={"target": "large"}, on_error="skip")
    assert report.count == 2
    assert any("it has no picture 'target'" in reason for _, reason in report.skipped)
    for options in (
        {"images": {"mask": "large"}},
        {"images": {"x": "large"}, "extra": {"x/width": len}},
        {"images": {"x": "large"}, "layout": "tfds"},
    ):
        with pytest.raises(ValueError, match="images"):
            written("small", on_error="skip", **options)


def test_appending_splitting_and_the_command():
    pairs(2, 1)
    assert main(["write", "small", "out", "--images", "target=large"]) == 0
    pairs(2, 4)
    with pytest.raises(ValueError, match="images is"):
        fastrec.write_dir("small", "out", if_exists="append")
    assert (
        fastrec.write_dir("small", "out", images={"target": "large"}, if_exists="append").added == 3
    )
    fastrec.write_splits(
        "small", "split", fractions={"a": 0.5, "b": 0.5}, images={"target": "large"}
    )
    for ds in map(fastrec.Dataset, ("out", "split/a", "split/b")):
        for sample in ds:
            assert_same(sample["target"], enlarged(sample["image"], 2))
    save("large/0.png", noise("uint8", 9, 12, 3))
    with pytest.raises(fastrec.ImageError, match="than when it was added"):
        fastrec.write_dir("small", "out", images={"target": "large"}, if_exists="append")


def test_pictures_of_another_aspect_in_other_peoples_records_are_resized_alone():
    record = {"a": encoded(noise("uint8", 10, 30, 3)), "b": encoded(noise("uint8", 30, 10, 3))}
    ds = dataset_of("d.tfrecord", [record], dict.fromkeys("ab", features.Image()))
    assert [it.shape for it in loaded(ds, T.Resize((8, 8))).values()] == [(8, 8, 3)] * 2
