"""Sequences too long to hold as objects."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

T = TypeVar("T")


class Lazy(Sequence[T]):
    """Each item is made when it is asked for, and not kept. A slice is a list."""

    def __init__(self, length: int, make: Callable[[int], T]) -> None:
        self._places, self._make = range(length), make

    def __len__(self) -> int:
        return len(self._places)

    @overload
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> list[T]: ...
    def __getitem__(self, at: Any) -> Any:
        return [*map(self._make, self._places[at])] if isinstance(at, slice) else self._make(self._places[at])

    def __iter__(self) -> Iterator[T]:
        return map(self._make, self._places)


def mapped(make: Callable[[Any], T], items: Sequence[Any]) -> Lazy[T]:
    return Lazy(len(items), lambda at: make(items[at]))


def blocks(length: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, length)) for start in range(0, length, size))
