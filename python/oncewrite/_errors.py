"""One exception for each thing that the caller may have to do next."""


class Error(Exception):
    """The base of every exception of this package."""


class UsageError(Error, ValueError, TypeError):
    """An option or an argument is wrong: change the call."""


class InputError(Error, ValueError):
    """The input cannot be used as it is: mend it, or say how to read it."""


class Busy(Error):
    """Someone else still holds a key or a lock: try again later."""


class Fenced(Error):
    """The commit was recorded, but another owner had taken a key over: that write may have happened twice."""


class Conflict(Error):
    """A checkpoint is no longer where the caller expected it: load it again."""


class StorageError(Error):
    """A disk or a server failed: mend it and run again."""


class CorruptError(Error):
    """Stored data is damaged, or comes from a newer release: restore it, or upgrade."""


class Interrupted(Error):
    """The caller asked to stop. Nothing partial was published."""


class InternalError(Error):
    """A bug in this package: report it."""


_KINDS = (UsageError, InputError, Busy, Fenced, Conflict, StorageError, CorruptError, Interrupted, InternalError)

for _exception in (Error, *_KINDS):
    _exception.__module__ = "oncewrite"


def from_kind(kind: int, message: str) -> Error:
    """The exception for one of the core's error kinds, which count from 1."""
    return _KINDS[kind - 1](message)
