"""The texts of the files that ran, checked against the loaded code and redacted. Only the writer thread reads them."""

import hashlib
import importlib.machinery
import importlib.util
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType

from tracer.capture.code import Function, loaded_modules
from tracer.redaction import Rules

LARGEST_FILE = 2_000_000
LOADED_AT = time.time()
LONG_BEFORE = 600
"""A file last changed this many seconds before we were imported is taken to be what the process loaded."""
NO_TEXT = ("", True)


@dataclass
class Text:
    """One state of a file."""

    filename: str
    changed: float
    raw: str
    hash: str

    @cached_property
    def fit(self) -> tuple[str, bool]:
        """The version of each function that this text matches. They share it, so that it is looked at once."""
        return self.hash, False

    @cached_property
    def compiled(self) -> set[CodeType]:
        try:
            return set(_with_nested(compile(self.raw, self.filename, "exec", dont_inherit=True)))
        except (SyntaxError, ValueError, RecursionError):
            return set()

    def holds(self, code: CodeType) -> bool:
        # Equal code objects have the same instructions, constants, names and line numbers.
        if self.changed < LOADED_AT - LONG_BEFORE or code in self.compiled:
            return True
        return self.changed < LOADED_AT and _is_rewritten(self.filename)


class Sources:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._texts: dict[str, list[Text]] = {}
        self._redacted: dict[str, str] = {}

    def text(self, content_hash: str) -> str | None:
        return self._redacted.get(content_hash)

    def redact_again(self, rules: Rules, functions: list[Function]) -> None:
        """Have the files of these functions read again, under stricter rules."""
        self._rules, self._texts = rules, {}
        for function in functions:
            function.version = None

    def files(self, functions: list[Function]) -> tuple[dict[str, str], list[str]]:
        """The hash of each file that these functions are in, and the files whose text doesn't match them."""
        hashes: dict[str, str] = {}
        stale: list[str] = []
        before: object = ()
        for function in functions:
            if (version := function.version) is before:
                continue
            if version is None:
                version = function.version = self._version(function.code)
            content_hash, differs = version
            before = () if differs else version
            if content_hash and hashes.setdefault(function.file, content_hash) != content_hash:
                # The module was reloaded. One of its texts may still fit all that ran.
                codes = {other.code for other in functions if other.file == function.file}
                fitting = [text.hash for text in self._texts[function.code.co_filename] if codes <= text.compiled]
                hashes[function.file], differs = (fitting[-1], False) if fitting else (content_hash, True)
            if differs and function.file not in stale:
                stale.append(function.file)
        return hashes, stale

    def _version(self, code: CodeType) -> tuple[str, bool]:
        texts = self._texts.setdefault(code.co_filename, [])
        try:
            status = os.stat(code.co_filename)
            changed = max(status.st_mtime, status.st_ctime)
            if status.st_size <= LARGEST_FILE and not (texts and texts[-1].changed == changed):
                texts.append(self._read(code.co_filename, changed))
        except (OSError, ValueError, SyntaxError):
            changed = 0.0  # deleted or garbled since it was loaded; an earlier text may still fit
        for text in texts:
            if text.holds(code) if text.changed == changed else code in text.compiled:
                return text.fit
        return (texts[-1].hash, True) if texts else NO_TEXT

    def _read(self, filename: str, changed: float) -> Text:
        raw = importlib.util.decode_source(Path(filename).read_bytes())
        redacted = self._rules.source(raw)
        # The hash is of the redacted text. One of the original would let a reader test guesses at a secret.
        content_hash = hashlib.sha256(redacted.encode()).hexdigest()[:20]
        self._redacted[content_hash] = redacted
        return Text(filename, changed, raw, content_hash)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _is_rewritten(filename: str) -> bool:
    """Whether an import hook, such as pytest's, compiled something other than the file's text."""
    loaders = [names.get("__loader__") for names in loaded_modules() if names.get("__file__") == filename]
    return any(type(loader) is not importlib.machinery.SourceFileLoader for loader in loaders)
