"""Does a job for many files, on every core if there are enough of them.

Workers are fresh interpreters that import only the indexer. `multiprocessing` won't do: forking is unsafe in a process
with threads, and spawning runs the user's script again unless it has a `__main__` guard.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")
R = TypeVar("R")

BYTES_PER_WORKER = 400_000
"""Less source than this is read in the time that a worker takes to start."""
BYTES_PER_BATCH = 100_000
MAX_WORKERS = 16
BOOT = "import sys; sys.path += sys.argv[1:]; from indexer.worker import serve; serve()"


class Crew:
    """Its workers start when a job needs them, and stay for the next until `close`."""

    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        # Where Python is embedded or frozen, sys.executable is the host program, which must not be started.
        is_python = os.path.basename(sys.executable or "").lower().startswith(("python", "pypy"))
        size = min(cores, MAX_WORKERS) if is_python and not getattr(sys, "frozen", False) else 1
        self._workers = [_Worker() for _ in range(size)]
        self._pool = ThreadPoolExecutor(size, "whatran-index")

    def map(self, job: Callable[[T], R], items: Sequence[tuple[T, int]]) -> Iterator[R]:
        """The job's results, in order. Each item comes with its cost: the bytes of source that take as long to read."""
        needed = self._workers[: sum(cost for _, cost in items) // BYTES_PER_WORKER]
        if len(needed) < 2:
            yield from (job(item) for item, _ in items)
            return
        idle: SimpleQueue[_Worker] = SimpleQueue()
        order = pickle.dumps(job)
        for worker in needed:
            worker.order = order
            idle.put(worker)

        def hand_out(batch: list[T]) -> list[R] | None:
            worker = idle.get()
            try:
                return worker.ask(batch)
            finally:
                idle.put(worker)

        batches = list(_batches(items))
        for batch, results in zip(batches, self._pool.map(hand_out, batches), strict=True):
            yield from map(job, batch) if results is None else results

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.dismiss()


class _Worker:
    def __init__(self) -> None:
        self.order = b""
        """A job that it has yet to be told of."""
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, batch: list[Any]) -> list[Any] | None:
        """None if it could not start, or was killed."""
        try:
            process = self._process = self._process or _started()
            assert process.stdin and process.stdout
            order, self.order = self.order, b""
            process.stdin.writelines((order, pickle.dumps(batch)))
            process.stdin.flush()
            return list(pickle.load(process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def dismiss(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()


def _started() -> "subprocess.Popen[bytes]":
    homes = [os.path.dirname(os.path.dirname(file)) for file in (__file__, msgspec.__file__)]
    command = [sys.executable, "-P", "-S", "-c", BOOT, *homes]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    )


def _batches(items: Sequence[tuple[T, int]]) -> Iterator[list[T]]:
    batch: list[T] = []
    total = 0
    for item, cost in items:
        batch.append(item)
        if (total := total + cost) >= BYTES_PER_BATCH:
            yield batch
            batch, total = [], 0
    yield batch
