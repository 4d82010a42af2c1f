"""Samples, splits and the other views."""

import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fastrec
from fastrec.features import Fixed, Ragged
from support.loading import dataset_of, encoded, flat, numbered, photo

LABELS = [0] * 700 + [1] * 200 + [5] * 100


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return numbered(tmp_path_factory.mktemp("sampling") / "n.tfrecord", 1000, LABELS)


def test_a_seed_decides_the_sample_and_no_seed_varies_it(ds):
    drawn = [ds.sample(20, seed=seed)["id"].tolist() for seed in (1, 1, 2, None, None)]
    assert drawn[0] == drawn[1]
    assert len(set(map(tuple, drawn))) == 4


def test_a_sample_repeats_records_only_with_replacement(ds):
    assert sorted(ds.sample(1000, seed=0)["id"]) == list(range(1000))
    counts = np.bincount(ds.sample(20_000, seed=0, replace=True)["id"])
    assert stats.chisquare(counts).pvalue > 0.001
    with pytest.raises(ValueError, match="replace=True"):
        ds.sample(1001)


def test_weights_set_the_chances(ds):
    few, weights = ds.subset(range(5)), np.array([0, 1, 2, 5, 0])
    counts = np.bincount(few.sample(8000, seed=0, replace=True, weights=weights)["id"], minlength=5)
    assert counts[0] == counts[4] == 0
    assert stats.chisquare(counts[1:4], [1000, 2000, 5000]).pvalue > 0.001


def test_weights_without_replacement_draw_from_those_left(ds):
    few, weights = ds.subset(range(4)), [1, 2, 5, 0]
    pairs = collections.Counter(
        tuple(few.sample(2, seed=seed, weights=weights)["id"]) for seed in range(2000)
    )
    expected = [2000 * weights[a] / 8 * weights[b] / (8 - weights[a]) for a, b in pairs]
    assert len(pairs) == 6
    assert stats.chisquare(list(pairs.values()), expected).pvalue > 0.001


@pytest.mark.parametrize("weights", [[1, 1], [0, 0, 0], [1, -1, 1], [1, np.nan, 1], [1, 0, 0]])
def test_bad_weights_are_refused(ds, weights):
    with pytest.raises(ValueError, match="weight"):
        ds.subset(range(3)).sample(2, weights=weights)


def test_a_balanced_sample_has_equal_classes(ds):
    batch = ds.sample(300, seed=0, balanced=True)
    assert collections.Counter(batch["label"]) == {0: 100, 1: 100, 5: 100}
    assert len(set(batch["id"])) == 300
    repeated = ds.sample(900, seed=0, balanced=True, replace=True)
    assert collections.Counter(repeated["label"]) == {0: 300, 1: 300, 5: 300}
    with pytest.raises(ValueError, match=r"at most 302, or pass replace=True"):
        ds.sample(303, seed=0, balanced=True)


def test_balancing_needs_labels(tmp_path):
    unlabelled = dataset_of(tmp_path / "d.tfrecord", [{"y": 0}, {"y": 1}])
    with pytest.raises(ValueError, match="needs labels"):
        unlabelled.sample(2, balanced=True)
    declared = fastrec.Dataset(unlabelled.files, {"label": Fixed("int64", key="y")})
    assert declared.labels.tolist() == [0, 1]


@given(st.integers(0, 1000), st.lists(st.integers(1, 9), min_size=1, max_size=4), st.booleans())
def test_a_split_is_a_partition_in_the_given_proportions(ds, count, shares, stratify):
    fractions = np.array(shares) / sum(shares)
    parts = ds.subset(range(1000 - count, 1000)).split(*fractions, stratify=stratify)
    assert sorted(flat(part.column("id") for part in parts)) == list(range(1000 - count, 1000))
    assert all(
        abs(len(part) - share * count) < 1 for part, share in zip(parts, fractions, strict=True)
    )


def test_a_stratified_split_divides_each_class(ds):
    parts = ds.split(0.8, 0.1, 0.1, stratify=True)
    counts = [collections.Counter(part.labels) for part in parts]
    assert counts == [{0: 560, 1: 160, 5: 80}, {0: 70, 1: 20, 5: 10}, {0: 70, 1: 20, 5: 10}]


def test_a_split_is_pinned_by_its_seed(ds):
    few = ds.subset(range(20))
    assert few.split(15, 5)[1].column("id").tolist() == [1, 7, 10, 13, 18]
    assert few.split(15, 5, seed=1)[1].column("id").tolist() != [1, 7, 10, 13, 18]


def test_groups_stay_together(ds):
    groups = [f"patient {record % 37}" for record in range(1000)]
    train, test = ds.split(0.8, 0.2, groups=groups)
    assert not set(train.column("id") % 37) & set(test.column("id") % 37)
    assert (len(train) + len(test), abs(len(test) - 200) < 28) == (1000, True)
    by_label = fastrec.Dataset(ds.files).split(0.9, 0.05, 0.05, groups="label")
    assert sorted(map(len, by_label)) == [100, 200, 700]


