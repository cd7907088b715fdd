"""JSON, with one line for each field and no spaces, which cost tokens. `Document.from_json` reads it back."""

import json

import msgspec

from renderers.document import Document
from renderers.templating import printable, template

TEMPLATE = template("document.json.j2", json=json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode)


def render(document: Document) -> str:
    return printable(TEMPLATE.render(fields=msgspec.to_builtins(document)))
