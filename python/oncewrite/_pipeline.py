"""The pipeline, its sources and its sinks."""

from __future__ import annotations

import itertools
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple, cast

from . import _native
from ._errors import UsageError
from ._options import ArrowStream, Compression, Duration, KeyColumns, Path, Size, given, to_json

_FETCH_SIZE = 2000


class Files:
    """CSV and TSV files as a source. A later run reads only what is new.

    Args:
        paths: Files, folders and glob patterns, or lists of them.
        delimiter: By default, the one of comma, tab, semicolon and bar that shows the named columns.
        header: Whether the files have a header.
        columns: The names of the columns, for files with no header or in place of its names.
        skip_lines: How many lines to pass over before looking for the header.
        quotes: Whether a field may stand in double quotes.
        encoding: For files with no byte-order mark. By default, strict UTF-8.
    """

    def __init__(
        self,
        *paths: Path | Iterable[Path],
        delimiter: str | None = None,
        header: bool | None = None,
        columns: Iterable[str] | None = None,
        skip_lines: int | None = None,
        quotes: bool | None = None,
        encoding: str | None = None,
    ) -> None:
        flat = [path for some in paths for path in ([some] if isinstance(some, str | os.PathLike) else some)]
        self._json = to_json(
            given(
                paths=flat,
                delimiter=delimiter,
                header=header,
                columns=columns,
                skip_lines=skip_lines,
                quotes=quotes,
                encoding=encoding,
            )
        )


class Rows:
    """Rows that you feed: an iterable of dicts, a DB-API cursor after `execute`, or sequences with `columns`.

    An iterable of dicts or named tuples, or a cursor, may also be given to `Pipeline` as it is.
    """

    def __init__(self, rows: Iterable[Any], *, columns: Iterable[str] | None = None) -> None:
        if isinstance(rows, str | bytes | os.PathLike | Mapping) or not (
            isinstance(rows, Iterable) or _is_cursor(rows)
        ):
            raise UsageError(f"the source must be Files, a table, a cursor or an iterable, not {type(rows).__name__}")
        if isinstance(columns, str):
            raise UsageError("`columns` must be a list of names, not a str")
        self._rows, self._columns = rows, None if columns is None else list(columns)
        self._is_partly_read = False

    @contextmanager
    def _reading(self) -> Iterator[tuple[Iterator[Any], list[str] | None]]:
        if self._is_partly_read:
            raise UsageError("a failed run took rows that it did not commit: feed them again, to a new Pipeline")
        self._is_partly_read = isinstance(self._rows, Iterator) or _is_cursor(self._rows)
        yield self._open()
        self._is_partly_read = False

    def _open(self) -> tuple[Iterator[Any], list[str] | None]:
        rows: Any = self._rows
        if not _is_cursor(rows):
            return iter(rows), self._columns
        # A cursor on the server may know its columns only once it has fetched.
        first = rows.fetchmany(_FETCH_SIZE)
        if rows.description is None:
            raise UsageError("the cursor has no result: execute a query first")
        rest = itertools.takewhile(len, map(rows.fetchmany, itertools.repeat(_FETCH_SIZE)))
        names = self._columns or [column[0] for column in rows.description]
        return itertools.chain(first, itertools.chain.from_iterable(rest) if first else ()), names


def _is_cursor(rows: object) -> bool:
    return hasattr(rows, "fetchmany") and hasattr(rows, "description")


class Delivery(list[dict[str, Any]]):
    """What a function that is the sink gets: a list of one batch's fresh records, each a dict."""

    def __init__(self, rows: Sequence[dict[str, Any]], id: str, offsets: dict[tuple[str, int], int]) -> None:
        super().__init__(rows)
        self.id = id
        """Records that are sent again after a crash come under another id."""
        self.offsets = offsets
        """Where reading goes on: `{(path, 0): byte offset}` for files, and otherwise `{("rows", 0): rows read}`."""


