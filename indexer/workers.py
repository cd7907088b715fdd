"""Reads many files on every core.

Workers are fresh interpreters that import only the indexer. `multiprocessing` won't do: forking is unsafe in a process
with threads, and spawning runs the user's script again unless it has a `__main__` guard.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec

from indexer.discovery import Source
from indexer.reading import Reading, read

BYTES_PER_WORKER = 400_000
"""Less source than this is read in the time that a worker takes to start."""
BYTES_PER_BATCH = 100_000
MAX_WORKERS = 16
BOOT = "import sys; sys.path += sys.argv[1:]; from indexer.workers import serve; serve()"


def read_all(sources: Sequence[tuple[Source, int]]) -> Iterator[Reading]:
    """The readings of sources, which come with their sizes, in the same order."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cores, MAX_WORKERS, sum(size for _, size in sources) // BYTES_PER_WORKER)
    # Where Python is embedded or frozen, sys.executable is the host program, which must not be started.
    is_python = os.path.basename(sys.executable or "").lower().startswith(("python", "pypy"))
    if count < 2 or not is_python or getattr(sys, "frozen", False):
        yield from (read(source) for source, _ in sources)
        return
    crew = _Crew()
    pool = ThreadPoolExecutor(count, "whatran-index")
    try:
        for readings in pool.map(crew.read, _batches(sources)):
            yield from readings
    finally:
        pool.shutdown(cancel_futures=True)
        crew.dismiss()


def serve() -> None:
    """Be a worker, until the other end of standard input closes."""
    gc.disable()  # syntax trees are many objects with no cycles, and collecting them takes a third of the time
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        while True:
            batch = msgspec.msgpack.decode(pickle.load(sys.stdin.buffer), type=list[Source])
            pickle.dump(msgspec.msgpack.encode([read(source) for source in batch]), sys.stdout.buffer)
            sys.stdout.buffer.flush()
            gc.collect(0)


class _Crew:
    """One worker for each thread that asks."""

    def __init__(self) -> None:
        self._workers: dict[int, subprocess.Popen[bytes]] = {}

    def read(self, batch: list[Source]) -> list[Reading]:
        try:
            worker = self._workers.get(threading.get_ident()) or self._hire()
            assert worker.stdin and worker.stdout
            pickle.dump(msgspec.msgpack.encode(batch), worker.stdin)
            worker.stdin.flush()
            return msgspec.msgpack.decode(pickle.load(worker.stdout), type=list[Reading])
        except (OSError, EOFError, pickle.UnpicklingError):  # it could not start, or was killed
            return [read(source) for source in batch]

    def _hire(self) -> "subprocess.Popen[bytes]":
        homes = [os.path.dirname(os.path.dirname(file)) for file in (__file__, msgspec.__file__)]
        command = [sys.executable, "-P", "-S", "-c", BOOT, *homes]
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        worker = self._workers[threading.get_ident()] = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
        )
        return worker

    def dismiss(self) -> None:
        for worker in self._workers.values():
            with suppress(OSError), worker:
                worker.kill()


def _batches(sources: Sequence[tuple[Source, int]]) -> Iterator[list[Source]]:
    batch: list[Source] = []
    total = 0
    for source, size in sources:
        batch.append(source)
        if (total := total + size) >= BYTES_PER_BATCH:
            yield batch
            batch, total = [], 0
    yield batch
