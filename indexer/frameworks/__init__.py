"""What the indexer knows about frameworks. Adding one takes a file here, and its name in FRAMEWORKS."""

import importlib
import re
from typing import get_args

from indexer.facts import Form
from indexer.frameworks.framework import Framework, Offer

FRAMEWORKS = (
    "fastapi",
    "starlette",
    "asgi",
    "django",
    "django_models",
    "rest_framework",
    "ninja",
    "litestar",
    "quart",
    "sqlalchemy",
    "sqlmodel",
    "pydantic",
    "dataclasses",
    "celery",
    "rq",
    "arq",
    "dramatiq",
    "mail",
)

_ALL: list[Framework] = [importlib.import_module(f"{__name__}.{name}").FRAMEWORK for name in FRAMEWORKS]

RULES: dict[Form, dict[str, list[Offer]]] = {form: {} for form in get_args(Form)}
for _offer in (offer for framework in _ALL for offer in framework.offers):
    RULES[_offer.form].setdefault(_offer.name, []).append(_offer)

PACKAGES = frozenset(name for framework in _ALL for name in framework.packages)
WATCHED_KEYWORDS = frozenset(name for framework in _ALL for name in framework.keywords)
INJECTORS = frozenset(name for framework in _ALL for name in framework.injectors)
FETCHERS = frozenset(name for framework in _ALL for name in framework.fetchers)
FINDERS = frozenset(name for framework in _ALL for name in framework.finders)
COMMON_METHODS = frozenset(name for framework in _ALL for name in framework.methods)
is_mail = re.compile("|".join(f"(?:{framework.mail})" for framework in _ALL if framework.mail)).fullmatch
