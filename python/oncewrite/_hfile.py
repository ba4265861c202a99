"""Writing and reading HFiles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, NoReturn

from . import _native
from ._errors import UsageError
from ._options import ArrowStream, Compression, Path, Size, given, to_json


class Built(NamedTuple):
    """What a builder published."""

    files: list[str]
    """For each family, in the order of their rows."""
    cells: int
    overwritten: int
    """The records and single cells that lost a cell to a repeat."""


class HFileBuilder(_native.Builder):
    """Sorts cells in memory, and writes them as a folder that HBase's bulk loader takes.

    Leaving a `with` block cleanly calls `finish`. An exception, or dropping the builder, publishes nothing.

    Args:
        out: The folder that gets a subfolder of files for each family.
        compression: The codec of the blocks.
        split_keys: The first row key of each region but the first. No file spans two regions.
        block_size: The size of a block before compression.
        max_file_size: A new file starts, between two rows, before the data would pass this size.
        on_repeat: What to do when the same row, column and timestamp come twice.
        timestamp: The timestamp of cells that have none, in milliseconds. By default, the present time.
    """

    built: Built | None = None
    """What `finish` returned, once it has."""

    def __new__(
        cls,
        out: Path,
        *,
        compression: Compression | None = None,
        split_keys: Iterable[bytes | str] | None = None,
        block_size: Size | None = None,
        max_file_size: Size | None = None,
        on_repeat: Literal["last", "first", "suffix", "error"] | None = None,
        timestamp: int | None = None,
    ) -> HFileBuilder:
        options = given(
            out=out,
            compression=compression,
            split_keys=split_keys,
            block_size=block_size,
            max_file_size=max_file_size,
            on_repeat=on_repeat,
            timestamp=timestamp,
        )
        return super().__new__(cls, to_json(options))

    def __reduce__(self) -> NoReturn:
        raise UsageError("a builder cannot be pickled: make one in each worker")

    def __enter__(self) -> HFileBuilder:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is not None:
            self.abandon()
        elif not self._is_ended():
            self.finish()

    def write(self, frame: ArrowStream, *, row_key: str, family: str | None = None) -> None:
        """Add a cell for each value of a pandas, Polars or Arrow table, as text. A null writes no cell.

        `row_key` is a column or a template. If one row is refused, none is added.
        """
        self._write(frame, to_json(given(row_key=row_key, family=family)))

    def finish(self) -> Built:
        """Sort, write and sync the files, and only then move them into place."""
        self.built = Built(**self._finish())
        return self.built


class HFileReader:
    """The cells of one HFile, in order. Every block's checksums are verified as it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reader = _native.Reader(path)

    def __iter__(self) -> Iterator[_native.Cell]:
        return _native.Reader(self._path)

    def info(self) -> dict[str, Any]:
        """What the file says about itself: `cells`, `bytes`, `compression`, `first_row`, `last_row` and more."""
        return self._reader.info()

    def verify(self) -> int:
        """Check every checksum, and the order and the count of the cells. Return the count."""
        return self._reader.verify()
