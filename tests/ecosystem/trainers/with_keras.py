"""Trains with Keras, and saves how often the model had each record in each epoch.

With a port and a rank as arguments, it is one of two JAX processes.
"""

import json
import sys
from pathlib import Path

import numpy as np

import fastrec

rank, processes = 0, 1
if len(sys.argv) > 1:
    import jax

    sys.modules["tensorflow"] = None  # As if it were not installed.

    address, rank, processes = f"127.0.0.1:{sys.argv[1]}", int(sys.argv[2]), 2
    jax.config.update("jax_cpu_collectives_implementation", None)
    jax.distributed.initialize(
        address, 2, rank, cluster_detection_method="deactivate", coordinator_bind_address=address
    )

import keras  # noqa: E402


class Tally(keras.metrics.Metric):
    """Adds up the targets, which are one-hot ids."""

    def __init__(self):
        super().__init__(name="tally")
        self.counts = self.add_variable((24,), "zeros")

    def update_state(self, targets, outputs, sample_weight=None):
        self.counts.assign_add(keras.ops.sum(targets, axis=0))

    def result(self):
        return self.counts * 1


ds = fastrec.Dataset("n.tfrecord", {"id": fastrec.features.Fixed("int64")})
one_hot = ds.map(lambda sample: (np.eye(24, dtype="float32")[sample["id"]],) * 2)
results = {}
# The second run has four batches on each rank, and takes two of them in each of Keras's epochs.
for run, batch_size, steps in (("whole", 5, None), ("halves", 6 // processes, 2)):
    loader = fastrec.Loader(one_hot, batch_size, shuffle=True, rank="auto")
    model = keras.Sequential([keras.layers.Dense(24)])
    model.compile(keras.optimizers.SGD(5.0), "mse", metrics=[Tally()])
    history = model.fit(loader.to_keras(), epochs=4, steps_per_epoch=steps, verbose=0).history
    results[run] = {
        "counts": np.array(history["tally"], int).tolist(),
        "loss": history["loss"],
        "steps": int(model.optimizer.iterations.numpy()),
        "epoch": loader.epoch,
    }
Path(f"keras-{rank}.json").write_text(json.dumps(results))
