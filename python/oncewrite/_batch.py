"""A claim as a context manager, and the batch that it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import cached_property
from typing import Generic, NoReturn, TypeVar

from . import _native
from ._errors import UsageError

T = TypeVar("T", covariant=True)


class Verdict(IntEnum):
    """What a claim found."""

    DUPLICATE = 0
    """The key is committed, or came earlier in the same call: drop the record."""
    FRESH = 1
    """The key is now the caller's: write the record."""
    BUSY = 2
    """A live owner holds the key: neither write nor drop the record."""
    TOO_OLD = 3
    """The event is older than the TTL, and `on_too_old` says to skip it."""

    def __bool__(self) -> bool:
        """True only for a record that is to be written."""
        return self is Verdict.FRESH


class Batch:
    """The verdicts for the keys of one call, and the lease on the fresh ones."""

    def __init__(self, batch: _native.Batch) -> None:
        self._batch = batch

    @cached_property
    def fresh(self) -> list[bool]:
        """For each key, whether the caller is to write it."""
        return self._batch.fresh()

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """For each key, what the claim found."""
        return list(map(list(Verdict).__getitem__, self._batch.verdicts()))

    def release(self, rows: Iterable[int]) -> list[int]:
        """Free the keys of these rows, whose writes failed. Return every row that carries one, repeats included."""
        numbers = list(rows)
        if any(isinstance(row, bool) for row in numbers):
            raise UsageError("the rows are given by their numbers, and not as a mask")
        return self._batch.release(numbers)

    def commit(self) -> None:
        """Record now, and not at the end of the block, that the fresh keys were written."""
        self._batch.commit()

    def abandon(self) -> None:
        """Free all the keys now."""
        self._batch.abandon()


class Claim(Generic[T]):
    """Claims keys as a `with` or `async with` block begins. A clean exit commits them; an exception releases them."""

    __slots__ = ("_batch", "_claims", "_keys", "_result", "_waits")

    def __init__(
        self,
        claims: _native.Claims,
        keys: Callable[[], _native.Keys],
        result: Callable[[_native.Batch], T],
        *,
        waits: bool = True,
    ) -> None:
        self._claims, self._keys, self._result, self._waits = claims, keys, result, waits

    def __bool__(self) -> NoReturn:
        raise UsageError("a claim gives its verdict in a `with` block; `set_nx` gives one at once")

    def __reduce__(self) -> NoReturn:
        raise UsageError("a claim cannot be pickled: pickle the Claims, and claim in the worker")

    def __enter__(self) -> T:
        return self._open((self._claims.claim if self._waits else self._claims.try_claim)(self._keys()))

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            self._batch.finish()
        else:
            self._batch.abandon()

    async def __aenter__(self) -> T:
        from . import _asyncio  # asyncio takes longer to import than all of this package

        return await _asyncio.enter(self._claims, self._keys, self._open, waits=self._waits)

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        from . import _asyncio

        await _asyncio.to_the_end(lambda: self.__exit__(failure))

    def _open(self, batch: _native.Batch) -> T:
        self._batch = batch
        try:
            return self._result(batch)
        except BaseException:
            batch.abandon()
            raise
