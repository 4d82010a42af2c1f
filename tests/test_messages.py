"""A message quotes only the start and the end of a large value."""

import inspect

import numpy as np
import pytest

import fastrec
from fastrec import features, samplers, transforms

LARGE = [list(range(3000)), "x " * 3000, dict.fromkeys(range(3000), "x"), [["x" * 6000]], 10**3000]


def calls(ds):
    """Public functions and classes, each with arguments that are in order."""
    pixels = np.zeros((2, 8, 8), np.uint8)
    yield fastrec.write_dir, {"src": pixels, "dst": "out", "if_exists": "overwrite"}
    yield fastrec.Dataset, {"path": "records"}
    yield fastrec.Loader, {"dataset": ds}
    yield fastrec.LabelFile, {"path": "a.csv"}
    yield ds.save, {"dst": "saved", "if_exists": "overwrite"}
    yield ds.sample, {"n": 1}
    yield ds.folds, {"k": 2}
    for module in (features, samplers, transforms):
        for name in module.__all__:
            if inspect.isclass(made := getattr(module, name)):
                parameters = inspect.signature(made).parameters.values()
                yield made, {it.name: 1 for it in parameters if it.default is it.empty}


@pytest.mark.filterwarnings("ignore")
def test_no_argument_makes_a_long_message(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fastrec.write_dir(np.zeros((2, 8, 8), np.uint8), "records")
    lengths = {}
    for call, given in calls(fastrec.Dataset("records")):
        for name in inspect.signature(call).parameters:
            for value in LARGE:
                try:
                    call(**given | {name: value})
                except OSError:  # Python itself quotes the whole of a file's name.
                    pass
                except Exception as error:
                    lengths[call.__name__, name, str(error)[:60]] = len(str(error))
    assert len(lengths) > 500
    too_long = [str(key) for key, length in lengths.items() if length > 1000]
    assert not too_long, "\n".join(too_long)
