"""The writer: takes steps from the app without making it wait, and turns them into records on a thread of its own."""

import atexit
import contextvars
import os
import sys
import threading
import time
import weakref
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from tracer import clock
from tracer.delivery import Delivery
from tracer.records import Step
from tracer.redaction import Proof, Search
from tracer.settings import Settings
from tracer.stores import Store

INTERVAL = 0.25
"""How often steps are sent to the store. Under load it is twice as long."""
SHORTEST_TURN, LONGEST_TURN = 0.002, 0.005
"""Under load the thread works about this long at a time. The app waits meanwhile, since they share one interpreter."""
STEPS_WORTH_A_TURN = 75
"""A turn leaves the processor's caches cold for both, which costs as much as ten heavy steps do."""
MAX_QUEUE = 50_000
"""In units of about 4 kB, of which a step with no values weighs one."""
STEPS_AT_ONCE = 100
"""Few enough that they are still in the processor's cache when they are encoded."""
UNFINISHED_AFTER = 2.0
LONGEST_BETWEEN_REVISIONS = 15.0
IDLE_AFTER = 30.0

_writers: "weakref.WeakSet[Writer]" = weakref.WeakSet()


class Pending(Protocol):
    """A step in the making."""

    @property
    def session(self) -> str: ...
    @property
    def began(self) -> float: ...
    def to_step(self) -> Step | Proof: ...


class Writer:
    """Its threads start with the first step, and end when there has been none for a while."""

    def __init__(self, store: Store, settings: Settings, source_text: Callable[[str], str | None]) -> None:
        self.store, self._settings, self._source_text = store, settings, source_text
        self._reset()
        _writers.add(self)

    def _reset(self) -> None:
        self._open: dict[int, Pending] = {}
        self._due: dict[tuple[int, float], float] = {}
        self._queue: deque[tuple[Pending, int]] = deque()
        self._queued = self._taken = 0
        """The weight of all the steps that have joined the queue, and of those that have left it."""
        self._overflow: deque[str] = deque()
        self._flushes: SimpleQueue[tuple[threading.Event | None, bool]] = SimpleQueue()
        """What wakes the thread: an event to set once it has flushed, if any, and whether the process is ending."""
        self._steps_per_turn = 16
        self._delivery = Delivery(self.store, self._settings, self._source_text)
        self._running = threading.Lock()
        self._asleep = True
        self._reported = 0

    def begin(self, pending: Pending) -> None:
        self._open[id(pending)] = pending
        if self._asleep:
            self._start()

    def finish(self, pending: Pending, weight: int = 1) -> None:
        self._open.pop(id(pending), None)
        if self._queued - self._taken < MAX_QUEUE:
            self._queued += weight
            self._queue.append((pending, weight))
            if len(self._queue) == self._steps_per_turn:
                self._flushes.put((None, False))
        else:
            self._overflow.append(pending.session)
        if self._asleep:
            self._start()

    def discard(self, pending: Pending) -> None:
        """Forget a step that has begun, and is not to be recorded after all."""
        self._open.pop(id(pending), None)

    def flush(self, timeout: float = 5.0, *, exiting: bool = False) -> bool:
        """True once every finished step is stored; False on timeout, or if one was dropped since the last call."""
        deadline, stored = clock.monotonic() + timeout, True
        if self._running.locked():
            encoded = threading.Event()
            self._flushes.put((encoded, exiting))
            self._start()
            stored = encoded.wait(timeout) and self._delivery.wait(deadline, patient=not exiting)
        reported, self._reported = self._reported, self._delivery.dropped
        return stored and reported == self._reported and not (self._asleep and self._queue)

    def _start(self) -> None:
        if not self._running.acquire(blocking=False):
            return
        self._asleep = False
        sender = _thread(self._delivery.run, "whatran-delivery")
        try:
            # In an empty context, so that neither thread is taken for part of the request that happened to start it.
            contextvars.Context().run(sender.start)
            contextvars.Context().run(_thread(lambda: self._run(sender), "whatran-writer").start)
        except RuntimeError:  # the interpreter is ending, or is out of threads
            if sender.is_alive():
                self._delivery.stop()
            self._asleep = True
            self._running.release()
        _flush_at_exit()

    def _run(self, sender: threading.Thread) -> None:
        busy = sent = clock.monotonic()
        interval = INTERVAL
        while clock.monotonic() - busy < IDLE_AFTER:
            flushed, exiting = None, False
            wait = 0 if len(self._queue) >= self._steps_per_turn else sent + interval - clock.monotonic()
            with suppress(Empty):
                flushed, exiting = self._flushes.get(timeout=max(0, wait))
            if len(self._queue) >= self._steps_per_turn:
                interval = 2 * INTERVAL
            self._take_finished()
            if flushed or clock.monotonic() >= sent + interval:
                self._take_unfinished(everything=exiting)
                sent, interval = clock.monotonic(), INTERVAL
                if self._delivery.send(thoroughly=bool(flushed)) or self._open:
                    busy = sent
            if flushed:
                flushed.set()
        self._delivery.stop()
        sender.join()
        self._asleep = True
        self._running.release()
        if self._queue or self._open or not self._flushes.empty():
            self._start()

    def _take_finished(self) -> None:
        waiting, began = len(self._queue), time.perf_counter()
        for start in range(0, waiting, STEPS_AT_ONCE):
            self._delivery.add(self._make_steps(min(STEPS_AT_ONCE, waiting - start)))
        if waiting and (spent := time.perf_counter() - began):
            turn = min(max(SHORTEST_TURN, STEPS_WORTH_A_TURN * spent / waiting), LONGEST_TURN)
            self._steps_per_turn = min(max(1, round(waiting * turn / spent)), 2 * self._steps_per_turn)
        if self._overflow:
            for session, count in Counter(self._overflow.popleft() for _ in range(len(self._overflow))).items():
                self._drop(session, count, "they come faster than they can be written")

    def _make_steps(self, count: int) -> list[Step]:
        take, made = self._queue.popleft, []
        for _ in range(count):
            pending, weight = take()
            self._taken += weight
            try:
                made.append(pending.to_step())
            except Exception as error:
                self._drop(pending.session, 1, f"recording one raised {type(error).__name__}")
        return self._corrected(made)

    def _corrected(self, made: list[Any]) -> list[Step]:
        if not (proofs := [each for each in made if type(each) is Proof]):
            return made
        search, steps = Search(proofs), []
        for each in made:
            try:
                steps.append(each.corrected(search) if type(each) is Proof else each)
            except Exception as error:
                self._drop(each.step.session, 1, f"redacting one raised {type(error).__name__}")
        return steps

    def _drop(self, session: str, count: int, why: str) -> None:
        self._delivery.drop(self._settings.project, session, count, why)

    def _take_unfinished(self, *, everything: bool) -> None:
        now, due = time.perf_counter(), {}
        for number, pending in self._open.copy().items():
            key = number, pending.began
            due[key] = self._due.get(key, pending.began + UNFINISHED_AFTER)
            if everything or now >= due[key]:
                due[key] = now + min(max(UNFINISHED_AFTER, (now - pending.began) / 4), LONGEST_BETWEEN_REVISIONS)
                # The step is changing under us. If it is lost this time, its next revision makes up for it.
                with suppress(Exception):
                    made = pending.to_step()
                    step = made.corrected(Search([made])) if isinstance(made, Proof) else made
                    if step.state == "unfinished":
                        self._delivery.add([step], unfinished=True)
        self._due = due