@pytest.mark.parametrize("sizes", [(0.8,), (0.8, 0.3), (1.5, -0.5), (800, 100), (np.nan, 1)])
def test_sizes_must_add_up(ds, sizes):
    with pytest.raises(ValueError, match="sizes"):
        ds.split(*sizes)


def test_views_compose(ds):
    view = ds.subset(slice(None, None, -1)).to_tuple("label", "id").subset([0, 300])
    assert (list(view), view.labels.tolist()) == ([(5, 999), (0, 699)], [5, 0])
    assert view.map(sum)[:].tolist() == [1004, 699]
    assert ds.map(lambda sample: {"twice": 2 * sample["id"]}).to_tuple("twice")[4] == (8,)


def test_an_unknown_name_lists_the_known_ones(ds):
    for dataset in (ds, fastrec.Dataset(ds.files)):
        for select in (dataset.to_tuple, dataset.column):
            with pytest.raises(KeyError, match="no feature 'ib'; there are 'id', 'label'"):
                select("ib")


def test_a_column_decodes_no_image(tmp_path):
    cut = encoded(photo(0))[:100]
    ds = dataset_of(tmp_path / "d.tfrecord", [{"image": cut, "path": b"caf\xe9.png"}])
    assert ds.column("path") == ["caf\udce9.png"]
    with pytest.raises(fastrec.ImageError):
        ds[0]


def test_a_mapped_batch_stacks_arrays_but_keeps_ragged_features_in_lists(tmp_path):
    records = [{"x": [1, 2], "tokens": [3]}, {"x": [4, 5], "tokens": [6]}]
    ds = dataset_of(
        tmp_path / "d.tfrecord", records, {"x": Fixed("int64", 2), "tokens": Ragged("int64")}
    )
    x, tokens, name = ds.map(lambda sample: (sample["x"] * 2, sample["tokens"], "n"))[:]
    assert (x.tolist(), type(tokens), name) == ([[2, 4], [8, 10]], list, ["n", "n"])
    assert type(ds.map(lambda sample: {"tokens": sample["tokens"] + 1})[:]["tokens"]) is list
    with pytest.raises(ValueError, match=r"\(4,\) in record 1 but \(1,\) in record 0"):
        ds.map(lambda sample: np.zeros(sample["x"][0]))[:]


def test_an_error_in_a_mapped_function_names_the_record(ds):
    with pytest.raises(ZeroDivisionError, match="record 7"):
        list(ds.map(lambda sample: 1 / (sample["id"] - 7)))


class Scalar:
    """Like a PyTorch tensor, it is hashed by its address."""

    def __init__(self, value):
        self.tolist = lambda: value


@pytest.mark.parametrize(
    "group",
    [
        Scalar,
        lambda it: np.full((2, 2), it),
        lambda it: [Scalar(it)],
        lambda it: it or float("nan"),
    ],
)
def test_groups_go_by_value(ds, group):
    few = ds.subset(range(40))
    parts = few.split(0.5, 0.5, groups=[group(record // 20) for record in range(40)])
    assert sorted(part.column("id").tolist() for part in parts) == [[*range(20)], [*range(20, 40)]]


def test_groups_in_no_order_are_refused(ds):
    for groups in ({record: record % 7 for record in range(1000)}, set(range(1000)), len):
        with pytest.raises(TypeError, match="a value for each record"):
            ds.split(0.5, 0.5, groups=groups)


def test_labels_are_those_of_the_samples(tmp_path):
    records = [{"label": 1}, {"x": 0}, {"label": -1}]
    ds = dataset_of(tmp_path / "d.tfrecord", records, {"label": Fixed("int64", default=7)})
    assert ds.labels.tolist() == ds[:]["label"].tolist() == [1, 7, -1]
    with pytest.raises(TypeError, match="Dataset"):
        fastrec.samplers.Balanced(fastrec.Records(ds.files))


def test_a_map_keeps_lists_as_lists_and_arrays_as_arrays(tmp_path):
    records = [{"image": encoded(photo(label)), "label": label} for label in range(2)]
    photos = dataset_of(tmp_path / "photos.tfrecord", records)
    one_hot = photos.map(lambda sample: {**sample, "label": np.eye(2)[sample["label"]]})
    for batch in (one_hot[:], next(iter(fastrec.Loader(one_hot, 2)))):
        assert batch["label"].tolist() == [[1, 0], [0, 1]]

    text = dataset_of(tmp_path / "text.tfrecord", [{"mask": [1]}, {"mask": [0, 1]}])
    assert list(map(len, next(iter(fastrec.Loader(text.map(dict), 2)))["mask"])) == [1, 2]
    some = text.map(lambda sample: sample["mask"] if len(sample["mask"]) == 1 else np.ones(1))
    assert type(some[[0, 1]]) is type(some[[1, 0]]) is list


@pytest.mark.parametrize(
    "results", [(0, "a"), (0, np.ones(2)), (1, 2**63 + 1), ({"a": 1}, None), ((1,), (1, 2))]
)
def test_results_that_make_no_batch_name_the_record(ds, results):
    with pytest.raises(fastrec.Error, match="record 1"):
        ds.map(lambda sample: results[sample["id"]])[:2]
