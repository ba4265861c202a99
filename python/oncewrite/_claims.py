"""Claims."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, ParamSpec, Protocol, TypeVar, overload

from . import _frames, _native
from ._batch import Batch, Claim
from ._options import ArrowStream, Duration, KeyColumns, Path, given, to_json

if TYPE_CHECKING:
    from ._values import EventTime, EventTimes, Key, Keys

Frame = TypeVar("Frame", bound=ArrowStream)
P = ParamSpec("P")
R = TypeVar("R")


class Stats(NamedTuple):
    """The size of a store, and what one `Claims` has seen in this process."""

    claims: int
    """Live claims in all namespaces: counted in a small store, estimated from a sample in a large one."""
    bytes: int
    fresh: int
    duplicates: int
    busy: int
    too_old: int
    fenced: int
    lru_hits: int
    lru_entries: int


class _Once(Protocol):
    @overload
    def __call__(
        self, function: Callable[P, Coroutine[Any, Any, R]], /
    ) -> Callable[P, Coroutine[Any, Any, R | None]]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Callable[P, R | None]: ...


class Claims:
    """Atomic claims with a TTL. Threads, forked children and other processes may all share one store.

    A key is str, bytes, int, a UUID, a time, or a tuple of them; `42`, `"42"` and `b"42"` are one key.

    Args:
        location: A folder, a "redis://" URL, or ":memory:".
        ttl: How long a key stays claimed, from first sight.
        namespace: Keeps these keys apart from those of other namespaces in the same store.
        lease: How long the keys of an owner that has stopped renewing stay held.
        max_hold: How long a lease is renewed at most.
        timeout: How long to wait for keys that someone else holds, before raising `Busy`.
        time_unit: The unit of event times that are given as numbers.
        on_too_old: What to do with an event older than the TTL.
        prefix: What every key starts with in Redis. With "", the keys of a `SET NX` service count as committed.
        allow_eviction: Whether to use a Redis that may evict claims, and so let duplicates through.
        lru_size: How many committed keys to remember in front of Redis.
        server_timeout: How long to keep trying a Redis that does not answer.
    """

    def __init__(
        self,
        location: Path,
        ttl: Duration | None = None,
        *,
        namespace: str | None = None,
        lease: Duration | None = None,
        max_hold: Duration | None = None,
        timeout: Duration | None = None,
        time_unit: Literal["s", "ms", "us", "ns"] | None = None,
        on_too_old: Literal["reject", "skip", "write"] | None = None,
        prefix: str | None = None,
        allow_eviction: bool | None = None,
        lru_size: int | None = None,
        server_timeout: Duration | None = None,
    ) -> None:
        self.__setstate__(
            given(
                location=location,
                ttl=ttl,
                namespace=namespace,
                lease=lease,
                max_hold=max_hold,
                timeout=timeout,
                time_unit=time_unit,
                on_too_old=on_too_old,
                prefix=prefix,
                allow_eviction=allow_eviction,
                lru_size=lru_size,
                server_timeout=server_timeout,
            )
        )

    def __getstate__(self) -> dict[str, object]:
        return {**self._options, "location": self._claims.shared_location()}

    def __setstate__(self, options: dict[str, object]) -> None:
        self._options = options
        self._claims = _native.Claims(to_json(options))
        self._description = self._claims.description()

    def __repr__(self) -> str:
        return f"Claims({self._description!r}, ttl={self._options['ttl']!r})"

    def __enter__(self) -> Claims:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def claim(self, key: Key, *, event_time: EventTime | None = None) -> Claim[bool]:
        """Claim one key for a `with` block, which gets whether it is fresh."""
        keys = self._claims.key(key, event_time)
        return Claim(self._claims, lambda: keys, _is_fresh)

    def claim_many(self, keys: Keys, *, event_times: EventTimes | None = None) -> Claim[Batch]:
        """Claim keys, or an Arrow column of them, for a `with` block. It waits for those that others hold."""
        copied = self._claims.keys(keys, event_times)
        return Claim(self._claims, lambda: copied, Batch)

    def try_claim_many(self, keys: Keys, *, event_times: EventTimes | None = None) -> Claim[Batch]:
        """Like `claim_many`, but it never waits: the keys that others hold get the verdict `BUSY`."""
        copied = self._claims.keys(keys, event_times)
        return Claim(self._claims, lambda: copied, Batch, waits=False)

    def claim_rows(self, frame: Frame, key: KeyColumns, *, event_time: str | None = None) -> Claim[Frame]:
        """Claim the rows of a pandas, Polars or Arrow table for a `with` block, which gets the fresh ones."""
        keep, key_json = _frames.row_filter(frame), to_json(key)
        if (needed := _native.key_columns(key_json)) is not None:
            frame = _frames.narrowed(frame, needed if event_time is None else [*needed, event_time])
        # The keys are made as the block begins, which for `async with` is off the event loop.
        keys = functools.partial(self._claims.row_keys, frame, key_json, event_time)
        return Claim(self._claims, keys, lambda batch: keep(batch.fresh()))

    def once(self, key: str | Callable[..., Key], *, event_time: str | Callable[..., EventTime] | None = None) -> _Once:
        """Decorate a plain or async function so that it runs once for each key, and returns `None` for a duplicate.

        `key` and `event_time` are each a function of its arguments, or the name of one of them.
        """
        from . import _once  # inspect is slow to import

        def decorate(function: Callable[..., Any], /) -> Any:
            key_of, time_of = _once.from_arguments(function, key), _once.from_arguments(function, event_time)
            return _once.guard(function, lambda *a, **k: self.claim(key_of(*a, **k), event_time=time_of(*a, **k)))

        return decorate

    def set_nx(self, key: Key, *, event_time: EventTime | None = None) -> bool:
        """Claim and commit a key in one step, and say whether it was fresh. If the write then fails, it is lost."""
        return self._claims.set_nx(key, event_time)

    def set_nx_many(self, keys: Keys, *, event_times: EventTimes | None = None) -> list[bool]:
        """Like `set_nx`, for many keys."""
        return self._claims.set_nx_many(keys, event_times)

    def seen(self, keys: Keys) -> list[bool]:
        """Say which keys are committed, and claim nothing."""
        return self._claims.seen(keys)

    def forget(self, keys: Keys) -> int:
        """Make committed keys fresh again, as after a bad load. Return how many were committed."""
        return self._claims.forget(keys)

    def stats(self) -> Stats:
        """The size of the store, and what this object has seen."""
        return Stats(**self._claims.stats())

    def close(self) -> None:
        """Let go of the store. Batches that are open can still be committed."""
        self._claims.close()


def _is_fresh(batch: _native.Batch) -> bool:
    return batch.fresh()[0]
