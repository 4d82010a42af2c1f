"""An Albumentations pipeline in `map(parallel=True)`, as the manual shows it."""

import os
import threading

import numpy as np

from fastrec import Loader
from fastrec.features import Image, Mask
from support.loading import dataset_of, encoded, photo

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
import albumentations as A

local = threading.local()


def augment(sample, rng):
    if not hasattr(local, "pipeline"):
        steps = [A.RandomCrop(48, 48), A.HorizontalFlip(), A.RandomRotate90()]
        local.pipeline = A.Compose(steps)
    local.pipeline.set_random_seed(int(rng.integers(2**32)))
    return local.pipeline(image=sample["image"], mask=sample["mask"])


def test_batches_do_not_depend_on_the_threads_and_masks_stay_on_their_images(tmp_path):
    record = {"image": encoded(photo(0)), "mask": encoded(photo(0)[..., 0] // 32)}
    ds = dataset_of(tmp_path / "a.tfrecord", [record] * 40, {"image": Image(), "mask": Mask()})
    ds = ds.map(augment, parallel=True, with_rng=True)
    (serial,), (parallel,) = (Loader(ds, 40, num_workers=workers) for workers in (0, 4))
    np.testing.assert_equal(parallel, serial)
    np.testing.assert_array_equal(parallel["mask"], parallel["image"][..., 0] // 32)
    assert len(np.unique(parallel["image"], axis=0)) == 40
