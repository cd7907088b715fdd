"""Benchmarks. `python -m benchmarks` runs them all."""

import os

# An installed package has its bytecode, so the processes that are timed may keep theirs. A median leaves out the round
# that compiles it.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
