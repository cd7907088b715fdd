"""One self-contained page for people. The budget applies to the Markdown that it shows and copies, not to markup."""

from msgspec.structs import replace

from renderers.document import Document
from renderers.page import Pages

PAGES = Pages()


def render(document: Document) -> str:
    return PAGES.render("session.html.j2", document=document, text=str(replace(document, format="markdown")))
