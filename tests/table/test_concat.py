"""Several datasets as one view."""

import pickle
from collections import Counter

import numpy as np
import pytest

import fastrec
from support.loading import dataset_of, encoded
from support.pixels import voc_xml
from support.tables import counting, source_sizes
from support.writing import add_images

pytestmark = pytest.mark.filterwarnings("error")


def animals(root, name, classes, place=str, **options):
    add_images(root / name, [f"{kind}/{name}{n}.png" for kind in classes for n in range(4)])
    fastrec.write_dir(root / name, place(root / f"{name}-records"), **{"size": 8} | options)
    return fastrec.Dataset(place(root / f"{name}-records"))


def assert_labels_name_their_folders(ds):
    folders = [path.split("/")[0] for path in ds.columns("path")["path"]]
    for labels in (ds.labels, ds.columns("label")["label"], ds[:]["label"], ds.column("label")):
        assert [ds.classes[label] for label in labels] == folders
    assert [ds.classes[sample["label"]] for sample in ds] == folders
    assert ds.classes[ds[-1]["label"]] == folders[-1]


@pytest.mark.parametrize("layout", ["default", "imagenet"])
def test_class_lists_are_joined_by_name(tmp_path, layout, in_store):
    pets = animals(tmp_path, "pets", ["cat", "dog"], layout=layout)
    farm = animals(tmp_path, "farm", ["cow", "dog"], in_store, layout=layout)
    zoo = animals(tmp_path, "zoo", ["ant", "cow"], layout=layout, compression="gzip")
    every = fastrec.concat([fastrec.concat([pets, farm.subset([5, 0, 5])]), zoo, farm])
    assert every.classes[-4:] == ["cat", "dog", "cow", "ant"] and len(every) == 27
    images = [pets[:]["image"], farm[[5, 0, 5]]["image"], zoo[:]["image"], farm[:]["image"]]
    np.testing.assert_array_equal(every[:]["image"], np.concatenate(images))
    every.save(tmp_path / "saved", shuffle=True)
    for ds in (every, pickle.loads(pickle.dumps(every)), fastrec.Dataset(tmp_path / "saved")):
        assert_labels_name_their_folders(ds)
        assert source_sizes(ds) == source_sizes(pets) | source_sizes(farm) | source_sizes(zoo)
    assert_labels_name_their_folders(farm)


def test_box_classes_are_joined_by_name(tmp_path):
    parts = []
    for name, kinds in (("a", ["dog", "cat"]), ("b", ["dog", "ant"])):
        add_images(tmp_path / name, ["1.jpg"])
        (tmp_path / f"{name}-xml").mkdir()
        boxes = [(kind, 2, 2, 20, 20) for kind in kinds]
        (tmp_path / f"{name}-xml" / "1.xml").write_text(voc_xml(boxes))
        fastrec.write_dir(tmp_path / name, tmp_path / f"{name}-out", boxes=tmp_path / f"{name}-xml")
        parts.append(fastrec.Dataset(tmp_path / f"{name}-out"))
    both = fastrec.concat(parts)
    names = [[both.box_classes[id] for id in sample["box_labels"]] for sample in both]
    assert names == [["dog", "cat"], ["dog", "ant"]]


def test_multi_hot_labels_are_widened_and_renumbered(tmp_path):
    parts = []
    for name, cells in (("a", ["cat dog", "dog"]), ("b", ["ant dog", "ant"])):
        add_images(tmp_path / name, ["0.png", "1.png"])
        sheet = tmp_path / f"{name}.csv"
        sheet.write_text(f"file,label\n0.png,{cells[0]}\n1.png,{cells[1]}\n")
        labels = fastrec.LabelFile(sheet, multi_label=True)
        fastrec.write_dir(tmp_path / name, tmp_path / f"{name}-out", labels=labels, shuffle=False)
        parts.append(fastrec.Dataset(tmp_path / f"{name}-out"))
    fastrec.concat(parts).save(tmp_path / "saved")
    for both in (fastrec.concat(parts), fastrec.Dataset(tmp_path / "saved")):
        assert both.classes == ["cat", "dog", "ant"]
        assert both[0]["labels"].tolist() == [1, 1, 0]
        assert np.array(both[:]["labels"]).tolist() == [[1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1]]
    with pytest.raises(ValueError, match="multi-hot"):
        fastrec.concat([parts[0], animals(tmp_path, "pets", ["cat", "dog"])])


