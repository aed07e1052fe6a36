"""Every case is drawn from one recorded stream of numbers. Smaller numbers give a simpler case."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class Choices:
    def __init__(self, source: str | Sequence[int]) -> None:
        """`source` is a seed, or numbers to replay, after which all are 0."""
        self.random = random.Random(source) if isinstance(source, str) else None
        self.given = () if isinstance(source, str) else source
        self.made: list[int] = []

    def below(self, limit: int) -> int:
        if self.random:
            number = int(self.random.random() * limit)
        else:
            number = min(self.given[len(self.made)], limit - 1) if len(self.made) < len(self.given) else 0
        self.made.append(number)
        return number

    def between(self, least: int, most: int) -> int:
        return least + self.below(max(most - least, 0) + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, items: Sequence[Item]) -> Item:
        return items[self.below(len(items))]

    def of(self, *items: Item) -> Item:
        return self.pick(items)

    def maybe(self, item: Item, percent: int = 50) -> Item | None:
        return item if self.chance(percent) else None

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        rest = list(items)
        return [rest.pop(self.below(len(rest))) for _ in items]

    def size(self) -> int:
        return self.of(1, 2, 2, 3, 3, 4, 5)

    def shape(self, least_rank: int = 0, most_rank: int = 4) -> list[int]:
        return [self.size() for _ in range(self.between(least_rank, most_rank))]

    def stretched(self, shape: Sequence[int]) -> list[int]:
        """A shape that broadcasts to this one."""
        if not self.chance(50):
            return list(shape)
        return [1 if self.chance(30) else size for size in shape[self.below(len(shape) + 1) :]]

    def axis(self, rank: int) -> int:
        axis = self.below(max(rank, 1))
        return axis - max(rank, 1) if self.chance(35) else axis

    def axes(self, rank: int, least: int = 0) -> list[int]:
        some = self.shuffled(range(rank))[: self.between(least, rank)]
        return [axis - rank if self.chance(30) else axis for axis in some]

    def each(self, count: int, least: int, most: int) -> list[int]:
        return [self.between(least, most) for _ in range(count)]


def simpler(numbers: list[int], at: int) -> Iterator[list[int]]:
    for smaller in sorted({0, numbers[at] // 2, numbers[at] - 1}) if numbers[at] else ():
        yield [*numbers[:at], smaller, *numbers[at + 1 :]]


def shrunk(numbers: list[int], still_fails: Callable[[list[int]], bool]) -> list[int]:
    for at in reversed(range(len(numbers))):
        numbers = next(filter(still_fails, simpler(numbers, at)), numbers)
    return numbers
