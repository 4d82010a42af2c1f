"""The examples in the manual. A ```python block runs; a ```py block needs a server or real data."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image
from skimage import data as photographs

ROOT = Path(__file__).parents[2]


def program_of(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return "\n".join(blocks)


def make_photos(folder):
    """photos/cat and photos/rocket, with 80 JPEGs each, of varied sizes."""
    for name, photograph in (("cat", photographs.chelsea()), ("rocket", photographs.rocket())):
        (folder / name).mkdir(parents=True)
        for index in range(80):
            crop = photograph[index // 4 :, index:]
            Image.fromarray(crop).save(folder / name / f"{index:03}.jpg")


def run_page(page, folder):
    """Run the page's blocks in order, beside `photos` and `photos.zip`."""
    make_photos(folder / "photos")
    shutil.make_archive(folder / "photos", "zip", folder / "photos")
    program = folder / "examples.py"
    program.write_text(program_of(page), "utf-8")
    result = subprocess.run(
        [sys.executable, program], cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    return result
