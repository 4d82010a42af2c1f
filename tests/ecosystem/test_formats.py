"""Seeded datasets of varied shape, as the tools that define their formats write and read them."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.archives import files_of, make_tar, make_zip, noise
from support.formats import xml
from support.inputs import make_folder, mask, picture

SPLIT_NAMES = [["train", "test"], ["training", "valid", "testing"], ["train", "dev"]]
#: Hugging Face gives each kind of split one name.
USUAL = {"training": "train", "valid": "validation", "dev": "validation", "testing": "test"}
WORDS = ["an ant", "Bienen, zwei", 'the "big" moth', "蛾", "3 wasps"]

seeds = pytest.mark.parametrize("seed", range(3))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")


def both_ways(folder, seed, **options):
    """The datasets by split, from the folder and then from an archive of it."""
    files = files_of(folder)
    archive = make_zip("packed.zip", files) if seed % 2 else make_tar("packed.tgz", files, "w:gz")
    for number, src in enumerate((folder, archive)):
        reports = fastrec.write_splits(src, f"out{number}", shuffle=False, **options)
        yield {name: fastrec.Dataset(f"out{number}/{name}") for name in reports}


def pixels(image):
    return np.asarray(image.convert("RGB") if hasattr(image, "convert") else image).tobytes()


def random_boxes(rng, side=16):
    """x, y, width and height, in whole pixels."""
    count = rng.integers(0, 4)
    return np.c_[rng.integers(1, side // 2, (count, 2)), rng.integers(2, side // 2, (count, 2))]


def corners(boxes):
    return [[x, y, x + width, y + height] for x, y, width, height in np.asarray(boxes).tolist()]


@seeds
def test_a_folder_with_metadata_as_datasets_reads_it(seed):
    import datasets
    import pandas as pd

    rng, count = np.random.default_rng(seed), iter(range(99))
    for split in SPLIT_NAMES[seed]:
        names = [f"{rng.choice(['', 'x/', 'x/y z/'])}{n}.png" for n in range(rng.integers(2, 5))]
        make_folder(f"in/{split}", {name: noise(next(count), 16) for name in names})
        rows = pd.DataFrame({"file_name": names, "label": rng.integers(0, 9, len(names))})
        rows["text"] = rng.choice(WORDS, len(names))
        if seed == 0:
            rows.to_csv(f"in/{split}/metadata.csv", index=False)
            continue
        boxes = [[[1, 1, 2, 2], *random_boxes(rng).tolist()] for _ in names]
        rows["objects"] = [{"bbox": it, "category": [len(it)] * len(it)} for it in boxes]
        if seed == 1:
            rows.to_json(f"in/{split}/metadata.jsonl", orient="records", lines=True)
        else:
            rows.to_parquet(f"in/{split}/metadata.parquet")
    theirs = datasets.load_dataset("imagefolder", data_dir="in", cache_dir="cache")
    for ours in both_ways("in", seed, box_format="xywh"):
        assert sorted(USUAL.get(name, name) for name in ours) == sorted(theirs)
        for name, ds in ours.items():
            rows = {pixels(row["image"]): row for row in theirs[USUAL.get(name, name)]}
            assert sorted(pixels(sample["image"]) for sample in ds) == sorted(rows)
            for sample in ds:
                row = rows[pixels(sample["image"])]
                assert (sample["label"], sample["caption"]) == (row["label"], row["text"])
                if seed:
                    assert sample["boxes"].tolist() == corners(row["objects"]["bbox"])
                    assert sample["box_labels"].tolist() == row["objects"]["category"]


@seeds
def test_parquet_as_datasets_writes_it(seed):
    import datasets as hf

    rng, names = np.random.default_rng(seed), hf.ClassLabel(names=["moth", "ant", "bee"])
    objects = {"bbox": hf.List(hf.List(hf.Value("float32"), length=4)), "category": hf.List(names)}
    features = {"pixel_values": hf.Image(), "annotation": hf.Image(), "objects": objects}
    features |= {
        "labels": hf.List(names) if seed else names,
        "caption": hf.List(hf.Value("string")),
    }
    if seed == 2:
        features["objects"] = hf.List({key: it.feature for key, it in objects.items()})

    def row(n):
        boxes = [{"bbox": it, "category": n % 3} for it in random_boxes(rng).tolist()]
        lists = {key: [box[key] for box in boxes] for key in objects}
        return {
            "pixel_values": Image.open(io.BytesIO(noise(n, 16))),
            "annotation": Image.new("L", (16, 16), n),
            "objects": boxes if seed == 2 else lists,
            "labels": sorted(rng.permutation(3)[: n % 3]) if seed else n % 3,
            "caption": rng.choice(WORDS, 2).tolist(),
        }

    os.makedirs("in/data")
    for at, name in enumerate(
        ["train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001"]
    ):
        rows = [row(10 * at + n) for n in range(rng.integers(2, 5))]
        hf.Dataset.from_list(rows, hf.Features(features)).to_parquet(f"in/data/{name}.parquet")
    theirs = hf.load_dataset("in", cache_dir="cache")
    for ours in both_ways("in", 0, box_format="xywh"):
        assert sorted(ours) == sorted(theirs)
        for name, ds in ours.items():
            assert ds.classes == ds.box_classes == names.names
            for sample, row in zip(ds, theirs[name], strict=True):
                assert pixels(sample["image"]) == pixels(row["pixel_values"])
                assert np.array_equal(np.squeeze(sample["mask"]), row["annotation"])
                label = np.flatnonzero(sample["labels"]).tolist() if seed else sample["label"]
                assert (label, sample["captions"]) == (row["labels"], row["caption"])
                found = row["objects"]
                found = {key: [it[key] for it in found] for key in objects} if seed == 2 else found
                assert sample["boxes"].tolist() == corners(found["bbox"])
                assert sample["box_labels"].tolist() == found["category"]


@seeds
def test_shards_as_webdataset_writes_and_reads_them(seed):
    import webdataset

    rng, count = np.random.default_rng(seed), iter(range(99))
    image, label, text = [("png", "cls", "txt"), ("input.png", "output.cls", "alt.txt")][seed % 2]
    os.mkdir("in")
    for split in ("train", "val"):
        with webdataset.ShardWriter(f"in/bugs-{split}-%04d.tar", maxcount=3, verbose=0) as writer:
            for n in range(rng.integers(2, 8)):
                sample = {"__key__": f"{'part/' * (seed // 2)}{n}", image: noise(next(count), 12)}
                sample |= {label: int(rng.integers(9)), text: str(rng.choice(WORDS))}
                writer.write(sample | {"pose.npy": rng.random(3)})
    for ours in both_ways("in", 0):
        assert list(ours) == ["train", "val"]
        for name, ds in ours.items():
            shards = sorted(map(str, Path("in").glob(f"*-{name}-*")))
            theirs = webdataset.WebDataset(shards, shardshuffle=False).decode("pil")
            for sample, row in zip(ds, theirs, strict=True):
                assert pixels(sample["image"]) == pixels(row[image])
                assert (sample["label"], sample["caption"]) == (row[label], row[text])
                assert np.array_equal(np.load(io.BytesIO(sample["pose.npy"][0])), row["pose.npy"])


def detections(rng, split, first):
    import supervision as sv

    names = [f"{split}{n}.rf.{n * 7}.png" for n in range(rng.integers(2, 5))]
    make_folder("made", {name: noise(first + n, 16) for n, name in enumerate(names)})
    found = {}
    for name in names:
        boxes = np.array(corners([[2, 2, 4, 4], *random_boxes(rng)][len(found) % 2 :]), float)
        found[f"made/{name}"] = sv.Detections(
            boxes.reshape(-1, 4), class_id=rng.integers(0, 3, len(boxes))
        )
    return sv.DetectionDataset(["moth", "ant", "bee"], list(found), found)


@pytest.mark.parametrize("form", ["yolo", "coco", "pascal_voc"])
@seeds
def test_objects_as_supervision_writes_and_reads_them(form, seed):
    import supervision as sv

    rng, theirs = np.random.default_rng(seed), {}
    for at, split in enumerate(SPLIT_NAMES[seed]):
        places = {
            "yolo": [f"{split}/images", f"{split}/labels", "data.yaml"],
            "coco": [split, f"{split}/_annotations.coco.json"],
            "pascal_voc": [split, split],
        }[form]
        if seed == 1 and form != "pascal_voc":
            places[:2] = (
                f"images/{split}",
                f"labels/{split}" if form == "yolo" else f"annotations/instances_{split}.json",
            )
        places = [f"in/{place}" for place in places]
        getattr(detections(rng, split, 10 * at), f"as_{form}")(*places)
        theirs[split] = getattr(sv.DetectionDataset, f"from_{form}")(*places)
    for ours in both_ways("in", seed):
        assert list(ours) == list(theirs)
        for split, ds in ours.items():
            expected = {Path(path).name: (it, found) for path, it, found in theirs[split]}
            assert sorted(Path(sample["path"]).name for sample in ds) == sorted(expected)
            for sample in ds:
                bgr, found = expected[Path(sample["path"]).name]
                assert np.array_equal(sample["image"], bgr[..., ::-1])
                # supervision takes 1 from VOC's first corner, and fastrec keeps what is written.
                shift = [1, 1, 0, 0] if form == "pascal_voc" else 0
                np.testing.assert_allclose(sample["boxes"], found.xyxy + shift, atol=0.01)
                names = [ds.box_classes[label] for label in sample["box_labels"]]
                assert names == [theirs[split].classes[label] for label in found.class_id]


@seeds
def test_captions_and_splits_of_one_folder_as_pycocotools_reads_them(seed):
    from pycocotools.coco import COCO

    rng = np.random.default_rng(seed)
    ids = rng.permutation(9).tolist()
    make_folder("in/images", {f"{n}.png": noise(n, 16) for n in ids})
    for split, own in (("train", ids[:5]), ("val", ids[5:])):
        images = [{"id": n, "file_name": f"{n}.png"} for n in own]
        owners = rng.permutation(own + own[: rng.integers(1, 4)]).tolist()
        start = [{"id": at, "image_id": n} for at, n in enumerate(owners)]
        captions = [it | {"caption": str(rng.choice(WORDS))} for it in start]
        boxes = [it | {"category_id": 5, "bbox": [1, 2, 3, 2 + it["id"]]} for it in start]
        for kind, found in (("captions", captions), ("instances", boxes)):
            content = {"images": images, "annotations": found}
            content |= {"categories": [{"id": 5, "name": "a"}]} if found is boxes else {}
            make_folder("in/annotations", {f"{kind}_{split}.json": json.dumps(content)})
    for ours in both_ways("in", seed):
        assert list(ours) == ["train", "val"]
        for split, ds in ours.items():
            texts, boxes = (
                COCO(f"in/annotations/{it}_{split}.json") for it in ("captions", "instances")
            )
            by_name = {image["file_name"]: n for n, image in texts.imgs.items()}
            assert sorted(sample["path"] for sample in ds) == sorted(by_name)
            for sample in ds:
                n = by_name[sample["path"]]
                assert sample["captions"] == [it["caption"] for it in texts.imgToAnns[n]]
                assert sample["boxes"].tolist() == corners(
                    [it["bbox"] for it in boxes.imgToAnns[n]]
                )


@seeds
def test_the_folders_of_voc_as_torchvision_reads_them(seed):
    from torchvision.datasets import VOCDetection, VOCSegmentation

    rng, files = np.random.default_rng(seed), {}
    for n in range(8):
        files |= {
            f"JPEGImages/{n}.jpg": picture(value=30 * n),
            f"Annotations/{n}.xml": xml(f"c{n % 3}"),
        }
    for kind, count in (("Main", 8), ("Segmentation", 5)):
        names = list(map(str, rng.permutation(count)))
        for split, own in (("train", names[:3]), ("val", names[3:]), ("trainval", names)):
            files[f"ImageSets/{kind}/{split}.txt"] = "\n".join(own) + "\n"
    files |= {f"SegmentationClass/{n}.png": mask(n) for n in range(5)}
    root = make_folder("in/VOCdevkit/VOC2012", files)
    for ours in both_ways("in", seed):
        assert list(ours) == ["train", "val"]
        for split, ds in ours.items():
            theirs = VOCDetection("in", image_set=split)
            assert {pixels(it["image"]): ds.box_classes[it["box_labels"][0]] for it in ds} == {
                pixels(image): found["annotation"]["object"][0]["name"] for image, found in theirs
            }
    for split in fastrec.write_splits("in", "masks", masks=root / "SegmentationClass"):
        assert {
            pixels(it["image"]): it["mask"].tobytes() for it in fastrec.Dataset(f"masks/{split}")
        } == {pixels(image): ids.tobytes() for image, ids in VOCSegmentation("in", image_set=split)}


@seeds
def test_class_folders_in_parts_and_as_a_pytorch_dataset(seed):
    import torch
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import ToTensor

    rng = np.random.default_rng(seed)
    folders = ["10", "2", "Ant", "ant/deep", "bee"]
    files = {f"{folders[n % 5]}/{n}.png": noise(n) for n in range(rng.integers(5, 12))}
    theirs = ImageFolder(make_folder("in", files))
    os.mkdir("parts")
    for part in range(2):
        make_zip(f"parts/set-00{part + 1}.zip", list(files.items())[part::2])
    stacked = torch.stack([ToTensor()(image) for image, _ in theirs])
    tensors = torch.utils.data.TensorDataset(stacked, torch.tensor(theirs.targets))
    backwards = torch.utils.data.Subset(theirs, range(len(theirs))[::-1])
    expected = sorted((pixels(image), label) for image, label in theirs)
    for number, src in enumerate(["in", "parts", theirs, backwards, tensors]):
        report = fastrec.write_dir(src, f"out{number}")
        ds = fastrec.Dataset(f"out{number}")
        assert sorted((pixels(it["image"]), it["label"]) for it in ds) == expected
        assert report.classes == ([] if src is tensors else theirs.classes)
        assert src is tensors or sorted(ds.column("path")) == sorted(files)


def test_normalised_tensors_are_refused():
    import torch

    src = torch.utils.data.TensorDataset(-torch.ones(1, 3, 8, 8), torch.zeros(1, dtype=int))
    with pytest.raises(fastrec.ImageError, match="Normalize"):
        fastrec.write_dir(src, "out")


def test_a_data_frame_gives_the_labels():
    import pandas as pd

    make_folder("in", {"a.png": noise(0), "b.png": noise(1)})
    frame = pd.DataFrame({"image": ["b.png", "a.png"], "kind": ["bee", "ant"], "age": [2, 1]})
    choices = [frame[["image", "kind"]], frame.set_index("image")[["kind"]]]
    for labels in (*choices, fastrec.LabelFile(frame, label="kind", extra=["age"])):
        fastrec.write_dir("in", "out", labels=labels, shuffle=False, if_exists="overwrite")
        assert fastrec.Dataset("out")[:]["class_name"] == ["ant", "bee"]
    assert fastrec.Dataset("out").columns("age")["age"].tolist() == [1, 2]
