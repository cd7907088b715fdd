"""Printing a tail, so that however it is stopped, its saved cursor is just after the last line printed."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from tracer.errors import WhatranError
from tracer.records import Step
from tracer.stores import StoreError
from whatran.listings import plural, step_line
from whatran.tail import POLL_SECONDS, Tail

LINES_AT_ONCE = 1000


def saved_cursor(file: Path | None) -> str | None:
    try:
        return file.read_text("utf-8", "replace").strip() if file else None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise WhatranError(f"Can't read the cursor in {file}: {error.strerror}.") from None


def print_steps(tail: Tail, cursor_file: Path | None, *, follow: bool, json: bool) -> None:
    lines: list[str] = []
    saved, corrupt, answering = None, 0, None

    def commit() -> None:
        nonlocal saved
        # A signal cuts a long write short, and an unbuffered text stream would forget the rest.
        rest = "".join(lines).encode()
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
        lines.clear()
        if cursor_file and tail.cursor != saved:
            _save(cursor_file, saved := tail.cursor)

    with _stop_signals() as stopped:
        while not stopped:
            try:
                for step in tail.poll():
                    lines.append((_as_json(step, tail.cursor) if json else step_line(step)) + "\n")
                    if stopped:
                        break
                    if len(lines) >= LINES_AT_ONCE:
                        commit()
                answering = True
            except StoreError as error:
                if not follow or answering is None:
                    commit()
                    raise
                if answering:
                    print(f"whatran: {error} Waiting for it.", file=sys.stderr)
                answering = False
            commit()
            if tail.corrupt > corrupt:
                print(f"whatran: skipped {plural(tail.corrupt - corrupt, 'corrupt record')}.", file=sys.stderr)
                corrupt = tail.corrupt
            if not follow:
                break
            time.sleep(POLL_SECONDS)


def _as_json(step: Step, cursor: str) -> str:
    """With every field, so that a program need not know the defaults."""
    return msgspec.json.encode({"cursor": cursor, **msgspec.structs.asdict(step)}).decode()


def _save(file: Path, cursor: str) -> None:
    new = file.with_name(f"{file.name}.new")
    try:
        new.write_text(f"{cursor}\n", "utf-8")
        new.replace(file)
    except OSError as error:
        raise WhatranError(f"Can't save the cursor in {file}: {error.strerror}.") from None


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """A list that fills when we are asked to stop. Being asked a second time stops us on the spot."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    in_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM) if in_main}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
