import json
import pickle
import subprocess
import sys

import pytest
from PIL import Image

import fastrec


def test_every_public_name_loads_without_a_framework():
    program = """
import sys
import fastrec
assert "numpy" not in sys.modules
from fastrec import *
heavy = {"tensorflow", "torch", "PIL", "google", "obstore", "tqdm"} & set(sys.modules)
assert not heavy, heavy
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "error", [fastrec.ImageError("a\n.jpg", "empty"), fastrec.CorruptRecordError("a\n", 7, "cut")]
)
def test_errors_pickle_and_print_on_one_line(error):
    copy = pickle.loads(pickle.dumps(error))
    assert type(copy) is type(error) and vars(copy) == vars(error)
    assert isinstance(copy, fastrec.Error) and str(copy).startswith("a\\n")


def test_bad_usage_exits_with_2(cli):
    assert cli().returncode == cli("nonsense").returncode == 2


def test_bench_reports_a_rate_for_each_job_and_leaves_nothing(cli, tmp_path):
    (tmp_path / "src").mkdir()
    for number in range(3):
        Image.new("RGB", (40, 30)).save(tmp_path / "src" / f"{number}.jpg")
    result = cli("bench", tmp_path / "src", "--size=16", "--json", "--scratch", tmp_path)
    report = json.loads(result.stdout)
    assert report["count"] == 3
    assert list(report["images_per_second"]) == ["write raw", "load raw", "write jpeg", "load jpeg"]
    assert [path.name for path in tmp_path.iterdir()] == ["src"]
