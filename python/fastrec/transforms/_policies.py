"""Policies, which draw from one set of colour changes and warps."""

from typing import Any

from .._arguments import integer, one_of
from . import _checks as check
from ._base import Transform
from ._checks import Fill

_MOST_BINS = 2**16


class _Policy(Transform):
    def __init__(self, interpolation: Any, fill: Fill) -> None:
        self.interpolation = check.warp_filter(interpolation)
        self.fill = check.fill_value(fill)


class RandAugment(_Policy):
    """Apply `num_ops` random operations, each at step `magnitude` of `num_magnitude_bins`.

    `interpolation` and `fill` are as for `RandomRotation`.
    """

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Any = "nearest",
        fill: Fill = None,
    ) -> None:
        bins = integer("num_magnitude_bins", num_magnitude_bins, 2, _MOST_BINS)
        self.num_ops = integer("num_ops", num_ops, 0, 1000)
        self.magnitude = integer("magnitude", magnitude, 0, bins - 1)
        self.num_magnitude_bins = bins
        super().__init__(interpolation, fill)


class TrivialAugmentWide(_Policy):
    """Apply one random operation, at a random one of `num_magnitude_bins` strengths.

    `interpolation` and `fill` are as for `RandomRotation`.
    """

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: Any = "nearest", fill: Fill = None
    ) -> None:
        self.num_magnitude_bins = integer("num_magnitude_bins", num_magnitude_bins, 2, _MOST_BINS)
        super().__init__(interpolation, fill)


class AutoAugment(_Policy):
    """Apply one of the pairs of operations that were learned on "imagenet", "cifar10" or "svhn".

    `interpolation` and `fill` are as for `RandomRotation`.
    """

    def __init__(
        self, policy: Any = "imagenet", interpolation: Any = "nearest", fill: Fill = None
    ) -> None:
        name = getattr(policy, "value", policy)
        self.policy = one_of("policy", name, ("imagenet", "cifar10", "svhn"))
        super().__init__(interpolation, fill)
