"""Checkpoints."""

from __future__ import annotations

import os
from typing import TypeAlias

from . import _native
from ._options import Path

Offsets: TypeAlias = dict[tuple[str, int], int]


class Checkpoints:
    """For each (topic, partition), the NEXT offset to read. Threads and processes may share one folder."""

    def __init__(self, location: Path) -> None:
        self._checkpoints = _native.Checkpoints(location)

    def __reduce__(self) -> tuple[type[Checkpoints], tuple[Path]]:
        return Checkpoints, (self._checkpoints.path(),)

    def __repr__(self) -> str:
        return f"Checkpoints({os.fspath(self._checkpoints.path())!r})"

    def load(self) -> Offsets:
        """The offsets of all partitions that were ever committed."""
        return self._checkpoints.load()

    def commit(self, offsets: Offsets, *, expected: Offsets | None = None) -> None:
        """Store `offsets` durably, all or none. Other partitions stay as they are.

        With `expected`, raise `Conflict` unless each of these partitions still has the offset that `expected` gives
        it, or has none where `expected` gives none.
        """
        self._checkpoints.commit(offsets, expected)
