"""Reads an app's source, never importing it, and answers questions about its units, edges and routes.

    with Index(roots, folder) as index:
        report = index.refresh()                 # first, and again whenever the files may have changed
        handler = index.match("POST", "/orders").handler
        for reached in index.rings([handler], depth=2):
            print(reached.unit.id, reached.via.kind, reached.chance)

`Index` has the questions, and `records` the answers' types. `outline` gives the units of a text with no index.

A refresh goes: `discovery` finds and names the files; `extraction` reduces each changed one to `facts`; `linker`
follows those through the `resolver` and applies the rules in `frameworks`; `update` stores the result. A `crew` does
the reading and the linking on every core. Linking learns of other files only through `symbols`, which notes each
question, so a change links again only those who asked.
"""

from indexer.index import Index
from indexer.outlines import Units, outline
from indexer.records import Edge, File, Reached, Report, Route, SideEffect, Skipped, Unit

__all__ = ["Edge", "File", "Index", "Reached", "Report", "Route", "SideEffect", "Skipped", "Unit", "Units", "outline"]
