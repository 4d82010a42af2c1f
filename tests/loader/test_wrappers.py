"""Objects and functions that wrap transforms: which are seen through, and which must not be."""

import itertools
import os
import random
import time
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ImageOps

import fastrec
from fastrec import Loader
from fastrec import transforms as T
from support.loading import photo_folder

LARGE, SMALL, FLIP = T.CenterCrop(8), T.CenterCrop(4), T.RandomHorizontalFlip(1)
SETTINGS = SimpleNamespace(count=2)
COUNT = 0


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    photo_folder(folder, 4)
    return fastrec.open_dir(folder).to_tuple("image", "label")


def images_of(ds, recipe):
    return next(iter(Loader(ds, 4, transform=recipe)))[0]


def is_native(recipe):
    return all(line.endswith(": native") for line in T.explain(recipe))


class MultiCrop:
    def __init__(self, small=SMALL):
        self.crops, self.small, self.count = [LARGE], small, 2

    @property
    def others(self):
        return [self.small] * self.count

    def each(self, steps, image):
        return list(map(lambda step: step(image), steps))

    def __call__(self, image):
        image = image.convert("RGB")
        return self.each(self.crops + self.others, image) if self.small else LARGE(image)


def nested(image):
    large = LARGE(image)
    both = [FLIP(large), large]
    return {"global": both, "teacher": both, "local": (SMALL(large),), "offsets": ()}


@pytest.mark.parametrize("source", [lambda ds: ds, lambda ds: ds.map(tuple)])
def test_views_come_in_the_wrappers_own_shape(ds, source):
    large, flipped, small = (images_of(ds, it) for it in (LARGE, [LARGE, FLIP], [LARGE, SMALL]))
    both, inner = [flipped, large], MultiCrop()
    cases = [
        (lambda image: FLIP(LARGE(image)), flipped),
        ([LARGE, lambda image: image], large),
        (lambda image: [LARGE(image)], [large]),
        (lambda image: (LARGE(image), FLIP(LARGE(image))), (large, flipped)),
        (MultiCrop(None), large),
        ([LARGE, MultiCrop()], [large, small, small]),
        (nested, {"global": both, "teacher": both, "local": (small,), "offsets": ()}),
        ([LARGE, lambda image: [image, MultiCrop()(image)]], None),
        ([LARGE, lambda it: [it, inner(it)]], [large, [large, small, small]]),
        ([lambda image: [LARGE(image)], FLIP], [flipped]),
    ]
    for recipe, expected in cases:
        assert is_native(recipe) == (expected is not None)
        if expected is not None:
            images = images_of(source(ds), recipe)
            np.testing.assert_equal(images, expected)
            assert type(images) is type(expected)


def test_views_share_the_calls_that_they_share_in_python(ds):
    crop = T.RandomCrop(8)

    def shared(image):
        image = crop(image)
        return [image, FLIP(image)]

    first, second = images_of(ds, shared)
    np.testing.assert_array_equal(first, second[:, :, ::-1])
    first, second = images_of(ds, lambda image: [crop(image), crop(image)])
    assert (first != second).any()


def test_a_wrapper_may_hold_python_steps_and_be_followed_by_them(ds):
    recipe = [LARGE, MultiCrop(T.Compose([ImageOps.invert, SMALL]))]
    assert T.explain(recipe)[3].startswith("view 1, invert: ")
    large, small, _ = images_of(ds, recipe)
    np.testing.assert_array_equal(small, 255 - large[:, 2:6, 2:6])
    stacked = images_of(ds, [*recipe, lambda views: np.stack(views[1:])])
    np.testing.assert_array_equal(stacked, np.stack([small, small], axis=1))


def test_a_wrapper_converts_whatever_its_python_step_returns(ds):
    def to_palette(image):
        return image.quantize(2)

    images = images_of(ds, [LARGE, lambda image: FLIP(to_palette(image).convert("RGB"))])
    assert images.shape == (4, 8, 8, 3) and len(np.unique(images[0].reshape(-1, 3), axis=0)) == 2


class Alternating:
    def __init__(self):
        self.calls, self.queue, self.turns = 0, [LARGE, SMALL], itertools.cycle([LARGE, SMALL])
        self.rng, self.flags = np.random.default_rng(), np.zeros(1, bool)

    def counting(self, image):
        self.calls += 1
        return LARGE(image)

    def rotating(self, image):
        self.queue.append(self.queue.pop(0))
        return self.queue[0](image)

    @property
    def drawn(self):
        return random.choice(self.queue)


