"""Orders of records, for `Loader(sampler=...)` or PyTorch's `DataLoader`.

Each gives a new order every epoch, which depends on the seed and the epoch alone. In a `Loader`,
the epoch is the loader's, and so is the seed unless one is given. Elsewhere, each iteration is the
next epoch and the seed is 0 unless one is given. After `set_epoch`, the epoch is the one last set.
"""

from ._base import Sampler
from ._batches import Batches, Bucketed, ClassBatches
from ._blocks import BlockShuffled
from ._records import Balanced, Sequential, Shuffled, Weighted

__all__ = [
    "Balanced",
    "Batches",
    "BlockShuffled",
    "Bucketed",
    "ClassBatches",
    "Sampler",
    "Sequential",
    "Shuffled",
    "Weighted",
]

# Help and error messages then give the module that users import.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __dir__() -> list[str]:
    return __all__
