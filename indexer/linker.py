"""Links one file: follows each term that its units use, and applies the frameworks' rules to its sites."""

from array import array
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from msgspec import msgpack

from indexer.declarations import Declaration
from indexer.facts import CALL, Facts, Site, key_of
from indexer.frameworks import PACKAGES, RULES
from indexer.frameworks.framework import Rule
from indexer.links import Links
from indexer.resolver import Resolver
from indexer.symbols import Catalogue, Symbols, templates_called
from indexer.values import Circular, Hit

KNOWN = "?"
"""Stands among a site's libraries when it is known what is called, so that its name is no reason to guess."""
FACTS = msgpack.Decoder(Facts)


class Linked(NamedTuple):
    """One file's links, in the form in which the index stores them."""

    edges: list[tuple[object, ...]]
    labels: list[tuple[str, str, str]]
    wires: bytes
    asked: bytes


class Linker:
    """Call it with each file's encoded facts. It remembers what it works out, so send it to a worker before that."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(Symbols(self._catalogue))

    def __call__(self, facts: bytes) -> Linked:
        asked = self._resolver.symbols.asked
        asked.clear()
        links = _link(FACTS.decode(facts), self._resolver)
        edges: list[tuple[object, ...]] = [
            (source, target, kind, line, int(guess), chance)
            for (source, target), (kind, line, guess, chance) in links.edges.items()
        ]
        wires = msgpack.encode(links.wires) if links.wires else b""
        return Linked(edges, list(links.labels), wires, array("I", set(asked)).tobytes())


def _link(facts: Facts, resolver: Resolver) -> Links:
    links = Links()
    for unit, uses in facts.uses.items():
        for term, (line, chance) in uses.items():
            for target, kind, guess in _hits(term, resolver):
                links.add(unit, target, kind, line, guess, chance)
                if kind == "mail":
                    links.labels.add(("type", "mailer", unit))
    for unit, companion, line in facts.companions:
        links.add(unit, companion, "defines", line, False, 1.0)
    for unit, name, line in facts.templates:
        found = [path for path in templates_called(name, resolver.symbols.named("template", name)) if path != unit]
        for template in found[:1]:
            links.add(unit, template, "template", line, len(found) > 1, 1.0)
    for site in facts.sites:
        with suppress(Circular, RecursionError):
            _apply_rules(Declaration(site, resolver, links))
    return links


def _hits(term: str, resolver: Resolver) -> tuple[Hit, ...]:
    while ":" in term:
        try:
            return resolver.evaluate(term)[1]
        except (Circular, RecursionError):
            term = term.rpartition(".")[0]
    return ()


def _apply_rules(here: Declaration) -> None:
    if here.site.form == "class":
        _inheritance(here)
    elif here.site.form == "assignment" and here.name not in RULES["assignment"]:
        here.mount(here.site.subject, here.site.value)
    for rule in _rules(here):
        rule(here)


def _inheritance(here: Declaration) -> None:
    resolver, class_key = here.resolver, here.site.subject
    symbol = resolver.symbols.get(class_key)
    bases = [resolver.value(term) for term in (symbol.parts if symbol else ())]
    here.edge("inherits", [base.unit for base in bases if base.kind == "class"])
    for name in (method.text or "" for method in here.site.value.items):
        inherited = resolver.member(class_key, name, inherited_only=True)
        own = resolver.symbols.get(f"{class_key}/{name}") if inherited else None
        if own and inherited and inherited[1].kind in ("function", "property") and name != "__init__":
            here.edge("override", [own.unit], source=inherited[1].unit)


def _rules(here: Declaration) -> Iterator[Rule]:
    site, rules = here.site, RULES[here.site.form]
    if site.form in ("assignment", "signature"):
        yield from (offer.rule for offer in rules.get(site.name, ()))
        return
    owners = list(_owners(site, here))
    for package, name in owners:
        if chosen := [offer.rule for offer in rules.get(name, ()) if package in offer.packages]:
            here.name = name
            yield from chosen
            if site.form != "class":
                return
    if site.form != "class" and not any(package in PACKAGES or package == KNOWN for package, _ in owners):
        here.guess = True
        yield from [offer.rule for offer in rules.get(site.name, ()) if offer.by_name_alone][:1]


def _owners(site: Site, here: Declaration) -> Iterator[tuple[str, str]]:
    """The libraries that a site may be speaking to, each with the name that it knows the site by."""
    resolver = here.resolver
    if site.form == "class":
        yield from dict.fromkeys((base.partition(".")[0], "") for base in resolver.lineage(key_of(site.owner)).outside)
        return
    callee, receiver = here.value(site.value), here.receiver
    if receiver.kind == "instance":
        yield from ((base.partition(".")[0], site.name) for base in resolver.lineage(receiver.name).outside)
    if callee.kind == "outside":
        yield callee.name.partition(".")[0], site.name
    elif callee.kind == "class":
        yield from ((base.partition(".")[0], base.rpartition(".")[2]) for base in resolver.lineage(callee.name).outside)
    is_static = callee.kind == "outside" and CALL not in callee.name
    if is_static or (callee.kind in ("function", "class") and not callee.guess):
        yield KNOWN, site.name
