"""Makes a write happen once: claims, checkpoints, HFiles and the pipeline that joins them."""

from ._batch import Batch, Claim, Verdict
from ._checkpoints import Checkpoints
from ._claims import Claims, Stats
from ._errors import (
    Busy,
    Conflict,
    CorruptError,
    Error,
    Fenced,
    InputError,
    InternalError,
    Interrupted,
    StorageError,
    UsageError,
)
from ._hfile import Built, HFileBuilder, HFileReader
from ._native import VERSION, Cell
from ._pipeline import Delivery, Files, HFiles, Pipeline, Report, Rows, status

__version__ = VERSION

__all__ = [
    "Batch",
    "Built",
    "Busy",
    "Cell",
    "Checkpoints",
    "Claim",
    "Claims",
    "Conflict",
    "CorruptError",
    "Delivery",
    "Error",
    "Fenced",
    "Files",
    "HFileBuilder",
    "HFileReader",
    "HFiles",
    "InputError",
    "InternalError",
    "Interrupted",
    "Pipeline",
    "Report",
    "Rows",
    "Stats",
    "StorageError",
    "UsageError",
    "Verdict",
    "status",
]
