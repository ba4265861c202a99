"""The pipeline, its sources and its sinks."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _native
from ._errors import UsageError
from ._options import ArrowStream, Compression, Duration, KeyColumns, Path, Size, given, to_json


class Files:
    """CSV and TSV files as a source. A later run reads only what is new.

    Args:
        paths: Files, folders and glob patterns, or lists of them.
        delimiter: By default, the one of comma, tab, semicolon and bar that shows the named columns.
        header: Whether the files have a header.
        columns: The names of the columns, for files with no header or in place of its names.
        quotes: Whether a field may stand in double quotes.
        encoding: For files with no byte-order mark. By default, strict UTF-8.
    """

    def __init__(
        self,
        *paths: Path | Iterable[Path],
        delimiter: str | None = None,
        header: bool | None = None,
        columns: Iterable[str] | None = None,
        quotes: bool | None = None,
        encoding: str | None = None,
    ) -> None:
        flat = [path for some in paths for path in ([some] if isinstance(some, str | os.PathLike) else some)]
        self._json = to_json(
            given(paths=flat, delimiter=delimiter, header=header, columns=columns, quotes=quotes, encoding=encoding)
        )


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
    """The folder of each batch, in the order to load them."""
    rejects: list[str]
    """The files that hold the rejected records, one JSON object a line."""
    first_reject: str | None
    warnings: list[str]


class Pipeline:
    """Moves records from a source to a sink, once for each key.

    Args:
        source: `Files`, or a pandas, Polars or Arrow table.
        key: What makes two records the same event, or `None` to write every record.
        sink: `HFiles`.
        ttl: How long a key stays claimed. By default, forever.
        claims: A folder or a "redis://" URL. By default, a folder beside the sink's state.
        prefix: What every key starts with in Redis.
        allow_eviction: Whether to use a Redis that may evict claims, and so let duplicates through.
        memory: How much memory a batch may take.
        max_rejected: Stop past this many rejected records, or this share such as "25%".
    """

    def __init__(
        self,
        source: Files | ArrowStream,
        *,
        key: KeyColumns | None,
        sink: HFiles,
        ttl: Duration | None = None,
        claims: Path | None = None,
        prefix: str | None = None,
        allow_eviction: bool | None = None,
        memory: Size | None = None,
        max_rejected: int | str | None = None,
    ) -> None:
        if not isinstance(sink, HFiles):
            raise UsageError(f"the sink must be HFiles, not {type(sink).__name__}")
        options = given(
            sink=sink._options,
            ttl=ttl,
            claims=claims,
            prefix=prefix,
            allow_eviction=allow_eviction,
            memory=memory,
            max_rejected=max_rejected,
        )
        self._source, self._json = source, to_json({"key": key, **options})

    def run(self) -> Report:
        """Read the source to its end. After a failure the committed batches stay, and another run does the rest."""
        files = self._source._json if isinstance(self._source, Files) else None
        return Report(**_native.run_pipeline(self._json, files, self._source))


def status(out: Path) -> dict[str, Any]:
    """All that the runs into an output folder have committed, as `oncewrite status --json` prints it."""
    return _native.status(out)
