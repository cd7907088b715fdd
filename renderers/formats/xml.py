"""XML. Source is in CDATA, so that it reads as it was written."""

from html import escape

from renderers.document import Document
from renderers.templating import listing, printable, template


def text(value: object) -> str:
    return escape(str(value), quote=False)


def attributes(values: dict[str, object]) -> str:
    """Attributes, each with a space before it, less those that have no value."""
    given = ((name, value) for name, value in values.items() if value not in (None, "", False))
    return "".join(f' {name}="{_quoted(value)}"' for name, value in given)


def cdata(source: str) -> str:
    return f"<![CDATA[\n{source.replace(']]>', ']]]]><![CDATA[>')}\n]]>"


def _quoted(value: object) -> str:
    if value is True:
        return "true"
    return text(value).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


TEMPLATE = template("document.xml.j2", text=text, attributes=attributes, cdata=cdata, listing=listing)


def render(document: Document) -> str:
    return printable(TEMPLATE.render(document=document))
