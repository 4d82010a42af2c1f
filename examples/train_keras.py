"""Train a small classifier with Keras: python train_keras.py [FOLDER]

FOLDER holds one folder of images for each class. Without it, the example draws some shapes.
"""

import sys
import tempfile
from pathlib import Path

import keras
from shapes import draw_shapes

import fastrec
from fastrec import transforms as T

EPOCHS = 8


def build_model(classes: int) -> keras.Model:
    layers = [keras.Input((32, 32, 3))]
    for filters in (16, 32, 32):
        layers += [keras.layers.Conv2D(filters, 3, activation="relu"), keras.layers.MaxPool2D()]
    return keras.Sequential([*layers, keras.layers.Flatten(), keras.layers.Dense(classes)])


def main(work: Path) -> None:
    photos = sys.argv[1] if len(sys.argv) > 1 else draw_shapes(work / "shapes")
    fastrec.write_dir(photos, work / "records", size=36)
    dataset = fastrec.Dataset(work / "records").to_tuple("image", "label")
    train, validation = dataset.split(0.8, 0.2, stratify=True)

    normalize = T.Normalize(mean=0.5, std=0.25)
    augment = [T.RandomCrop(32), T.RandomHorizontalFlip(), normalize]
    train_batches = train.to_tensorflow(32, shuffle=True, transform=augment)
    validation_batches = validation.to_tensorflow(256, transform=[T.CenterCrop(32), normalize])

    keras.utils.set_random_seed(0)
    model = build_model(len(dataset.classes))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(3e-3), loss, metrics=["accuracy"])
    # The loader shuffles, so Keras need not.
    run = model.fit(
        train_batches, validation_data=validation_batches, epochs=EPOCHS, shuffle=False, verbose=2
    )
    print(f"validation accuracy {run.history['val_accuracy'][-1]:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
