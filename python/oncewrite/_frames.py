"""What pandas, Polars and Arrow each do in their own way. None of them is imported unless the caller has done so."""

import sys
from collections.abc import Callable
from typing import Any

from ._errors import UsageError


def _is(frame: object, library: str, *names: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(frame, tuple(getattr(module, name) for name in names))


def row_filter(frame: Any) -> Callable[[list[bool]], Any]:
    """A function that keeps some rows of `frame`, in a frame of the same type."""
    if _is(frame, "pandas", "DataFrame"):
        return lambda keep: frame.loc[sys.modules["numpy"].array(keep, dtype=bool)]
    if _is(frame, "polars", "DataFrame"):
        polars = sys.modules["polars"]
        return lambda keep: frame.filter(polars.Series(keep, dtype=polars.Boolean))
    if _is(frame, "pyarrow", "Table", "RecordBatch"):
        arrow = sys.modules["pyarrow"]
        return lambda keep: frame.filter(arrow.array(keep, arrow.bool_()))
    raise UsageError(f"a frame must be a pandas, Polars or Arrow table, not {type(frame).__name__}")


def narrowed(frame: Any, columns: list[str]) -> Any:
    """`frame` with no more than it needs to have `columns`. pandas converts all that it hands over, and may fail to."""
    if _is(frame, "pandas", "DataFrame") and all(column in frame.columns for column in columns):
        return frame[list(dict.fromkeys(columns))]
    return frame


def with_named_index(frame: Any) -> Any:
    """A named index as columns. Of one that happens to be a range, pandas would hand over only a note."""
    if not _is(frame, "pandas", "DataFrame"):
        return frame
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)
