"""`whatran doctor`: what applies here, what works, and why nothing has been recorded. It never imports the app."""

import importlib.util
import os
import platform
import sys
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from os import PathLike

from indexer.discovery import Walk
from indexer.ignoring import Verdicts
from renderers.formats import renderer
from renderers.tokens import vocabulary
from tracer import probes
from tracer.capture.code import OUR_FOLDERS
from tracer.errors import WhatranError
from tracer.redaction import Rules
from tracer.settings import TYPES, Settings
from tracer.stores import Store
from tracer.stores.urls import shown
from whatran import shadows
from whatran.doctor.check import Check
from whatran.doctor.recording import check_recording
from whatran.listings import plural
from whatran.plugins import list_plugins

__all__ = ["Check", "diagnose"]

SKIPPED_NAMED = 5


def diagnose(
    store: str | Store | None = None, code: str | PathLike[str] | Iterable[str | PathLike[str]] | None = None
) -> list[Check]:
    """Everything that `whatran doctor` prints. A wrong setting is a check that is a problem, and no exception."""
    try:
        settings = Settings.load(store=store, code=code)
        Rules(extra=settings.redact)
        renderer(settings.format)
        walk = Walk(settings.code_roots(), Verdicts({}))
        loading = vocabulary(settings.encoding)
        checks = [*_settings(settings), *_code(settings, walk), *_libraries()]
        tokenizer = "an estimate: tiktoken's vocabulary can't be had" if loading.tokenizer().estimates else "exact"
    except WhatranError as error:
        return [Check("Settings", str(error), is_problem=True)]
    files = [source.location for source, _ in walk.sources if not source.is_template]
    counts = Check("Tokenizer", f"{settings.encoding}; counts are {tokenizer}.")
    return [*checks, counts, *check_recording(settings, files)]


def _settings(settings: Settings) -> Iterator[Check]:
    yield Check("Project", f"{settings.project}, in {settings.home.root}")
    yield Check("Project", f"Python {platform.python_version()} at {sys.executable}")
    variables = [f"WHATRAN_{name.upper()}" for name in TYPES]
    for name, variable in zip(TYPES, variables, strict=True):
        origin = variable if settings.origins[name] == "environment" else settings.origins[name]
        yield Check("Settings", f"{name:<14}{_value(name, getattr(settings, name))}  ({origin})")
    for stray in sorted(name for name in os.environ if name.startswith("WHATRAN_") and name not in variables):
        close = get_close_matches(stray, variables, n=1, cutoff=0.8)
        hint = f"Did you mean {close[0]}?" if close else "Unset it."
        yield Check("Settings", f"{stray} is not a setting, and has no effect. {hint}", is_problem=True)


def _value(name: str, value: object) -> str:
    """People paste this into bug reports, and a pattern to redact may well be the secret itself."""
    if value is None or value == ():
        return "none"
    if isinstance(value, tuple):
        return f"{len(value)} more, not shown" if name == "redact" else ", ".join(value)
    if name == "store":
        return value.url if isinstance(value, Store) else shown(str(value))
    return "set, not shown" if name == "token" else f"{value:g} s" if name == "ttl" else str(value)


def _code(settings: Settings, walk: Walk) -> Iterator[Check]:
    for root in settings.code_roots():
        yield Check("Code", str(root))
    templates = sum(source.is_template for source, _ in walk.sources)
    if modules := len(walk.sources) - templates:
        yield Check("Code", f"{plural(modules, 'Python file')} and {plural(templates, 'template')} are the app's.")
    else:
        yield Check("Code", "No Python file is there. Run this in the app's folder, or set `code`.", is_problem=True)
    for skipped in walk.skipped[:SKIPPED_NAMED]:
        yield Check("Code", f"Skipped {skipped.path}: {skipped.reason}")
    if len(walk.skipped) > SKIPPED_NAMED:
        yield Check("Code", f"Skipped {len(walk.skipped) - SKIPPED_NAMED} more. `whatran index` lists them.")
    for source, _ in walk.sources:
        if source.module in shadows.PACKAGES and not source.location.startswith(OUR_FOLDERS):
            yield Check("Code", shadows.hides(source.location, source.module), is_problem=True)


def _libraries() -> Iterator[Check]:
    libraries = sorted({module.partition(".")[0] for module in probes.BUILT_IN})
    present = [name for name in libraries if importlib.util.find_spec(name)]
    yield Check("Probes", f"For libraries that are installed: {', '.join(present)}")
    if absent := [name for name in libraries if name not in present]:
        yield Check("Probes", f"For libraries that are not: {', '.join(absent)}")
    for plugin in list_plugins():
        text = f"The {plugin.kind} {plugin.name} of {plugin.package} {plugin.version}"
        problem = plugin.problem and f" is skipped ({plugin.problem}). Upgrade or uninstall that package."
        yield Check("Plugins", text + (problem or " loads."), is_problem=bool(problem))
