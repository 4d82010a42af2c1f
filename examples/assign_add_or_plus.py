"""`assign_add` changes a variable, and `+` does not.

TensorFlow runs the graph, and fastrec writes and reads the log.

    python examples/assign_add_or_plus.py [LOGDIR]
"""

import sys

import tensorflow.compat.v1 as tf

from fastrec import summary


def log(logdir: str) -> None:
    with tf.Graph().as_default(), tf.Session() as session:
        assigned = tf.Variable(0, name="assigned", use_resource=False)
        added = tf.Variable(0, name="added", use_resource=False)
        tf.summary.scalar("assign_add", tf.assign_add(assigned, 1))
        tf.summary.scalar("plus", added + 1)
        merged = tf.summary.merge_all()

        session.run(tf.global_variables_initializer())
        with summary.FileWriter(logdir, session.graph) as writer:
            for step in range(5):
                writer.add_summary(session.run(merged), step)


def report(logdir: str) -> None:
    run = summary.read(logdir, purge=True)["."]
    for tag, series in run.scalars.items():
        print(f"{tag}: {series.value.astype(int).tolist()}")
    for node in run.graph.nodes.values():
        if node.op.startswith("Assign"):
            print(f"{node.name} is colocated with {', '.join(node.colocated_with)}")


if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "logs/assign_add_or_plus"
    log(folder)
    report(folder)
