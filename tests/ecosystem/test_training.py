"""The training examples learn."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def scores(example, measure, folder):
    """The values of `measure` that an example prints."""
    # The networks are too small to gain from threads, which would contend with other tests.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, EXAMPLES / example]
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    return list(map(float, re.findall(rf"validation {measure} ([\d.]+)", result.stdout)))


@pytest.mark.parametrize("example", ["train_pytorch.py", "train_keras.py", "recipe_imagenet.py"])
def test_the_classifier_beats_chance_by_far(example, tmp_path):
    # Guessing among the three shapes gets a third.
    assert scores(example, "accuracy", tmp_path)[-1] > 0.85


def test_features_learned_without_labels_tell_the_classes_apart(tmp_path):
    untrained, trained = scores("recipe_self_supervised.py", "accuracy", tmp_path)
    # The shapes differ in area, so even random features get most of them right.
    assert trained > max(untrained + 0.05, 0.95)


def test_the_segmenter_finds_the_shapes(tmp_path):
    assert scores("recipe_segmentation.py", "mean IoU", tmp_path)[-1] > 0.85
