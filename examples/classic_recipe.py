"""The classic OpenCV script as one call: `python examples/classic_recipe.py FOLDER`.

That script lists a folder's .jpg files and then its .png files, resizes each to 227x227 with
`cv2.resize`, and writes the BGR bytes as `img_raw` with the file's position as `label`. This writes
the same records, to within rounding, and reads them back through TensorFlow 1's queues.
"""

import sys
from pathlib import Path

import fastrec


def write(folder: Path, dst: Path) -> None:
    paths = [*sorted(folder.glob("*.jpg")), *sorted(folder.glob("*.png"))]
    fastrec.write_dir(
        paths,
        dst,
        size=227,
        color="bgr",
        antialias=False,
        exact=True,
        shuffle=False,
        labels=list(range(len(paths))),
    )


def read_batch(path: Path, batch_size: int = 8):
    """One shuffled batch of images and labels. Nothing here needs fastrec."""
    import tensorflow.compat.v1 as tf

    with tf.Graph().as_default():
        _, record = tf.TFRecordReader().read(tf.train.string_input_producer([str(path)]))
        spec = {
            "img_raw": tf.FixedLenFeature([], tf.string),
            "label": tf.FixedLenFeature([], tf.int64),
        }
        features = tf.parse_single_example(record, spec)
        image = tf.reshape(tf.decode_raw(features["img_raw"], tf.uint8), [227, 227, 3])
        batch = tf.train.shuffle_batch(
            [image, features["label"]], batch_size, capacity=100, min_after_dequeue=10, seed=0
        )
        with tf.Session() as session:
            coordinator = tf.train.Coordinator()
            threads = tf.train.start_queue_runners(session, coordinator)
            try:
                return session.run(batch)
            finally:
                coordinator.request_stop()
                coordinator.join(threads)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: classic_recipe.py FOLDER")
    write(Path(sys.argv[1]), Path("test.tfRecord"))
    images, labels = read_batch(Path("test.tfRecord"))
    print(f"test.tfRecord gave images of shape {images.shape} with labels {labels}")
