"""The random numbers of `engine/random.h`, so that an oracle can use the masks that Weir draws."""

from typing import Self

import torch
from torch import Tensor

WORD, HALF_WORD = 2**64, 2**32


def scramble64(x: int) -> int:
    x = (x + 0x9E3779B97F4A7C15) % WORD
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9 % WORD
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB % WORD
    return x ^ (x >> 31)


def scramble32(x: int) -> int:
    x = (x ^ (x >> 16)) * 0x85EBCA6B % HALF_WORD
    x = (x ^ (x >> 13)) * 0xC2B2AE35 % HALF_WORD
    return x ^ (x >> 16)


class RandomKey:
    def __init__(self, seed: int) -> None:
        self.key = scramble64(seed)

    def fork(self, *numbers: int) -> Self:
        """By each number in turn. A name forks by its bytes."""
        key = self
        for number in numbers:
            key = type(self)(key.key ^ scramble64(~number % WORD))
        return key

    def uniform(self, counter: int) -> float:
        """For a counter below 2^32."""
        high, low = divmod(self.key, HALF_WORD)
        return (scramble32((scramble32(counter ^ low) + high) % HALF_WORD) >> 8) / 2**24

    def mask(self, count: int, rate: float, step: int = 0) -> Tensor:
        """Weir's `random_mask`: ones, with a share `rate` of zeros."""
        key = self.fork(step)
        return torch.tensor([key.uniform(i) >= rate for i in range(count)], dtype=torch.float64)
