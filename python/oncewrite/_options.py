"""Keywords as the JSON that fills the core's options. The core has every default, so `None` is left out."""

import json
import numbers
import os
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, Literal, Protocol, TypeAlias

from ._errors import UsageError

Path: TypeAlias = str | os.PathLike[str]
Duration: TypeAlias = str | float | timedelta
"""Text such as "12h", a number of seconds, a timedelta, or "forever"."""
Size: TypeAlias = str | int
"""Text such as "512MB", or a number of bytes."""
KeyColumns: TypeAlias = str | Iterable[str]
"""A column, several of them, a template, or "*" for the whole record."""
Compression: TypeAlias = Literal["none", "snappy", "gz"]


class ArrowStream(Protocol):
    """A pandas, Polars or Arrow table or column."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


def to_json(options: object) -> str:
    return json.dumps(options, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    # A set has no order, and the order of a key's columns is part of the key.
    if isinstance(value, Iterable) and not isinstance(value, set | frozenset):
        return list(value)
    raise UsageError(f"an option cannot be of type {type(value).__name__}")
