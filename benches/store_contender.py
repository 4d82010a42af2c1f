"""A loader of JPEG crops in a process of its own, which makes an epoch whenever it is told to.

Contenders cannot share a process: once obstore has run in it, litdata's forked workers hang.
"""

import contextlib
import json
import os
import subprocess
import sys

import fastrec
from fastrec.transforms import RandomHorizontalFlip, RandomResizedCrop
from measure import processor_seconds

BATCH = 256


def crop_loader(url, opening, window=None, **options):
    """With a `window` the order is `BlockShuffled`, and otherwise `shuffle=True`."""
    dataset = fastrec.Dataset(url, **opening).to_tuple("image", "label")
    sampler = fastrec.samplers.BlockShuffled(dataset, window) if window else None
    recipe = [RandomResizedCrop(224), RandomHorizontalFlip()]
    return fastrec.Loader(dataset, BATCH, not window, sampler=sampler, transform=recipe, **options)


class Contender:
    def __init__(self, process):
        self._process = process

    def start_epoch(self, **arguments):
        """With `arguments` it first makes a new loader of them."""
        print(json.dumps(arguments, default=str), file=self._process.stdin, flush=True)

    def processor_seconds(self):
        return processor_seconds(self._process.pid)

    def labels(self):
        """Waits for the epoch, and gives the labels of each batch."""
        return json.loads(self._process.stdout.readline())


@contextlib.contextmanager
def contender(name, environment=None):
    """`name` is "fastrec" or a peer's. The libraries have been imported when this returns."""
    command, pipe = [sys.executable, __file__, name], subprocess.PIPE
    environment = os.environ | (environment or {})
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:
        assert process.stdout.readline() == "ready\n"
        try:
            yield Contender(process)
        finally:
            process.stdin.close()
            process.wait()


def serve(name):
    answers, sys.stdout = sys.stdout, sys.stderr
    if name == "fastrec":
        make = crop_loader
    else:
        from streaming_peers import PEERS

        make = PEERS[name].loader
    print("ready", file=answers, flush=True)
    for line in sys.stdin:
        if arguments := json.loads(line):
            loader = make(**arguments)
        print(json.dumps([labels.tolist() for _, labels in loader]), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
