"""Claims from an event loop. Threads do the I/O and the loop does the waiting, so waiters never use up the threads."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from . import _native

T = TypeVar("T")


async def to_the_end(
    work: Callable[[], T], undo: Callable[[], object] = lambda: None, hurry: Callable[[], object] = lambda: None
) -> T:
    """Run `work` on a thread. A thread cannot be cancelled, so a cancellation calls `hurry`, waits, and `undo`es."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    cancellation = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancellation = error
            hurry()
    if cancellation is None:
        return future.result()
    if future.exception() is None:
        await to_the_end(undo)
    raise cancellation


async def enter(
    claims: _native.Claims, keys: Callable[[], _native.Keys], open_batch: Callable[[_native.Batch], T], *, waits: bool
) -> T:
    held: _native.Attempt | _native.Batch | None = None
    is_cancelled = False

    def step() -> tuple[T] | float:
        nonlocal held
        if not waits:
            held = claims.try_claim(keys())
            return (open_batch(held),)
        match (held if isinstance(held, _native.Attempt) else claims.attempt(keys())).step(lambda: is_cancelled):
            case _native.Batch() as batch:
                held = batch
                return (open_batch(batch),)
            case attempt, pause:
                held = attempt
                return pause

    def hurry() -> None:
        nonlocal is_cancelled
        is_cancelled = True

    def abandon() -> None:
        if held is not None:
            held.abandon()

    while not isinstance(outcome := await to_the_end(step, abandon, hurry), tuple):
        try:
            await asyncio.sleep(outcome)
        except asyncio.CancelledError:
            await to_the_end(abandon)
            raise
    return outcome[0]
