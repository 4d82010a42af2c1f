"""Two ranks as processes, which make an epoch of JPEG crops whenever they are told to."""

import contextlib
import json
import subprocess
import sys
import time

import fastrec
from fastrec.transforms import RandomHorizontalFlip, RandomResizedCrop

BATCH, RANKS = 256, 2


def crop_loader(url, opening, window=None, **options):
    """With a `window` the order is `BlockShuffled`, and otherwise `shuffle=True`."""
    dataset = fastrec.Dataset(url, **opening).to_tuple("image", "label")
    sampler = fastrec.samplers.BlockShuffled(dataset, window) if window else None
    recipe = [RandomResizedCrop(224), RandomHorizontalFlip()]
    return fastrec.Loader(dataset, BATCH, not window, sampler=sampler, transform=recipe, **options)


@contextlib.contextmanager
def ranks_of(url, opening, window=None):
    """Gives a function that times an epoch of both ranks. The first also opens the dataset."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as stack:
        commands = [[__file__, json.dumps([url, opening, window, rank])] for rank in range(RANKS)]
        ranks = [
            stack.enter_context(subprocess.Popen([sys.executable, *it], **pipes)) for it in commands
        ]
        assert [rank.stdout.readline() for rank in ranks] == ["ready\n"] * RANKS

        def epoch():
            start = time.perf_counter()
            for rank in ranks:
                print(file=rank.stdin, flush=True)
            count = sum(int(rank.stdout.readline()) for rank in ranks)
            return count / (time.perf_counter() - start)

        yield epoch


if __name__ == "__main__":
    *arguments, rank = json.loads(sys.argv[1])
    loader = None
    print("ready", flush=True)
    for _ in sys.stdin:
        loader = loader or crop_loader(*arguments, rank=rank, world_size=RANKS, num_workers=1)
        print(sum(len(labels) for _, labels in loader), flush=True)
