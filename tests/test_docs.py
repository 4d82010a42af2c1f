"""Every ```python block of the manual runs. A ```py block needs a server or a cluster instead."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from skimage import data as photographs

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def make_photos(folder):
    """photos/cat and photos/rocket, with 80 JPEGs each, of varied sizes."""
    for name, photograph in (("cat", photographs.chelsea()), ("rocket", photographs.rocket())):
        (folder / name).mkdir(parents=True)
        for index in range(80):
            crop = photograph[index // 4 :, index:]
            Image.fromarray(crop).save(folder / name / f"{index:03}.jpg")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_of_a_page_run_in_order(page, tmp_path):
    make_photos(tmp_path / "photos")
    program = tmp_path / "examples.py"
    program.write_text("\n".join(BLOCK.findall(page.read_text())))
    result = subprocess.run(
        [sys.executable, program], cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
