"""What planning costs: from the first page of a listing to the first shard's task."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("files", [1_000_000, 10_000_000])
def test_planning(figure, tmp_path, files):
    program = Path(__file__).with_name("plan_listing.py")
    command = [sys.executable, program, str(files), tmp_path / "records"]
    cost = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    each = f"{cost['seconds'] / files * 1e6:.2f} us and {cost['bytes'] / files:.0f} bytes a file"
    figure(f"planning {files:,} files", f"{cost['seconds']:.1f} s: {each}")
