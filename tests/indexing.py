"""Small code bases written out from one string, and their indexes as plain data."""

import re
import textwrap

from indexer import Index


def write(root, listing):
    """Write the files of a listing, in which a line `# path/to/file` begins each."""
    _, *parts = re.split(r"(?m)^# (\S+\.\w+|\S*\.gitignore)\n", textwrap.dedent(listing))
    for path, text in zip(parts[::2], parts[1::2], strict=True):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, "utf-8")


def indexed(*roots, folder=None):
    index = Index(roots, folder)
    index.refresh()
    return index


def short(unit_id):
    return unit_id.rpartition(":")[2].replace("<locals>.", "")


def needs(index, unit_id):
    """What a unit has edges to, each as "kind qualname", with "?" after a guess."""
    assert index.unit(unit_id), index.ids()
    return {f"{edge.kind} {short(edge.target)}{'?' * edge.guess}" for edge in index.edges_from([unit_id])}


def types(index):
    return {short(unit.id): unit.type for unit in index.units(index.ids()).values()}


def contents(index):
    """All that an index can say."""
    ids = index.ids()
    report = index.report
    totals = report.files, report.units, report.edges, report.skipped
    return index.units(ids), index.edges_from(ids), index.edges_to(ids), index.routes(), index.files(), totals