class HFiles:
    """Folders of HFiles as a sink: `out/batch-NUMBER-ID/FAMILY/FILE`, with the state in `out/_oncewrite`.

    `row_key` is a column or a template. The options after `family` are those of `HFileBuilder`.
    """

    def __init__(
        self,
        out: Path,
        *,
        row_key: str,
        family: str | None = None,
        compression: Compression | None = None,
        split_keys: Iterable[bytes | str] | None = None,
        block_size: Size | None = None,
        max_file_size: Size | None = None,
    ) -> None:
        options = given(
            out=out,
            row_key=row_key,
            family=family,
            compression=compression,
            split_keys=split_keys,
            block_size=block_size,
            max_file_size=max_file_size,
        )
        self._options = {"hfiles": options}


class Report(NamedTuple):
    """What one run committed: read = written + duplicates + rejected + filtered."""

    read: int
    written: int
    duplicates: int
    rejected: int
    filtered: int
    overwritten: int
    """Written records that lost a cell to a later record of the same batch."""
    batches: int
    folders: list[str]
    """The batches that wait to be loaded into HBase, in that order, including those left by earlier runs."""
    rejects: list[str]
    """The files that hold the rejected records, one JSON object a line."""
    first_reject: str | None
    warnings: list[str]


class Pipeline:
    """Moves records from a source to a sink, once for each key.

    Args:
        source: `Files`, a pandas, Polars or Arrow table, or `Rows`.
        key: What makes two records the same event, or `None` to write every record.
        sink: `HFiles`, or a function that writes a `Delivery`. A batch is committed once that has returned.
        ttl: How long a key stays claimed. For files and tables, forever by default.
        claims: A folder or a "redis://" URL. By default, a folder beside the sink's state.
        prefix: What every key starts with in Redis.
        allow_eviction: Whether to use a Redis that may evict claims, and so let duplicates through.
        state: A folder for what the sink cannot hold. A function needs one.
        memory: How much memory a batch may take.
        batch_age: How long a batch of `Rows` stays open.
        max_rejected: Stop past this many rejected records, or this share such as "25%".
    """

    def __init__(
        self,
        source: Files | ArrowStream | Rows | Iterable[Any],
        *,
        key: KeyColumns | None,
        sink: HFiles | Callable[[Delivery], object],
        ttl: Duration | None = None,
        claims: Path | None = None,
        prefix: str | None = None,
        allow_eviction: bool | None = None,
        state: Path | None = None,
        memory: Size | None = None,
        batch_age: Duration | None = None,
        max_rejected: int | str | None = None,
    ) -> None:
        if not (isinstance(sink, HFiles) or callable(sink)):
            raise UsageError(f"the sink must be HFiles or a function, not {type(sink).__name__}")
        options = given(
            sink=sink._options if isinstance(sink, HFiles) else None,
            ttl=ttl,
            claims=claims,
            prefix=prefix,
            allow_eviction=allow_eviction,
            state=state,
            memory=memory,
            batch_age=batch_age,
            max_rejected=max_rejected,
        )
        self._json = to_json({"key": key, **options})
        self._function = sink if callable(sink) else None
        is_known = isinstance(source, Files | Rows) or hasattr(source, "__arrow_c_stream__")
        self._source = source if is_known else Rows(cast("Iterable[Any]", source))

    def run(self) -> Report:
        """Read the source to its end. After a failure the committed batches stay, and another run does the rest."""
        source = self._source
        files = source._json if isinstance(source, Files) else None
        deliver = None if self._function is None else self._deliver
        with source._reading() if isinstance(source, Rows) else nullcontext() as rows:
            return Report(**_native.run_pipeline(self._json, files, source, rows, deliver))

    def _deliver(self, rows: list[dict[str, Any]], id: str, offsets: dict[tuple[str, int], int]) -> None:
        assert self._function is not None
        result = self._function(Delivery(rows, id, offsets))
        if isinstance(result, Awaitable | Generator | AsyncGenerator | Future | map):
            raise UsageError("the sink must write before it returns, so it cannot be async, lazy or return a future")


def status(out: Path) -> dict[str, Any]:
    """All that the runs into an output folder have committed, as `oncewrite status --json` prints it."""
    return _native.status(out)
