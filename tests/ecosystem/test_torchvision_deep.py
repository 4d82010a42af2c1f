"""torchvision's recipes on deep samples."""

import numpy as np
import pytest
import torch
from torchvision.transforms import v2

import fastrec


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize("scale", [False, True])
def test_conversions_give_what_torchvision_does(tmp_path, dtype, scale):
    pixels = np.random.default_rng(0).integers(0, 9000, (20, 24, 5)).astype(dtype)
    fastrec.write_dir([pixels], tmp_path / "out", color="keep")
    floats = [v2.ToImage(), v2.ToDtype(torch.float32, scale=scale)]
    recipe = v2.Compose([*floats, v2.CenterCrop(8), v2.Normalize([0.1] * 5, [0.5] * 5)])
    loader = fastrec.Loader(fastrec.Dataset(tmp_path / "out"), 1, transform=recipe)
    np.testing.assert_allclose(next(iter(loader))["image"][0], recipe(pixels), 1e-5, 1e-6)
