"""`Records` and `Dataset` as Grain sources."""

import itertools

import grain
import pytest
from absl import flags

import fastrec
from support.loading import NUMBERED, numbered


@pytest.fixture
def path(tmp_path):
    flags.FLAGS.mark_as_parsed()  # Grain reads flags, and pytest has not parsed them.
    return numbered(tmp_path / "n.tfrecord", 20).files[0]


def test_a_map_dataset_shuffles_and_batches_records(path):
    source = grain.MapDataset.source(fastrec.Records(path))
    batches = list(source.shuffle(seed=0).map(fastrec.decode_example).batch(8))
    order = [int(record) for batch in batches for record in batch["id"].ravel()]
    assert sorted(order) == list(range(20)) != order


@pytest.mark.parametrize(
    ("source", "workers"), [(fastrec.Records, 1), (lambda path: fastrec.Dataset(path, NUMBERED), 0)]
)
def test_its_data_loader_resumes_on_a_source_opened_anew(path, source, workers):
    def start():
        sampler = grain.samplers.IndexSampler(20, num_epochs=1)
        return iter(
            grain.DataLoader(data_source=source(path), sampler=sampler, worker_count=workers)
        )

    first, resumed = start(), start()
    seen = list(itertools.islice(first, 7))
    resumed.set_state(first.get_state())
    assert seen + list(resumed) == list(source(path))
