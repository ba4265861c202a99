"""Prints a Markdown table of oncewrite beside its peers, measured in one run.

usage: run.py [PART...]
"""

import importlib
import sys

from harness import row, scratch

PARTS = ["load", "large_load", "builder", "claims", "many_claims", "redis_claims", "bindings"]

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"no part named {', '.join(unknown)}; the parts are {', '.join(PARTS)}")
    row("work", "oncewrite", "peer", "ratio", "target")
    row(*["---"] * 5)
    for part in sys.argv[1:] or PARTS:
        importlib.import_module(f"parts.{part}").run()
    scratch()
