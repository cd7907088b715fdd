"""Our other packages have plain names, which a module of the app's may have taken."""

import importlib.util
import os

PACKAGES = ("tracer", "indexer", "renderers")
BESIDE_US = os.path.dirname(os.path.dirname(__file__))


def refuse_shadows(*packages: str) -> None:
    for package in packages:
        origin = getattr(importlib.util.find_spec(package), "origin", None)
        if origin and os.path.realpath(origin) != os.path.realpath(os.path.join(BESIDE_US, package, "__init__.py")):
            raise ImportError(hides(origin, package))


def hides(file: str, package: str) -> str:
    return f"{file} hides whatran's own `{package}` package. Rename it, or move it into a package of your app."
