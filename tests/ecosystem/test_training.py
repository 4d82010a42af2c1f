"""The training examples learn."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("example", ["train_pytorch.py", "train_keras.py"])
def test_the_classifier_beats_chance_by_far(example, tmp_path):
    command = [sys.executable, EXAMPLES / example]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    accuracy = float(re.findall(r"validation accuracy ([\d.]+)", result.stdout)[-1])
    assert accuracy > 0.85  # Guessing among the three shapes gets a third.
