"""The `oncewrite` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command handles Ctrl-C itself. Python's handler would raise as well, once the command has returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