class Asking:
    def __getattr__(self, name):
        return random.choice([LARGE, SMALL])

    def __call__(self, image):
        return self.step(image)


def counting(image):
    global COUNT
    COUNT += 1
    return image


def counting_in_a_cell():
    count = 0

    def step(image):
        nonlocal count
        count += 1
        return image

    return step


def importing(image):
    import random

    return LARGE(image) if random.random() < 0.5 else image


def forgiving(image):
    try:
        return LARGE(image) if image.width > 9 else image
    except BaseException:
        return image


def partly_shared(image):
    large = LARGE(image)
    return [FLIP(large), SMALL(large), SMALL(image)]


STATE = Alternating()
OPAQUE = [
    lambda image: LARGE(image) if random.random() < 0.5 else image,
    lambda image: LARGE(image) if np.random.rand() < 0.5 else image,
    lambda image: LARGE(image) if STATE.rng.random() < 0.5 else image,
    lambda image: LARGE(image) if os.urandom(1)[0] % 2 else image,
    lambda image: LARGE(image) if time.time() % 2 else image,
    lambda image: LARGE(image) if STATE.flags else image,
    lambda image: LARGE(image) if STATE.flags == 0 else image,
    lambda image: LARGE(image) if image.size[0] > 9 else image,
    lambda image: LARGE(image) if isinstance(image, np.ndarray) else image,
    lambda image: LARGE(image) if type(image) is np.ndarray else image,
    lambda image: LARGE(image) if hasattr(image, "mode") else image,
    lambda image: LARGE(image) if id(image) % 3 else image,
    lambda image: LARGE(image) if "RGB" in f"{image}" else image,
    lambda image: next(STATE.turns)(image),
    lambda image: STATE.drawn(image),
    lambda image: image.convert("L"),
    lambda image: (print(image), image)[1],
    lambda image: (image, 0),
    lambda image: [],
    *(STATE.counting, STATE.rotating, Asking(), counting, counting_in_a_cell()),
    *(importing, forgiving, partly_shared),
]


@pytest.mark.parametrize("wrapper", OPAQUE)
def test_a_wrapper_that_could_choose_is_one_python_step_and_reading_it_has_no_effect(
    wrapper, capsys
):
    draws = random.getstate()
    (line,) = T.explain(wrapper)
    assert ": Python, since " in line
    assert (COUNT, STATE.calls, STATE.queue) == (0, 0, [LARGE, SMALL])
    assert random.getstate() == draws and not capsys.readouterr().out


def test_a_wrapper_cannot_hold_what_mixes_the_batch(ds):
    mix = T.MixUp()
    with pytest.raises(ValueError, match="no wrapper"):
        Loader(ds, 4, transform=lambda image: mix(LARGE(image)))


def test_a_recipe_that_calls_itself_is_refused(ds):
    def endless(image):
        return endless(FLIP(image))

    def doubling(image):
        return [doubling(image), doubling(image)]

    for recipe in endless, doubling:
        with pytest.raises(ValueError, match="calls itself"):
            Loader(ds, transform=recipe)


@pytest.mark.parametrize(
    "read", [lambda loader: next(iter(loader))[0], lambda it: it.dataset[:][0]]
)
def test_changes_to_a_recipe_are_followed(ds, read, monkeypatch):
    crop, ds = T.CenterCrop(6), ds.subset(slice(None))
    wrapper = MultiCrop(lambda image: crop(image))
    recipe = ds.transform = [wrapper]
    loader = Loader(ds, 4)

    def sides():
        return [view.shape[1] for view in read(loader)]

    assert sides() == [8, 6, 6]
    wrapper.count = 1
    assert sides() == [8, 6]
    wrapper.crops.append(SMALL)
    assert sides() == [8, 4, 6]
    crop.size = (5, 5)
    assert sides() == [8, 4, 5]
    crop = T.CenterCrop(3)
    assert sides() == [8, 4, 3]
    recipe[0] = lambda image: [LARGE(image) for _ in range(SETTINGS.count)]
    assert sides() == [8, 8]
    monkeypatch.setattr(SETTINGS, "count", 3)
    assert sides() == [8, 8, 8]
    monkeypatch.setitem(globals(), "LARGE", SMALL)
    assert sides() == [4, 4, 4]
    ds.transform = T.Views(crop)
    assert sides() == [3]
