"""Token counts: tiktoken's, or a cautious estimate if its vocabulary can't be had."""

import atexit
import bisect
import contextlib
import functools
import logging
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tracer.errors import SettingError, WhatranError

PATIENCE = 3.0
"""Seconds to wait for a download."""
LONGEST_WAIT = 30.0
RETRY_AFTER = 86400.0
TICK = 0.1

# Short pieces, as a tokenizer cuts text that it doesn't know: an id, a hash, base64.
PIECE = re.compile(rb" ?[a-z]{1,3}| ?[A-Z][a-z]?|[0-9]{1,3}| {1,8}|.", re.DOTALL)
# tiktoken is quadratic in the length of such a run, or panics.
ENDLESS = re.compile(r"((?<![^\W\d_])[^\W\d_]{10000,}|(?<!\s)\s{10000,}|(?<![^\w\s])(?<!_)(?:[^\w\s]|_){10000,}+)")


@dataclass(frozen=True)
class Tokenizer:
    encode: Callable[[str], list[int]] | None = None

    @property
    def estimates(self) -> bool:
        return self.encode is None

    def count(self, text: str) -> int:
        if self.encode is None:
            return len(PIECE.findall(_utf8(text)))
        parts = ENDLESS.split(text) if len(text) > 50_000 else [text]
        # No token is shorter than a byte.
        return sum(len(self.encode(part)) for part in parts[::2]) + sum(len(_utf8(run)) for run in parts[1::2])

    def cut(self, text: str, budget: int, advice: str = "raise the budget") -> str:
        """`text` if it fits, else as much of its start as does, and a last line with what was cut and `advice`."""
        if self.count(text) <= budget:
            return text

        def start(length: int) -> str:
            return f"{text[:length]}\n[{len(text) - length} more characters were cut: {advice}]\n"

        length = bisect.bisect_right(range(min(len(text), budget * 32)), budget, key=lambda n: self.count(start(n))) - 1
        if length < 0:
            raise WhatranError(f"A budget of {budget} tokens is too small. Give at least {self.count(start(0))}.")
        line_end = text.rfind("\n", length * 19 // 20, length)
        return start(line_end) if line_end > 0 and self.count(start(line_end)) <= budget else start(length)


class Vocabulary(threading.Thread):
    """Loads an encoding in the background, because tiktoken may download it, and does so with no timeout."""

    def __init__(self, encoding: str) -> None:
        super().__init__(name="whatran-vocabulary", daemon=True)
        self.encoding = encoding
        self.loaded: Tokenizer | None = None
        self.known: list[str] = [encoding]
        self.problem = "the download did not finish in time"
        self.given_up = False

    def run(self) -> None:
        try:
            import tiktoken

            from renderers import vocabularies

            self.known = tiktoken.list_encoding_names()
            self.loaded = Tokenizer(vocabularies.load(self.encoding, _cache_folder()).encode_ordinary)
        except Exception as error:
            self.problem = type(error).__name__  # its message may hold a proxy's password

    def tokenizer(self) -> Tokenizer:
        """Wait for the encoding, as long as that is reasonable."""
        if not self.loaded and not self.given_up:
            self.wait(2 * TICK if self._failed_lately() else PATIENCE)
        if self.encoding not in self.known:
            raise SettingError(f"There is no encoding {self.encoding!r}. Choose one of: {', '.join(self.known)}.")
        if not self.loaded and not self.given_up:
            self._give_up()
        return self.loaded or Tokenizer()

    def wait(self, patience: float) -> None:
        """Only time without work counts as waiting, so that a busy machine still gets the vocabulary on its disk."""
        idle, deadline = 0.0, time.monotonic() + LONGEST_WAIT
        while self.is_alive() and idle <= patience and time.monotonic() < deadline:
            worked = time.process_time()
            self.join(TICK)
            idle += TICK * (time.process_time() - worked < TICK / 100)

    def _give_up(self) -> None:
        self.given_up = True
        if self.is_alive() and not self._failed_lately():
            with contextlib.suppress(OSError):
                self._marker().parent.mkdir(parents=True, exist_ok=True)
                self._marker().touch()
        logging.getLogger("whatran").warning(
            "whatran: tiktoken's vocabulary could not be had (%s), so token counts are cautious estimates. For exact "
            "ones, set TIKTOKEN_CACHE_DIR to a lasting folder, and run this once with a network: "
            "python -c \"import tiktoken; tiktoken.get_encoding('%s')\"",
            self.problem,
            self.encoding,
        )

    def _failed_lately(self) -> bool:
        try:
            return time.time() - self._marker().stat().st_mtime < RETRY_AFTER
        except OSError:
            return False

    def _marker(self) -> Path:
        return _cache_folder() / "vocabulary-timed-out"


@functools.cache
def vocabulary(encoding: str) -> Vocabulary:
    """Start to load an encoding, once for each process. Call it early, and ask it for its `tokenizer` late."""
    loading = Vocabulary(encoding)
    loading.start()
    # A process that exits while this thread is inside OpenSSL or tiktoken crashes, as they are torn down under it.
    atexit.register(loading.wait, 2 * TICK)
    return loading


def _cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("whatran")


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")
