"""`channels_last` and bfloat16, against PyTorch's own conversions of the float32 batch."""

import numpy as np
import pytest
import torch
from torch.utils import data
from torchvision.transforms import v2

import fastrec
from fastrec import Loader
from fastrec import transforms as T
from fastrec.features import Raw
from support.loading import dataset_of, photo_folder

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CROP = [T.RandomResizedCrop((37, 45)), T.RandomHorizontalFlip()]
TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    photo_folder(folder / "photos")
    fastrec.write_dir(folder / "photos", folder / "out")
    return fastrec.Dataset(folder / "out").to_tuple("image", "label")


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    bands = np.random.default_rng(0).integers(0, 9000, (6, 50, 60, 5), np.uint16)
    records = [{"image": it.tobytes()} for it in bands]
    path = tmp_path_factory.mktemp("deep") / "deep.tfrecord"
    return dataset_of(path, records, {"image": Raw("uint16", (50, 60, 5))}).to_tuple("image")


def images(dataset, recipe, **options):
    return next(iter(Loader(dataset, 6, transform=recipe, output="torch", **options)))[0]


def in_python(image):
    """It reads the image, so fastrec has to call it."""
    return image if np.shape(image) else None


def in_numpy(image):
    return np.array(image) + 0


def assert_same_bits(ours, floats):
    assert (ours.dtype, floats.dtype) == (torch.bfloat16, torch.float32)
    assert torch.equal(ours.view(torch.int16), floats.bfloat16().view(torch.int16))


def assert_channels_last(ours, plain):
    assert ours.stride() == plain.contiguous(memory_format=torch.channels_last).stride()
    torch.testing.assert_close(ours, plain, rtol=0, atol=0)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], []),
        ([T.ColorJitter(0.4, 0.4, 0.4), T.ChannelsFirst()], []),
        ([], [T.RandomErasing(1, value="random")]),
        ([], [T.CutMix()]),
        ([in_python], []),
        ([in_python], [T.CutMix()]),
        ([T.RandomShortestSize([20, 30, 40])], [T.PadToLargest(8)]),
    ],
    ids=["plain", "colour", "erased", "CutMix", "Python", "Python and CutMix", "padded"],
)
def test_bfloat16_is_torchs_rounding_of_float32(pairs, before, after, channels_last):
    def batch(dtype):
        recipe = [*CROP, *before, T.Normalize(MEAN, STD, dtype=dtype), *after]
        return images(pairs, recipe, channels_last=channels_last)

    assert_same_bits(batch("bfloat16"), batch("float32"))


def test_deep_samples_become_bfloat16(deep):
    def batch(dtype):
        return images(deep, [*CROP, T.Normalize(4000, 1234, dtype=dtype), T.RandomErasing(1)])

    assert_same_bits(batch(torch.bfloat16), batch(torch.float32))


@pytest.mark.parametrize("steps", [[], [in_python]], ids=["native", "Python"])
def test_mixup_blends_bfloat16_in_float32(pairs, steps):
    recipe = [*CROP, *steps, T.Normalize(MEAN, STD, dtype="bfloat16")]
    # With labels 0, 1, 0, …, the mixed labels are the two weights.
    rows = np.column_stack([np.flatnonzero(pairs.labels == it)[:3] for it in (0, 1)]).ravel()
    plain = images(pairs.subset(rows), recipe).float()
    loader = Loader(pairs.subset(rows), 6, transform=[*recipe, T.MixUp()], output="torch")
    mixed, labels = next(iter(loader))
    assert labels[0].min() > 0.01
    assert_same_bits(mixed, plain * labels[0, 0] + plain.roll(1, 0) * labels[0, 1])


