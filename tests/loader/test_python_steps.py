"""Any callable as a step of a recipe, between native steps."""

import contextlib
import pickle
import random
import threading

import numpy as np
import pytest
from PIL import Image, ImageOps

import fastrec
from fastrec import Loader, features
from fastrec import transforms as T
from support.loading import dataset_of, encoded, photo, photo_folder


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    photo_folder(folder, 6)
    return fastrec.open_dir(folder).to_tuple("image", "label")


def images_of(ds, recipe, **options):
    return next(iter(Loader(ds, len(ds), transform=recipe, **options)))[0]


def mirror(image):
    return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


@pytest.mark.parametrize("seed", range(25))
def test_a_python_step_gives_what_the_native_one_in_its_place_does(ds, seed):
    twins = [
        (T.RandomHorizontalFlip(1), mirror),
        (T.RandomVerticalFlip(1), ImageOps.flip),
        (T.RandomSolarize(128, 1), ImageOps.solarize),
        (T.Pad(2, 9), lambda image: ImageOps.expand(image, 2, (9,) * len(image.mode))),
        (T.Grayscale(), ImageOps.grayscale),
    ]
    rng = random.Random(seed)
    pairs = rng.choices(twins, k=4)
    end = rng.choice([[], [T.Normalize(0.4, 0.2), T.ChannelsFirst()], [T.Resize((9, 7))]])
    native = [T.CenterCrop(30), *(pair[0] for pair in pairs), *end]
    mixed = [T.CenterCrop(30), *map(rng.choice, pairs), *end]
    workers = rng.choice([0, 3])
    np.testing.assert_array_equal(
        images_of(ds, mixed, num_workers=workers), images_of(ds, native), strict=True
    )


def test_a_step_gets_the_type_of_its_place_and_may_return_another(ds):
    seen = []

    def note(image):
        seen.append((type(image), getattr(image, "dtype", None)))
        return np.asarray(image)

    recipe = [T.CenterCrop(8), note, T.Pad(1), note, T.Normalize(0, 1), note]
    assert images_of(ds.subset([0]), recipe).shape == (1, 10, 10, 3)
    assert seen == [(Image.Image, None), (np.ndarray, "uint8"), (np.ndarray, "float32")]
    with pytest.raises(TypeError, match=r"8 bits.*float32"):
        images_of(ds, [*recipe, T.Pad(1)])


def test_explain_has_a_line_for_each_step():
    recipe = [T.Resize(9), T.RandomApply([mirror, T.Pad(1)]), T.Normalize(0, 1), T.MixUp()]
    lines = T.explain(recipe)
    assert str(lines).splitlines() == lines
    assert lines == [
        "Resize: native",
        "mirror: Python, since it looks at the image",
        "Pad: native",
        "Normalize: native",
        "MixUp: native",
    ]


def test_draws_around_python_steps_depend_on_the_seed_epoch_and_position_alone(ds):
    choice = T.RandomChoice([mirror, ImageOps.invert, T.ColorJitter(0.5)])
    recipe = [T.RandomCrop(40), T.RandomApply([ImageOps.flip]), choice, T.RandomCrop(9)]

    def loader(**options):
        return Loader(ds.subset([0] * 12), 4, transform=recipe, **options)

    whole, stopped, resumed = loader(num_workers=0), loader(num_workers=3), loader()
    expected = [*whole, *whole]
    assert len(np.unique(np.concatenate([images for images, _ in expected]), axis=0)) == 24
    first = next(iter(stopped))
    resumed.load_state_dict(stopped.state_dict())
    resumed = pickle.loads(pickle.dumps(resumed))
    np.testing.assert_equal([first, *resumed, *resumed], expected)
    assert not np.array_equal(next(iter(loader(seed=1)))[0], first[0])


def test_containers_draw_their_python_steps_with_the_given_chances(ds):
    def level(value):
        return lambda image: image.point(lambda _: value)

    many = ds.subset([0] * 400)
    choice = T.RandomApply([T.RandomChoice([level(1), level(2)], [1, 3])], 0.8)
    counts = np.bincount(images_of(many, [T.CenterCrop(1), level(0), choice])[:, 0, 0, 0])
    np.testing.assert_allclose(counts / 400, [0.2, 0.2, 0.6], atol=0.07)


