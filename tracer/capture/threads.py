"""Carries a step into the threads that work for it. Only our own ContextVar goes along."""

import dis
import sys
import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial, wraps
from threading import get_ident
from types import CodeType, MethodType, ModuleType, coroutine
from typing import Any

from wrapt import wrap_function_wrapper

from tracer.capture import backend
from tracer.capture.trail import Trail, current
from tracer.capture.unwrap import layers
from tracer.imports import when_imported
from tracer.tracebacks import hide_wrapper

TAKES_JOBS = frozenset({"get", "get_nowait", "pop", "popleft", "recv", "accept"})
NOT_FOLLOWED = "A thread started here was not followed, because it may go on to take jobs from other steps."


@cache
def install() -> None:
    submit: Callable[..., Any] = ThreadPoolExecutor.submit
    start = threading.Thread.start

    @wraps(submit)
    def submit_for_step(executor: ThreadPoolExecutor, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (trail := current.get()) is not None and not trail.closed and not _pickles_jobs(executor):
            job = partial(run_for, trail, job)
        return submit(executor, job, *args, **kwargs)

    @wraps(start)
    def start_for_step(thread: threading.Thread) -> None:
        if (trail := current.get()) is not None and not trail.closed and _works_only_for(trail, thread):
            # A method, because Sentry calls its `__func__` with the thread.
            vars(thread)["run"] = MethodType(partial(_run_once, trail, vars(thread).get("run")), thread)
        start(thread)

    ThreadPoolExecutor.submit = submit_for_step  # type: ignore[method-assign,assignment]
    threading.Thread.start = start_for_step  # type: ignore[method-assign,assignment]
    if backend.IS_PER_THREAD:
        for pool in ("anyio.to_thread", "trio"):
            when_imported(pool, _follow_pool)


def run_for(trail: Trail, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Run a job on this thread as part of a step."""
    token = current.get() is not trail and current.set(trail)
    trail.threads.append(thread := get_ident())
    backend.attach(trail)
    try:
        return job(*args, **kwargs)
    except BaseException as error:
        hide_wrapper(error)
        raise
    finally:
        backend.detach(trail)
        trail.threads.remove(thread)
        if token:
            current.reset(token)


def _follow_pool(module: ModuleType) -> None:
    """These pools carry the context by themselves, but the thread that has the job must still be watched."""
    wrap_function_wrapper(getattr(module, "to_thread", module), "run_sync", _run_sync_for_step)


def _run_sync_for_step(run_sync: Any, _instance: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if args and (trail := current.get()) is not None and not trail.closed:
        return _hand_over(run_sync, (run_for, trail, *args), kwargs)
    return run_sync(*args, **kwargs)


async def _hand_over(run_sync: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        return await _unwatched(run_sync(*args, **kwargs))
    except BaseException as error:
        hide_wrapper(error)
        hide_wrapper(error)  # and `_unwatched`
        raise


@coroutine
def _unwatched(waiting: Any) -> Generator[Any, Any, Any]:
    """Await a pool's own coroutine, which only hands a job over and waits for it."""
    advance = send = backend.unwatched(waiting.send)
    answer = None
    try:
        while True:
            request = advance(answer)
            try:
                advance, answer = send, (yield request)
            except BaseException as error:
                advance, answer = waiting.throw, error
    except StopIteration as end:
        return end.value


def _run_once(trail: Trail, own_run: Callable[[], object] | None, thread: threading.Thread) -> None:
    vars(thread).pop("run", None)  # the thread object may live long, and must not keep the step
    if own_run is not None:
        vars(thread)["run"] = own_run
    try:
        run_for(trail, thread.run)
    except BaseException as error:
        hide_wrapper(error)
        raise


def _works_only_for(trail: Trail, thread: threading.Thread) -> bool:
    """Whether a thread runs a piece of the app's code, rather than a library's pool or a loop over a queue."""
    fields = vars(thread)
    arguments = given if type(given := fields.get("_args")) in (tuple, list) else None
    targets = (fields.get("_target"), fields.get("function"), arguments[0] if arguments else None, type(thread).run)
    codes = [layer.__code__ for target in targets for layer in layers(target) if trail.code.function(layer.__code__)]
    if any(map(_takes_jobs, codes)):
        trail.admit(NOT_FOLLOWED)
        return False
    return bool(codes)


def _takes_jobs(code: CodeType) -> bool:
    if TAKES_JOBS.isdisjoint(code.co_names):
        return False
    # A `for` over a list ends by itself. A `while`, or a `for` over `iter(queue.get, None)`, need not.
    instructions = list(dis.get_instructions(code))
    heads = {instruction.offset for instruction in instructions if instruction.opname in ("FOR_ITER", "EXTENDED_ARG")}
    jumps = (instruction for instruction in instructions if "JUMP_BACKWARD" in instruction.opname)
    loops = [jump.argval for jump in jumps if "NO_INTERRUPT" not in jump.opname]
    return bool(loops) and ("iter" in code.co_names or not heads.issuperset(loops))


def _pickles_jobs(executor: ThreadPoolExecutor) -> bool:
    interpreters = sys.modules.get("concurrent.futures.interpreter")
    return interpreters is not None and isinstance(executor, interpreters.InterpreterPoolExecutor)
