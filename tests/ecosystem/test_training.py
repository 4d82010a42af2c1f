"""The training examples learn."""

import os
import re
import subprocess
import sys

import pytest
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.util.tensor_util import make_ndarray

from support.manual import ROOT, run_page

EXAMPLES = ROOT / "examples"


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


def test_mask_rcnn_finds_and_outlines_the_shapes(tmp_path):
    of_boxes, of_masks = scores("recipe_detection.py", "AP50", tmp_path)
    assert min(of_boxes, of_masks) > 0.7


def test_the_tutorial_ends_with_a_curve_that_tensorboard_reads(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    result = run_page(ROOT / "docs" / "tutorial.md", tmp_path)
    assert "Warning" not in result.stderr
    assert float(result.stdout.split()[-1]) > 0.9
    (log,) = (tmp_path / "logs" / "first").iterdir()
    values = [it for event in EventFileLoader(str(log)).Load() for it in event.summary.value]
    losses = [make_ndarray(it.tensor) for it in values if it.tag == "loss"]
    assert len(losses) == 40 and losses[-1] < losses[0] / 2
