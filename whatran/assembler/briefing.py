"""A session that has been ranked once, and can be fitted to any budget."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Protocol

from msgspec.structs import replace

from indexer import Index
from renderers.document import Document, Omitted
from renderers.formats import COUNTED_AS
from renderers.tokens import vocabulary
from tracer.outcomes import Severity, severity
from tracer.redaction import Rules
from tracer.settings import Settings
from whatran.assembler import findings, ranking
from whatran.assembler.candidates import Pool
from whatran.assembler.changes import uncommitted
from whatran.assembler.code import Code
from whatran.assembler.effects import Effects
from whatran.assembler.evidence import Evidence
from whatran.assembler.fitting import FOR_PAGE, Choice, Offer, Ranking, chosen, fit
from whatran.assembler.focus import Focus
from whatran.assembler.notes import notes
from whatran.assembler.scope import Scope
from whatran.assembler.sources import Sources
from whatran.assembler.timeline import FACT_COST, Timeline
from whatran.assembler.wording import clip

ADVICE = "Raise --budget, name a --step, or run `whatran unit NAME`."
ESTIMATE = "Token counts are estimates."


class Section(Protocol):
    def offers(self) -> Iterator[Offer]:
        """What it has for the document, best first."""

    def fill(self, document: Document, choice: Choice) -> None:
        """Set its fields to what was chosen, and count what was not."""


class Briefing:
    """It reads from the index as it goes, so keep that open, and use it from one thread."""

    def __init__(self, scope: Scope, index: Index, settings: Settings, focus: str | None = None) -> None:
        self.scope, self.settings, self.focus = scope, settings, Focus(focus)
        self.pool = Pool(scope, Sources(scope.session, index, Rules(extra=settings.redact)), index, settings.depth)
        self.leads = findings.find(self.pool)
        """Findings. More may be added before the first document is asked for."""

    def document(self, budget: int | None = None) -> Document:
        """The best document that fits. The settings give the format, and by default the budget."""
        budget, format = budget or self.settings.budget, self.settings.format
        sections, offers = self._offered
        offers.reach(budget)  # while the vocabulary loads
        tokenizer = vocabulary(self.settings.encoding).tokenizer()
        blank = self._blank(COUNTED_AS.get(format, format), estimated=tokenizer.estimates)
        compose = partial(_compose, blank, sections, for_page=format == "html")
        return replace(fit(offers, compose, budget, tokenizer), format=format)

    def whole(self, *, facts: bool = True) -> Document:
        """A page of everything, with no budget. Without the steps' `facts`, a long session is much quicker."""
        sections = self._sections(facts=facts)
        offers = Ranking(section.offers() for section in sections)
        offers.reach(math.inf)
        return _compose(self._blank("html", estimated=False), sections, chosen(offers.offers), True, for_page=True)

    def explain(self, document: Document) -> Iterator[str]:
        """A line for each unit, best first, on why it got its level in one of this briefing's documents."""
        return self._code.explain(document)

    @cached_property
    def _code(self) -> Code:
        if not self.settings.depth:
            return Code(self.pool, [])
        changes = uncommitted(self.settings.code_roots())
        ranking.rank(Evidence(self.pool, self.leads, self.focus, changes))
        return Code(self.pool, list(self.pool.candidates.values()))

    @cached_property
    def _offered(self) -> tuple[list[Section], Ranking]:
        sections = self._sections(facts=True)
        return sections, Ranking(section.offers() for section in sections)

    def _sections(self, *, facts: bool) -> list[Section]:
        # Steps refer to the units that are shown, and side effects to the steps.
        timeline = Timeline(self.pool, self.focus, {lead.step for lead in self.leads if lead.told}, with_facts=facts)
        return [findings.Findings(self.leads), self._code, timeline, Effects(self.pool)]

    def _blank(self, format: str, *, estimated: bool) -> Document:
        """What every document has, whatever its budget."""
        session, steps = self.scope.session, self.scope.steps.values()
        return Document(
            session_id=session.id,
            generated_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            estimated=estimated,
            format=format,
            title=clip(session.title, 80),
            request_count=len(steps),
            failed_count=sum(severity(step) is Severity.FAILED for step in steps),
            subject=self.scope.subject,
            notes=[*notes(self.scope, has_checkout=self.pool.has_checkout), *[ESTIMATE] * estimated],
        )


def _compose(blank: Document, sections: list[Section], choice: Choice, whole: bool, *, for_page: bool) -> Document:
    document = replace(blank, omitted=Omitted(advice=ADVICE))
    for section in sections:
        section.fill(document, choice | {FOR_PAGE: 1} if for_page else choice)
    omitted = document.omitted
    omitted.tokens = int(float(f"{omitted.tokens + omitted.details * FACT_COST + 10:.2g}"))
    return replace(document, omitted=Omitted()) if whole else document