def flush(timeout: float = 5.0) -> bool:
    """True once every finished step of this process is stored.

    False on timeout, or if a step was dropped since the last call.
    """
    return flush_all(timeout, exiting=False)


def flush_all(timeout: float = 5.0, *, exiting: bool = True) -> bool:
    """When `exiting`, open steps are stored too, and a failing store is not waited for."""
    deadline = clock.monotonic() + timeout
    # One store that is down must not use up the time of the others, which carry on by themselves meanwhile.
    writers = sorted(_writers, key=lambda writer: writer._delivery.failing)
    outcomes = [writer.flush(max(0.0, deadline - clock.monotonic()), exiting=exiting) for writer in writers]
    return all(outcomes)


def _thread(work: Callable[[], None], name: str) -> threading.Thread:
    return threading.Thread(target=work, name=name, daemon=True)


_hooked_in: set[int] = set()


def _flush_at_exit() -> None:
    if os.getpid() not in _hooked_in:
        _hooked_in.add(os.getpid())
        # A child of multiprocessing may end without running atexit's functions.
        if (processes := sys.modules.get("multiprocessing")) and processes.parent_process():
            sys.modules["multiprocessing.util"].Finalize(None, flush_all, exitpriority=0)
        else:
            atexit.register(flush_all)


def _forget_parent() -> None:
    """The parent stores the steps that it had. The child has neither them nor the threads."""
    for writer in _writers:
        writer._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
