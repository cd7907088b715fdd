"""Plain ASGI, and middleware that is recognised by its parameters alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework()


@FRAMEWORK.on("signature", "scope receive send")
def application(here: Declaration) -> None:
    """A callable that holds another app, or is made by a function, wraps one."""
    is_method = here.owner.endswith(".__call__")
    holder = here.resolver.symbols.get(here.enclosing_class) if is_method else None
    wraps = holder and any(here.resolver.member(here.enclosing_class, name) for name in ("app", "_app", "inner"))
    if wraps or ".<locals>." in here.owner:
        here.is_a("middleware", holder.unit if holder else "")
        here.wire("middleware", "", here.owner)


@FRAMEWORK.on("signature", "request call_next")
def dispatcher(here: Declaration) -> None:
    here.is_a("middleware")
