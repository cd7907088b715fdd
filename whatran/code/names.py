"""Finds the unit that a user means by a name, and the route."""

import difflib
import re
from collections.abc import Callable

from indexer import Index, Route, Unit
from tracer.errors import WhatranError

MAX_NAME = 1000
MAX_LISTED = 8
ROUTE = re.compile(r"([A-Za-z]+) +(/.*)")


class NoSuchUnit(WhatranError, LookupError):
    """A name fits no unit, or several."""


def find_route(index: Index, method: str, path: str, redact: Callable[[str], str]) -> Route:
    """The route that serves a request. `redact` is for paths in the code, which may hold a secret."""
    if route := index.match(method, path):
        return route
    asked = f"{method.upper()} {path}"
    known = [f"{route.method} {redact(route.path)}" for route in index.routes()]
    hint = "".join(f"Did you mean {close!r}? " for close in difflib.get_close_matches(asked, known, n=1))
    raise NoSuchUnit(f"No route in the code matches {asked!r}. {hint}`whatran routes` lists them.")


def find_unit(index: Index, name: str, redact: Callable[[str], str]) -> Unit:
    """The unit with this id, or the only one whose id ends so, or the handler of a route such as `POST /orders`."""
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME:
        raise NoSuchUnit(f"A unit's name has 1 to {MAX_NAME:,} characters. `whatran search TEXT` finds one.")
    if asked := ROUTE.fullmatch(name):
        name = find_route(index, asked[1], asked[2], redact).handler
    if unit := index.unit(name):
        return unit
    ids, ending = index.ids(), _dotted(name)
    fitting = [unit_id for unit_id in ids if _dotted(unit_id).endswith(ending)]
    # A whole qualname beats the tail of a longer one, and the app's code beats its tests.
    units = list(index.units([unit_id for unit_id in fitting if unit_id.endswith(f":{name}")] or fitting).values())
    units = [unit for unit in units if unit.type != "test"] or units
    if len(units) == 1:
        return units[0]
    if units:
        listed = "".join(f"\n  {unit.id}" for unit in units[:MAX_LISTED])
        more = f"\n  and {len(units) - MAX_LISTED} more" if len(units) > MAX_LISTED else ""
        raise NoSuchUnit(f"{name!r} fits {len(units)} units. Give more of the id:{listed}{more}")
    if not ids:
        raise NoSuchUnit("The index is empty. Run this in your project, or name its code with --code.")
    near = _near(ending, ids)
    advice = f"Did you mean {' or '.join(near)}?" if near else "`whatran search TEXT` finds one by its name or source."
    raise NoSuchUnit(f"No unit is called {name!r}. {advice}")


def _dotted(name: str) -> str:
    return "." + name.replace("<locals>.", "").replace(":", ".").replace("/", ".")


def _near(ending: str, ids: list[str]) -> list[str]:
    """The ids most like a name: first by its last part, which is quick, and then by the whole."""
    by_last_part: dict[str, list[str]] = {}
    for unit_id in ids:
        by_last_part.setdefault(_dotted(unit_id).rpartition(".")[2].lower(), []).append(unit_id)
    parts = difflib.get_close_matches(ending.rpartition(".")[2].lower(), by_last_part, cutoff=0.7)

    def likeness(unit_id: str) -> float:
        tail = ".".join(_dotted(unit_id).split(".")[-ending.count(".") :])
        return difflib.SequenceMatcher(None, ending[1:].lower(), tail.lower()).ratio()

    scored = sorted((-likeness(unit_id), unit_id) for part in parts for unit_id in by_last_part[part][:200])
    return [unit_id for score, unit_id in scored[:3] if score <= scored[0][0] + 0.02]
