import pickle
import subprocess
import sys

import pytest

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
