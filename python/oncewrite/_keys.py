"""What can be a key, and the text of the rarer kinds."""

import operator
from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone
from typing import Any, Protocol, SupportsIndex, TypeAlias
from uuid import UUID

from . import _native
from ._options import ArrowStream


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


Part: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex | UUID | date
Key: TypeAlias = Part | tuple[Part, ...]
Keys: TypeAlias = Iterable[Key] | ArrowStream | ArrowArray
EventTime: TypeAlias = float | datetime
EventTimes: TypeAlias = Iterable[EventTime] | ArrowStream | ArrowArray


def text_of(part: object) -> bytes | None:
    """The text that the same value has in a frame, or `None` if it makes no key."""
    if isinstance(part, datetime):
        if part != part:  # pandas' NaT
            return None
        is_utc = part.utcoffset() is not None
        epoch = datetime(1970, 1, 1, tzinfo=timezone.utc if is_utc else None)
        microseconds = (part - epoch) // timedelta(microseconds=1)
        return _native.timestamp_text(microseconds * 1000 + getattr(part, "nanosecond", 0), is_utc)
    if isinstance(part, date | UUID):
        return str(part).encode()
    if isinstance(part, SupportsIndex) and not isinstance(part, bool):
        try:
            return b"%d" % operator.index(part)
        except TypeError:  # an array has the method too
            return None
    return None
