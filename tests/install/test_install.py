"""Each way of installing gives a package that does the main job with nothing else present."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
MAIN_JOB = """
import fastrec, importlib.resources, importlib.util
assert importlib.util.find_spec("tensorflow") is None
assert "site-packages" in fastrec.__file__
package = importlib.resources.files("fastrec")
assert (package / "py.typed").is_file() and (package / "_native" / "__init__.pyi").is_file()
assert fastrec.write_dir("photos", "out", size=227).count == 1
image = fastrec.Dataset("out")[0]["image"]
assert image.shape == (227, 227, 3) and (image == (200, 100, 50)).all()
"""

# The wheel is the optimised build. The other ways test the packaging, so they reuse the
# dependencies that `make test` compiled and optimise nothing more.
FROM_SOURCE = {
    "CARGO_TARGET_DIR": str(ROOT / "target"),
    "MATURIN_PEP517_ARGS": "--profile dev",
    "CARGO_PROFILE_DEV_OPT_LEVEL": "0",
}


def run(*command, cwd=ROOT):
    environment = {**os.environ, **FROM_SOURCE}
    environment.pop("PYTHONPATH", None)
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run(sys.executable, "-m", "maturin", "build", "--release", "--out", folder)
    (built,) = folder.glob("*-abi3-*.whl")
    return built


def sdist(folder):
    run(sys.executable, "-m", "maturin", "sdist", "--out", folder)
    (built,) = folder.glob("*.tar.gz")
    return built


def git_url(_folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, sdist, git_url])
def test_clean_environment_runs_the_main_job(source, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    tools = tmp_path / "env" / "bin"
    run(tools / "pip", "install", "--no-compile", source(tmp_path), cwd=tmp_path)
    installed = {
        package["name"] for package in json.loads(run(tools / "pip", "list", "--format=json"))
    }
    assert installed - {"pip", "setuptools"} == {"fastrec", "numpy", "tqdm"}

    (tmp_path / "photos").mkdir()
    Image.new("RGB", (300, 200), (200, 100, 50)).save(tmp_path / "photos" / "plain.png")
    run(tools / "python", "-c", MAIN_JOB, cwd=tmp_path)
    assert "img_raw" in run(tools / "fastrec", "info", "out", cwd=tmp_path)