def test_with_no_workers_a_step_runs_in_the_callers_thread_and_repeats_its_global_draws(ds):
    threads = set()

    def jitter(image):
        threads.add(threading.current_thread())
        return image.rotate(random.uniform(0, 90))

    def run():
        random.seed(0)
        return list(Loader(ds, 2, transform=[T.CenterCrop(9), jitter], num_workers=0))

    np.testing.assert_equal(run(), run())
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("error", [ZeroDivisionError, StopIteration])
@pytest.mark.parametrize("workers", [0, 2])
def test_an_error_names_the_record_and_is_never_skipped(ds, error, workers):
    def fussy(image):
        if image.height == 95:
            raise error
        return image

    options = {"transform": [fussy, T.CenterCrop(4)], "on_error": "skip", "num_workers": workers}
    batches = iter(Loader(ds, 2, **options))
    next(batches)
    with pytest.raises((ZeroDivisionError, RuntimeError), match=r"record 3 \(.*003\.png\)"):
        next(batches)
    assert len(next(batches)[0]) == 2


@pytest.mark.parametrize("mixer", [T.MixUp(), T.CutMix(), T.RandomChoice([T.MixUp(), T.CutMix()])])
@pytest.mark.parametrize("output", [[], [T.Normalize(0.5, 0.2), T.ChannelsFirst()]])
def test_a_batch_is_mixed_after_python_steps_as_the_engine_mixes_it(ds, mixer, output):
    native, mixed = (
        list(Loader(source, 3, True, transform=[T.CenterCrop(20), flip, *output, mixer]))
        for source, flip in ((ds, T.RandomHorizontalFlip(1)), (ds.map(tuple), mirror))
    )
    for ours, expected in zip(mixed, native, strict=True):
        np.testing.assert_allclose(ours[0], expected[0], atol=1e-5 if output else 1)
        np.testing.assert_allclose(ours[1], expected[1], atol=1e-6, strict=True)
    with pytest.raises(ValueError, match="mirror must come before"):
        Loader(ds, 3, transform=[mixer, mirror])


def test_views_may_hold_python_steps_and_follow_them(ds):
    crop, flip = T.CenterCrop(9), T.RandomHorizontalFlip(1)
    expected = images_of(ds, [crop, T.Views([], flip), T.Normalize(0, 1)])
    for views in [T.Views([], mirror)], [mirror, T.Views(flip, [])]:
        np.testing.assert_equal(images_of(ds, [crop, *views, T.Normalize(0, 1)]), expected)


def test_a_python_step_is_refused_beside_what_it_would_leave_behind(tmp_path):
    image, mask = encoded(photo(0)), encoded(photo(0)[..., 0] // 64)
    corners = {f"image/object/bbox/{it}": [0.5] for it in ("xmin", "ymin", "xmax", "ymax")}
    cases = [
        ({"image/segmentation/class/encoded": mask}, None, "mirror.*masks.*to_tuple"),
        (corners, None, "mirror.*boxes"),
        ({"keypoints": [3.0, 4.0]}, None, "keypoints"),
        ({"other": image}, dict.fromkeys(["image/encoded", "other"], features.Image()), "other"),
    ]
    for number, (more, declared, message) in enumerate(cases):
        ds = dataset_of(
            tmp_path / f"{number}.tfrecord", [{"image/encoded": image, **more}], declared
        )
        with pytest.raises(ValueError, match=message):
            list(Loader(ds, transform=mirror))
        alone = ds.to_tuple("other" if declared else "image")
        np.testing.assert_array_equal(images_of(alone, mirror)[0], photo(0)[:, ::-1])


def test_what_cannot_be_called_is_refused_where_it_is_given(ds):
    for make in (T.Compose, T.RandomApply, T.Views, lambda it: Loader(ds, transform=it)):
        with pytest.raises(TypeError, match="callables, not 'flip'"):
            make(["flip"])


def test_a_slow_step_runs_into_the_timeout_and_its_batch_still_comes(ds):
    go = threading.Event()
    recipe = [T.CenterCrop(4), lambda image: go.wait(60) and image]
    batches = iter(Loader(ds, 6, transform=recipe, timeout=0.01))
    with pytest.raises(RuntimeError, match="timed out"):
        next(batches)
    go.set()
    for _ in range(600):
        with contextlib.suppress(RuntimeError):
            assert len(next(batches)[0]) == 6
            return
    pytest.fail("the batch never came")
