import itertools
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastrec
from fastrec.samplers import BlockShuffled
from support.bucket import COUNT, URL, bytes_in, numbers_in, size_of, write_numbered
from support.writing import make_photos

SMALL = 5003


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Records that are their own numbers."""
    folder = tmp_path_factory.mktemp("small") / "records"
    with fastrec.Writer(folder, shard_size="40kB") as writer:
        writer.write_many(number.to_bytes(4) for number in range(SMALL))
    return fastrec.Records(folder)


def loaders(records, window, size, batch_size, **options):
    sampler = BlockShuffled(records, window)
    return [
        fastrec.Loader(records, batch_size, sampler=sampler, rank=rank, world_size=size, **options)
        for rank in range(size)
    ]


def numbers(batches):
    return [int.from_bytes(record[:4]) for batch in batches for record in batch]


@settings(max_examples=15)
@given(
    window=st.sampled_from([1, 5000, 40_000, "1GB"]),
    stages=st.lists(
        st.tuples(st.integers(1, 4), st.integers(50, 90), st.integers(1, 4)), max_size=3
    ),
    last=st.integers(1, 4),
)
def test_every_record_comes_once_however_often_the_world_changes(small, window, stages, last):
    seen, state = [], None
    for size, batch_size, steps in [*stages, (last, 500, None)]:
        ranks = loaders(small, window, size, batch_size, num_workers=1)
        counts = set()
        for loader in ranks:
            if state:
                loader.load_state_dict(state)
            batches = list(itertools.islice(loader, steps))
            counts.add(len(batches))
            seen += numbers(batches)
        state = json.loads(json.dumps(ranks[0].state_dict()))
        assert len(counts) == 1 and all(loader.state_dict() == state for loader in ranks)
    assert sorted(seen) == list(range(SMALL))
    assert (state["epoch"], "worlds" in state) == (1, False)


def test_a_resumed_rank_gets_the_batches_that_it_would_have_got(small):
    whole, stopped, resumed = (loaders(small, 40_000, 3, 20)[1] for _ in range(3))
    before = list(itertools.islice(stopped, 30))
    resumed.load_state_dict(stopped.state_dict())
    assert before + list(resumed) == list(whole)
    assert list(resumed) == list(whole) != before


def test_the_order_of_a_seed_never_changes(small):
    sampler = pickle.loads(pickle.dumps(BlockShuffled(small, 40_000, seed=7)))
    first, second = list(sampler), list(sampler)
    assert first[:6] == [459, 218, 3028, 2815, 194, 4606]
    assert sorted(first) == sorted(second) == list(range(SMALL)) and first != second
    assert numbers(fastrec.Loader(small, 64, sampler=BlockShuffled(small, 40_000, 7))) == first


def test_neighbours_come_within_one_window_and_batches_mix_many_blocks(small):
    window = 1000
    order = np.array(list(BlockShuffled(small, window * (4 + 16 + 32))))
    distances = np.abs(np.diff(np.argsort(order)))
    assert np.mean(distances > window) < 1 / 30 and np.median(distances) > window / 10
    # The window holds about 24 blocks. Two would be a shuffle within blocks.
    classes = [len(set(batch // 100)) for batch in order[:4992].reshape(-1, 64)]
    assert min(classes) >= 12


@pytest.mark.parametrize("limit", [None, "5MB"])
def test_ranks_download_their_own_blocks_once_an_epoch(root, server, cache, limit):
    options = {"cache": cache, "cache_limit": limit} if limit else {}
    records = fastrec.Records(URL, storage_options=server.options, **options)
    ranks, size = loaders(records, "10.5MB", 2, 16), size_of(root / "data/records", "*.tfrecord")
    for _ in range(2):
        assert sorted(numbers_in(itertools.chain(*ranks))) == list(range(COUNT))
        reads = server.take_reads(".tfrecord")
        assert len(reads) < COUNT / 20 and bytes_in(reads) <= size


def test_an_epoch_of_one_batch_is_read_in_blocks_too(root, server):
    records = fastrec.Records(URL, storage_options=server.options)
    server.delay = 0.05
    assert sorted(numbers_in(loaders(records, "1GB", 1, COUNT)[0])) == list(range(COUNT))
    assert bytes_in(server.take_reads(".tfrecord")) == size_of(root / "data/records", "*.tfrecord")


def test_only_a_window_is_read_ahead(root, server):
    records = fastrec.Records(URL, storage_options=server.options)
    batches = iter(loaders(records, "4MB", 1, 4, num_workers=0)[0])
    next(batches)
    assert 3e6 < bytes_in(server.take_reads(".tfrecord")) <= 4e6


def test_a_shuffled_view_and_python_steps_still_read_in_blocks(root, server):
    with fastrec.Writer(root / "data" / "examples") as writer:
        writer.write_many({"n": number, "x": bytes(2000)} for number in range(2000))
    chosen = np.random.default_rng(0).permutation(2000)[:1600]
    view = fastrec.Dataset("s3://data/examples", storage_options=server.options).subset(chosen)
    view = view.map(lambda sample: int(np.ravel(sample["n"])[0]), parallel=True)
    loader = fastrec.Loader(view, 32, sampler=BlockShuffled(view, "700kB"), collate_fn=list)
    assert sorted(itertools.chain(*loader)) == sorted(chosen)
    assert len(server.take_reads(".tfrecord")) < 1600 / 20


def test_a_failure_of_the_store_is_raised_and_not_skipped(server):
    records = fastrec.Records(URL, storage_options={**server.options, "max_retries": 0})
    server.fault = lambda read: 500
    with pytest.raises(OSError, match="500"):
        list(loaders(records, "4MB", 1, 4, on_error="skip")[0])


def test_compressed_records_count_at_their_size_in_memory(tmp_path):
    samplers = []
    for compression in (None, "gzip"):
        write_numbered(tmp_path / str(compression), 100, compression=compression)
        records = fastrec.Records(tmp_path / str(compression))
        samplers.append(list(BlockShuffled(records, "1MB")))
    assert numbers_in(loaders(records, "1MB", 1, 8)[0]) == samplers[0] == samplers[1]


def test_images_where_they_lie_and_no_records_at_all(tmp_path):
    dataset = fastrec.open_dir(make_photos(tmp_path, 6))
    loader = fastrec.Loader(dataset.to_tuple("path"), 4, sampler=BlockShuffled(dataset))
    assert sorted(path for (paths,) in loader for path in paths) == sorted(dataset[:]["path"])
    empty = dataset.subset([])
    assert list(fastrec.Loader(empty, sampler=BlockShuffled(empty))) == []
    assert list(BlockShuffled(empty)) == []


@pytest.mark.parametrize("worlds", [None, [], [[1, 2]], [[0, 0]], [[0, 2], [0, 3]], "02", [[0]]])
def test_a_mangled_state_is_refused(small, worlds):
    (loader,) = loaders(small, 5000, 1, 8)
    next(iter(loader))
    with pytest.raises(ValueError, match="'worlds' is"):
        loader.load_state_dict({**loader.state_dict(), "worlds": worlds})


def test_refusals(small):
    with pytest.raises(ValueError, match="state is of the order BlockShuffled"):
        loaders(small, 5000, 1, 8)[0].load_state_dict(loaders(small, "1GB", 1, 8)[0].state_dict())
    with pytest.raises(TypeError, match=r"needs a fastrec\.Dataset"):
        BlockShuffled(100)
    with pytest.raises(ValueError, match="window must be a size"):
        BlockShuffled(small, "wide")
