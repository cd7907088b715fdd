"""A Document as a web page, for the HTML format and the viewer alike.

Styles and scripts are inline, and the content security policy names them by hash, so nothing else can load or run.
"""

import base64
import hashlib
from urllib.parse import quote

from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup

from renderers.page import graph, highlighting, listings, stories
from renderers.templating import environment, printable


class Pages:
    """The templates of this package, and those of the packages that build on them.

    Each package has a `page.css` and a `page.js` among its templates. They are joined in order.
    """

    def __init__(self, *packages: str) -> None:
        loaders = [PackageLoader(package) for package in (__name__, *packages)]
        self._environment = environment(
            ChoiceLoader(loaders),
            html=True,
            anchor=anchor,
            duration=duration,
            body=highlighting.body,
            fact=highlighting.fact,
            value=highlighting.value,
            picture=graph.picture,
            listings=listings.listings,
            story=stories.story,
        )
        style, script = (
            "".join(loader.get_source(self._environment, name)[0] for loader in loaders).replace("\r\n", "\n")
            for name in ("page.css", "page.js")
        )
        self.policy = (
            f"default-src 'none'; style-src {_hashed(style)}; script-src {_hashed(script)}; img-src data:; "
            "base-uri 'none'; form-action 'none'"
        )
        self._environment.globals.update(style=Markup(style), script=Markup(script), policy=self.policy)

    def render(self, template: str, **values: object) -> str:
        return printable(self._environment.get_template(template).render(values))


def anchor(name: str, kind: str) -> str:
    """The id in the page of a step or a unit."""
    return f"{kind}={quote(name, safe=':/', errors='replace')}"


def duration(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:,.1f} s"
    if milliseconds < 0.1:
        return "<0.1 ms"
    return f"{milliseconds:.{1 if milliseconds < 10 else 0}f} ms"


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