@pytest.mark.parametrize("way", ["native", "map", "Python step", "collate_fn"])
def test_torchvisions_bfloat16_is_native(pairs, way):
    floats = [*CROP, *TO_FLOATS]
    recipe = [*floats, v2.ToDtype(torch.bfloat16)]
    assert all(line.endswith("native") for line in T.explain(recipe))
    view = pairs.map(lambda it: (it[0].clone(), it[1])) if way == "map" else pairs
    recipe += [torch.clone] if way == "Python step" else []
    ours = images(view, recipe, collate_fn=data.default_collate if way == "collate_fn" else None)
    assert_same_bits(ours, images(pairs, floats))
    sheets = [Loader(view, 2, transform=it, output="torch").show(2) for it in (recipe, floats)]
    np.testing.assert_allclose(*map(np.int16, sheets), atol=1)


def test_a_datasets_own_transform_gives_bfloat16_tensors(pairs):
    ours, floats = pairs.subset(range(4)), pairs.subset(range(4))
    floats.transform = [v2.CenterCrop(30), *TO_FLOATS]
    ours.transform = [*floats.transform, v2.ToDtype(torch.bfloat16)]
    assert_same_bits(ours[1][0], floats[1][0])
    assert_same_bits(ours[:3][0], floats[:3][0])
    assert_same_bits(next(iter(Loader(ours, 3)))[0], floats[:3][0])


def test_stored_bfloat16_is_read_by_a_loader(tmp_path):
    values = torch.randn(4, 2, 3, generator=torch.Generator().manual_seed(0))
    records = [{"x": it.bfloat16().view(torch.int16).numpy().tobytes()} for it in values]
    ds = dataset_of(tmp_path / "x.tfrecord", records, {"x": Raw(torch.bfloat16, (2, 3))})
    assert_same_bits(next(iter(Loader(ds, 4, output="torch")))["x"], values)
    assert_same_bits(next(iter(Loader(ds, None, output="torch")))["x"], values[0])
    for read in (lambda: ds[0], lambda: ds[:2], lambda: next(iter(Loader(ds, 2)))):
        with pytest.raises(ValueError, match="numpy has no bfloat16, so it cannot hold 'x'"):
            read()


def test_numpy_is_never_given_bfloat16(pairs):
    ours = [*CROP, T.Normalize(MEAN, STD, dtype="bfloat16")]
    theirs = [*CROP, *TO_FLOATS, v2.ToDtype(torch.bfloat16)]
    own = pairs.subset(range(4))
    own.transform = ours
    for read in (
        lambda: Loader(pairs, 2, transform=ours),
        lambda: Loader(pairs, 2, transform=theirs, output="numpy"),
        lambda: next(iter(Loader(pairs, 2, transform=[*theirs, torch.clone]))),
        lambda: next(iter(Loader(pairs, 2, transform=[in_python, *ours]))),
        lambda: images(pairs.map(lambda it: it), ours),
        lambda: images(pairs, ours, collate_fn=data.default_collate),
        lambda: images(pairs, [*ours, in_python]),
        lambda: own[0],
    ):
        with pytest.raises(ValueError, match=r'numpy has no bfloat16.*output="torch"'):
            read()


RECIPES = {
    "levels": [],
    "grey": [T.Grayscale(1)],
    "colour": [T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.Normalize(MEAN, STD)],
    "float16": [T.Normalize(MEAN, STD, dtype="float16")],
    "erased": [T.Normalize(MEAN, STD), T.RandomErasing(1, value="random")],
    "MixUp": [T.Normalize(MEAN, STD), T.MixUp()],
    "CutMix": [T.CutMix()],
    "torchvision": [*TO_FLOATS, v2.RandomErasing(1), v2.CutMix(num_classes=2)],
    "padded": [T.RandomShortestSize([20, 30, 40]), T.PadToLargest()],
}


