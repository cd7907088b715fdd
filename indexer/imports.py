"""Reads import statements."""

import ast
import sys
from collections.abc import Iterator

from indexer.discovery import Source
from indexer.frameworks import PACKAGES

NEVER_SIBLINGS = sys.stdlib_module_names | PACKAGES
"""An app's `celery.py` or `email.py` sits beside files that import the real one."""


def bindings(node: ast.Import | ast.ImportFrom, source: Source) -> Iterator[tuple[str, str]]:
    """Each name that the statement binds, with its term. A star import binds `*` to the module."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            yield alias.asname or top, f"{_candidates(alias.name if alias.asname else top, source)}:"
        return
    if node.level:
        package = source.path.split("/")[: -node.level]
        module = ".".join([*package, node.module] if node.module else package)
    else:
        module = _candidates(node.module or "", source)
    for alias in node.names:
        if alias.name == "*":
            yield "*", f"{module}:"
        elif not module or source.module in module.split("|"):
            # A package that imports from itself means its submodule, not the name being bound.
            yield alias.asname or alias.name, f"{source.module if module else ''}.{alias.name}:".lstrip(".")
        else:
            yield alias.asname or alias.name, f"{module}:{alias.name}"


def _candidates(module: str, source: Source) -> str:
    top, _, rest = module.partition(".")
    anchors = ("",) if top in NEVER_SIBLINGS else source.anchors
    names = [name for anchor in anchors if (name := f"{anchor}.{module}".lstrip(".")) != source.module or not anchor]
    if rest and top == source.import_root_name:
        names.append(rest)
    return "|".join(names)
