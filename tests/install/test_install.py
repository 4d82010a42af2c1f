"""Each way of installing gives a package that does the main job with nothing else present."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import venv
import zipfile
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
WITH_EXTRAS = """
fastrec.write_dir("photos", "memory:///été", size=8)
try:
    fastrec.write_dir("photos", "memory:///été", size=8)
    raise AssertionError("the dataset was replaced")
except FileExistsError:
    pass
(batch,) = fastrec.Loader(fastrec.Dataset("memory:///été"), 4)
assert batch["image"].shape == (1, 8, 8, 3)
fastrec.Dataset("out").show(path="sheet.png")
"""

# A build from source shares the wheel's folder, so cargo compiles only the crates that differ.
# The sdist's engine is the wheel's. A clone has new dates, so its engine is compiled, unoptimised.
BINDINGS = ["fastrec-python", "numpy", "pyo3", "pyo3-ffi"]
ENGINE = ["fastrec-core", "fastrec-jpeg"]


def unoptimized(crates):
    settings = (f"--config profile.release.package.{crate}.opt-level=0" for crate in crates)
    return {"MATURIN_PEP517_ARGS": " ".join(settings)}


def run(*command, cwd=ROOT, **variables):
    environment = {**os.environ, "CARGO_TARGET_DIR": str(ROOT / "target"), **variables}
    environment.pop("PYTHONPATH", None)
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@functools.cache
def built_wheel():
    """The wheel in FASTREC_WHEEL, or else one that is built for this machine."""
    if "FASTREC_WHEEL" in os.environ:
        return Path(os.environ["FASTREC_WHEEL"])
    run(sys.executable, ROOT / ".ci" / "licences.py")
    folder = ROOT / "target" / "tested-wheel"
    shutil.rmtree(folder, ignore_errors=True)
    run(sys.executable, "-m", "maturin", "build", "--release", "--out", folder)
    (built,) = folder.glob("*-abi3-*.whl")
    return built


def wheel(folder):
    """Each way gives what to install, and the variables for it. This one hides the compilers."""
    return built_wheel(), {"PATH": str(folder / "env" / "bin")}


def sdist(folder):
    run(sys.executable, "-m", "maturin", "sdist", "--out", folder)
    (built,) = folder.glob("*.tar.gz")
    # cargo notices a source file that is missing, but tells a changed one only by its date.
    with tarfile.open(built) as archive:
        sources = [it for it in archive if it.name.endswith(".rs")]
        assert sources
        for source in sources:
            original = ROOT / source.name.partition("/")[2]
            assert archive.extractfile(source).read() == original.read_bytes()
    built_wheel()
    return built, unoptimized(BINDINGS)


def git_url(_folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}", unoptimized(BINDINGS + ENGINE)


def pip(folder, *arguments, **variables):
    """This environment's pip serves the clean one, which spares installing a pip in each."""
    python = folder / "env" / "bin" / "python"
    return run(sys.executable, "-m", "pip", "--python", python, *arguments, cwd=folder, **variables)


def run_job(job, tools, folder):
    (folder / "photos").mkdir()
    Image.new("RGB", (300, 200), (200, 100, 50)).save(folder / "photos" / "plain.png")
    run(tools / "python", "-c", job, cwd=folder)


@pytest.mark.parametrize("source", [wheel, sdist, git_url])
def test_clean_environment_runs_the_main_job(source, tmp_path):
    venv.create(tmp_path / "env")
    tools = tmp_path / "env" / "bin"
    package, variables = source(tmp_path)
    pip(tmp_path, "install", "--no-compile", package, **variables)
    installed = {
        package["name"].lower().replace("_", "-")
        for package in json.loads(pip(tmp_path, "list", "--format=json"))
    }
    assert installed == {
        "fastrec",
        "numpy",
        "pyyaml",
        "tqdm",
    }

    run_job(MAIN_JOB, tools, tmp_path)
    assert "img_raw" in run(tools / "fastrec", "info", "out", cwd=tmp_path)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the lowest numpy has no wheel for it")
def test_the_lowest_declared_versions_run_the_main_job(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = sum(project["optional-dependencies"].values(), project["dependencies"])
    lowest = [each.replace(">=", "==") for each in declared if ">=" in each]
    venv.create(tmp_path / "env")
    tools = tmp_path / "env" / "bin"
    pip(tmp_path, "install", "--no-compile", built_wheel(), *lowest)
    run_job(MAIN_JOB + WITH_EXTRAS, tools, tmp_path)


def test_the_wheel_carries_the_licences_of_what_is_linked_in():
    with zipfile.ZipFile(built_wheel()) as archive:
        (name,) = [it for it in archive.namelist() if it.endswith("/licenses/LICENSE-THIRD-PARTY")]
        licences = archive.read(name).decode()
    for part in ("core", "python"):
        manifest = tomllib.loads((ROOT / "rust" / part / "Cargo.toml").read_text())
        for crate in manifest["dependencies"]:
            assert crate.startswith("fastrec-") or f"\n{crate} " in licences
    # These hold the copyright of libwebp and of Zstandard.
    assert "Google Inc." in licences and "Meta Platforms" in licences
    assert "GNU GENERAL PUBLIC LICENSE" not in licences