@pytest.mark.parametrize("steps", [[], [in_python]], ids=["native", "Python"])
@pytest.mark.parametrize("name", RECIPES)
def test_channels_last_has_the_values_of_channels_first(pairs, name, steps):
    first = [*CROP, *steps, *([] if name == "torchvision" else [T.ChannelsFirst()])]
    plain = images(pairs, [*first, *RECIPES[name]])
    assert plain.is_contiguous() and plain.shape[1] in (1, 3)
    for start in (first, [*CROP, *steps]):
        ours = images(pairs, [*start, *RECIPES[name]], channels_last=True)
        assert ours.is_contiguous(memory_format=torch.channels_last) and ours.stride(1) == 1
        torch.testing.assert_close(ours, plain, rtol=0, atol=0)


def test_channels_last_takes_bands_and_needs_no_transform(deep):
    assert_channels_last(images(deep, [], channels_last=True), images(deep, []).permute(0, 3, 1, 2))


@pytest.mark.parametrize("last", [in_python, np.array, in_numpy, v2.functional.pil_to_tensor])
def test_channels_last_takes_what_a_python_step_returns(pairs, last):
    ours = images(pairs, [*CROP, in_python, last], channels_last=True)
    assert_channels_last(ours, images(pairs, CROP).permute(0, 3, 1, 2))


@pytest.mark.parametrize("way", ["map", "parallel map", "collate_fn"])
def test_functions_get_channels_first_and_their_batch_gets_the_format(pairs, way):
    def batch(**options):
        if way == "collate_fn":
            return images(pairs, [*CROP, *TO_FLOATS], collate_fn=data.default_collate, **options)
        flipped = pairs.map(lambda it: (it[0].flip(0), it[1]), parallel=way != "map")
        return images(flipped, [*CROP, *TO_FLOATS], **options)

    assert_channels_last(batch(channels_last=True), batch())


@pytest.mark.parametrize("last", [[], [in_python], [in_numpy], [in_python, T.RandomVerticalFlip()]])
def test_channels_last_never_changes_the_shape_that_a_function_gets(pairs, last):
    to_tensors = pairs.map(lambda it: (v2.functional.to_image(it[0]), it[1]))
    assert images(to_tensors, [*CROP, *last]).shape[1] == 3
    for ds, options in [(to_tensors, {}), (pairs, {"collate_fn": data.default_collate})]:
        with pytest.raises(ValueError, match=r"a map or a collate_fn.*ChannelsFirst"):
            images(ds, [*CROP, *last], channels_last=True, **options)
    for first in (T.ChannelsFirst(), v2.functional.to_image):
        recipe = [*CROP, *last, first]
        ours = images(pairs.map(tuple), recipe, channels_last=True)
        assert_channels_last(ours, images(pairs, recipe))


def test_each_view_gets_the_format(pairs):
    views = T.Views(*([T.RandomResizedCrop(size), T.ChannelsFirst()] for size in (32, 16)))
    ours, plain = images(pairs, views, channels_last=True), images(pairs, views)
    assert len(ours) == 2
    for view, expected in zip(ours, plain, strict=True):
        assert_channels_last(view, expected)


def test_the_sheet_does_not_depend_on_the_format(pairs):
    recipe = [*CROP, T.Normalize(MEAN, STD)]
    plain = Loader(pairs, 4, transform=recipe).show(4)
    assert Loader(pairs, 4, transform=recipe, channels_last=True, device="meta").show(4) == plain
    recipe[-1] = T.Normalize(MEAN, STD, dtype="bfloat16")
    rounded = Loader(pairs, 4, transform=recipe, output="torch").show(4)
    np.testing.assert_allclose(np.int16(rounded), np.int16(plain), atol=1)


def test_channels_last_refuses_what_it_cannot_honour(pairs):
    with pytest.raises(ValueError, match='not for output="numpy"'):
        Loader(pairs, channels_last=True, output="numpy")
    with pytest.raises(ValueError, match="these samples have none"):
        Loader(fastrec.Records(pairs.files), channels_last=True)
    with pytest.raises(ValueError, match="cannot tell the channels"):
        images(pairs, [T.Resize((3, 9)), in_numpy], channels_last=True)
