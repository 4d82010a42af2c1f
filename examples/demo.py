"""Convert a folder of images and read it back: `python examples/demo.py [FOLDER]`."""

import sys
import tempfile
from pathlib import Path

import fastrec

OUTPUT = Path("demo-output")


def make_sample_folder(folder: Path) -> None:
    """Three classes of 100 crops, from photographs that scikit-image ships."""
    from PIL import Image
    from skimage import data

    photos = {"cat": data.chelsea(), "coffee": data.coffee(), "rocket": data.rocket()}
    for name, photo in photos.items():
        (folder / name).mkdir()
        for index in range(100):
            crop = Image.fromarray(photo[index // 2 :, index:])
            crop.save(folder / name / f"{index:03}.jpg", quality=90)


def demonstrate(src: Path) -> None:
    report = fastrec.write_dir(src, OUTPUT, size=227, on_error="skip", if_exists="overwrite")
    print(f"Converted {report.count:,} images to 227x227 in {report.seconds:.2f} s: {OUTPUT}/")
    for path, reason in report.skipped[:5]:
        print(f"  skipped {path!r}: {reason}")

    dataset = fastrec.Dataset(OUTPUT)
    print(f"Opened {len(dataset):,} records in {len(dataset.classes)} classes")
    number = len(dataset) // 2
    sample = dataset[number]
    print(
        f"Record {number} is {sample['path']!r}: {sample['image'].shape}, label {sample['label']}"
    )

    loader = fastrec.Loader(dataset.to_tuple("image", "label"), batch_size=8, shuffle=True)
    images, labels = next(iter(loader))
    print(f"A shuffled batch is {images.shape} {images.dtype}, with labels {labels.tolist()}")
    print(f"Verified the checksums of {fastrec.verify(OUTPUT).count:,} records")
    print(f'TensorFlow reads them with tf.data.TFRecordDataset(glob("{OUTPUT}/*.tfrecord"))')


def main() -> None:
    if len(sys.argv) > 1:
        demonstrate(Path(sys.argv[1]).expanduser())
        return
    with tempfile.TemporaryDirectory() as folder:
        make_sample_folder(Path(folder))
        demonstrate(Path(folder))


if __name__ == "__main__":
    try:
        main()
    except (fastrec.Error, OSError, ValueError) as error:
        sys.exit(f"demo: {error}")
