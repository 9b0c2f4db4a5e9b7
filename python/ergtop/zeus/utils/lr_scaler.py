"""The learning rate for another batch size."""

import math
from dataclasses import dataclass


@dataclass
class SquareRootScaler:
    """For Adam and its kind. `lr` is the rate that suits the batch size `bs`."""

    bs: int
    lr: float

    def compute_lr(self, new_bs: int) -> float:
        return self.lr * math.sqrt(new_bs / self.bs)


@dataclass
class LinearScaler:
    """For SGD. `lr` is the rate that suits the batch size `bs`."""

    bs: int
    lr: float

    def compute_lr(self, new_bs: int) -> float:
        return self.lr * new_bs / self.bs