def test_ranks_share_a_concatenation_and_resume_in_it(tmp_path):
    pets, farm = (
        animals(tmp_path, "pets", ["cat", "dog"]),
        animals(tmp_path, "farm", ["cow", "dog"]),
    )
    both, seen = fastrec.concat([pets, farm]), Counter()
    for rank in (0, 1):
        options = {"shuffle": True, "seed": 3, "rank": rank, "world_size": 2}
        loader = fastrec.Loader(both, 2, **options)
        batches = [next(iter(loader))]
        state = loader.state_dict()
        resumed = fastrec.Loader(pickle.loads(pickle.dumps(both)), 2, **options)
        resumed.load_state_dict(state)
        for batch in [*batches, *resumed]:
            seen.update(batch["path"])
            assert [both.classes[label] for label in batch["label"]] == batch["class_name"]
    assert seen == Counter(pets.column("path") + farm.column("path"))
    with pytest.raises((ValueError, fastrec.Error)):
        fastrec.Loader(fastrec.concat([farm, pets]), 2, **options).load_state_dict(state)


def test_views_of_one_dataset_and_empty_parts(tmp_path):
    ds, empty = counting(tmp_path / "a", 5), counting(tmp_path / "b", 0)
    joined = fastrec.concat([empty, ds.subset([4]), ds, empty, ds.subset([])])
    assert joined.columns("n")["n"].tolist() == [4, 0, 1, 2, 3, 4]
    assert fastrec.concat([ds, ds]).columns("n")["n"].tolist() == [0, 1, 2, 3, 4] * 2


def test_what_one_view_cannot_hold_is_refused(tmp_path):
    pets = animals(tmp_path, "pets", ["cat", "dog"])
    pets.save(tmp_path / "nameless", labels=pets.labels, classes=[])
    refused = {
        "at least one": [],
        "to_tuple": [pets, pets.to_tuple("image")],
        "map": [pets, pets.map(len)],
        "with_index after": [pets.with_index()],
        "no class names": [pets, fastrec.Dataset(tmp_path / "nameless")],
    }
    for message, datasets in refused.items():
        with pytest.raises(ValueError, match=message):
            fastrec.concat(datasets)
    for datasets in (pets, [tmp_path]):
        with pytest.raises(TypeError):
            fastrec.concat(datasets)
    assert fastrec.concat([pets.map(len), pets.map(len)])[9] == len(pets[1])


def test_rgb_and_bgr_never_meet(tmp_path):
    rgb, bgr, gray = (
        animals(tmp_path, it, ["cat", "dog"], color=it) for it in ("rgb", "bgr", "gray")
    )
    with pytest.raises(ValueError, match="bgr"):
        fastrec.concat([fastrec.concat([rgb, gray]), bgr])
    with pytest.raises(ValueError, match="bgr"):
        list(fastrec.Loader(fastrec.Dataset(rgb.files + bgr.files), 1, on_error="skip"))
    assert len(fastrec.concat([bgr, gray])[:]["image"]) == 16


def test_classes_are_not_renumbered_beside_masks_of_ids(tmp_path):
    def masked(name, classes, id):
        mask = encoded(np.full((2, 2), id, np.uint8))
        records = dataset_of(tmp_path / f"{name}.tfrecord", [{"image": mask, "mask": mask}])
        records.save(tmp_path / name, labels=[0], classes=classes)
        return fastrec.Dataset(tmp_path / name)

    pets, farm = masked("pets", ["cat", "dog"], 1), masked("farm", ["cow", "dog"], 1)
    with pytest.raises(ValueError, match=r"renumber the classes of datasets\[1\].*masks"):
        fastrec.concat([pets, farm])
    more, binary = masked("more", ["cat", "dog", "ant"], 1), masked("binary", ["cow"], 255)
    joined = fastrec.concat([pets, more, binary])
    assert joined.labels.tolist() == [0, 0, 3]
    with pytest.raises(ValueError, match="other ids than the files hold"):
        _ = joined.files
    assert fastrec.concat([it.to_tuple("label") for it in (pets, farm)])[1] == (2,)


def test_joining_one_by_one_joins_the_files_once(tmp_path, monkeypatch):
    parts = [counting(tmp_path / str(count), count) for count in (1, 2, 3)]
    views = [parts[n % 3].subset([-1]) for n in range(3000)]
    joins, join = [], fastrec._native.records.concat
    monkeypatch.setattr(fastrec._native.records, "concat", lambda it: joins.append(it) or join(it))
    joined = views[0]
    for count, view in enumerate(views[1:], 2):
        joined = fastrec.concat([joined, view])
        assert len(joined) == count
    assert joined.columns("n")["n"].tolist() == [0, 1, 2] * 1000
    assert len(joins) == 1
    assert repr(pickle.loads(pickle.dumps(joined))) == repr(fastrec.concat(views))
