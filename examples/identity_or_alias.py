"""Under `control_dependencies`, `y = tf.identity(x)` waits for the increment, and `y = x` does not.

A control dependency attaches to the operations made inside the block. `tf.identity` makes one;
giving `x` a second name makes none. TensorFlow runs the graphs, and fastrec writes and reads the
logs.

    python examples/identity_or_alias.py [LOGDIR]
"""

import os
import sys

import tensorflow.compat.v1 as tf

from fastrec import summary


def log(logdir: str, use_identity: bool) -> None:
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.Variable(0, name="x", use_resource=False)
        with tf.control_dependencies([tf.assign_add(x, 1)]):
            y = tf.identity(x) if use_identity else x
        tf.summary.scalar("y", y)
        merged = tf.summary.merge_all()

        # Not the usual initializer: it groups its work by control edges of its own.
        session.run(x.initializer)
        with summary.FileWriter(logdir, session.graph) as writer:
            for step in range(5):
                writer.add_summary(session.run(merged), step)


def report(logdir: str) -> None:
    for name, run in summary.read(logdir, purge=True).items():
        print(f"{name}: y is {run.scalars['y'].value.astype(int).tolist()}")
        for node in run.graph.nodes.values():
            for earlier in node.control_inputs:
                print(f"{name}: {node.name} waits for {earlier}")


if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "logs/identity_or_alias"
    log(os.path.join(folder, "alias"), use_identity=False)
    log(os.path.join(folder, "identity"), use_identity=True)
    report(folder)
