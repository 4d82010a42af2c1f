"""Assignments that would be ignored, and recipes and batches past the limits."""

import numpy as np
import pytest

import fastrec
from fastrec import Dataset, Loader
from fastrec import transforms as T
from fastrec.samplers import Shuffled
from support.limits import run_limited
from support.loading import dataset_of, encoded, photo


def test_an_assignment_takes_effect_or_raises(numbers):
    ds = numbers(4)
    names = {
        ds: ("targets", "labels", "classes"),
        Loader(ds): ("transform", "shuffle", "num_workers", "collate_fn", "batch_size", "epoch"),
        Shuffled(ds): ("epoch", "num_samples"),
    }
    for target, attributes in names.items():
        for name in attributes:
            with pytest.raises(AttributeError, match=name):
                setattr(target, name, 1)
    assert ds.labels is ds.labels
    with pytest.raises(ValueError, match="read-only"):
        ds.labels[0] = 7


def test_a_subclass_has_attributes_of_its_own(tmp_path):
    class Named(Dataset):
        def __init__(self, path):
            super().__init__(path)
            self.name = "mine"

    ds = Named(dataset_of(tmp_path / "d.tfrecord", [{"x": 1}]).files)
    assert ds.subset([0]).name == fastrec.concat([ds, ds]).name == "mine"


def nested(wrap, levels):
    recipe = T.Pad(1)
    for _ in range(levels):
        recipe = wrap(recipe)
    return recipe


@pytest.mark.parametrize(
    "wrap", [lambda it: [it], lambda it: T.Compose([it]), lambda it: T.RandomChoice([it])]
)
def test_recipes_nest_up_to_the_limit(tmp_path, wrap):
    ds = dataset_of(tmp_path / "d.tfrecord", [{"image": encoded(photo(0, 4, 4))}])
    assert next(iter(Loader(ds, transform=[nested(wrap, 30)])))["image"].shape == (1, 6, 6, 3)
    for levels in (31, 5000):
        with pytest.raises(ValueError, match="at most 30 deep"):
            Loader(ds, transform=[nested(wrap, levels)])


def test_a_recipe_that_holds_itself_or_doubles_is_refused_at_once(numbers):
    itself = []
    itself.append(itself)
    with pytest.raises(ValueError, match="at most 30 deep"):
        T.Compose(itself)
    with pytest.raises(ValueError, match="at most 10,000"):
        Loader(numbers(1), transform=nested(lambda it: [it, it], 29))


@pytest.mark.linux
def test_many_small_values_past_the_memory_are_an_error(tmp_path):
    record = {"image": encoded(np.zeros((32, 32, 3), np.uint8)), "words": [b"w"] * 200}
    dataset_of(tmp_path / "d.tfrecord", [record])
    code = """
ds = fastrec.Dataset("d.tfrecord")
for view in (ds.to_tuple("image"), ds.to_tuple("words")):
    for read in (view.__getitem__, view.__getitems__):
        try:
            read([0] * 100_000)
        except OSError as error:
            print("fewer" in str(error))
print(len(ds[[0] * 100]["image"]))
"""
    assert run_limited(code, tmp_path, spare=130).split() == ["True"] * 4 + ["100"]
