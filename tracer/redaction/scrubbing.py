"""Making a step fit to store: masked by name, by shape and by value, and then clipped.

A step is read first, and its texts are searched later. Most of them recur from step to step and hold nothing, so the
writer searches those of several steps as one.
"""

from collections.abc import Iterable
from functools import cached_property

from tracer.records import Step
from tracer.redaction.changes import Changes
from tracer.redaction.data import Reading
from tracer.redaction.known import among, by_value
from tracer.redaction.masks import Span, held
from tracer.redaction.secrets import TEXTS_SEEN, Secrets
from tracer.redaction.steps import rewritten

KNOWN_AT_ONCE = 64
"""With more secrets than this, it is quicker to look for each step's in its own texts."""


def scrub(secrets: Secrets, step: Step, *, summarised: bool = False) -> Step:
    """A copy of one step that is fit to store."""
    proof = Proof(step, secrets, summarised=summarised)
    return proof.corrected(Search([proof]))


class Proof(Reading):
    """A copy of a step that is masked by name and trimmed to size, but not yet fit to store.

    It is `summarised` if the values of its calls and queries were made with these secrets, which have their texts.
    """

    __slots__ = ("_has_walked_calls", "step")

    def __init__(self, step: Step, secrets: Secrets, *, summarised: bool) -> None:
        Reading.__init__(self, secrets)
        # The calls of a step that may still be running can change after `seen` is read, so they are copied.
        self._has_walked_calls = walks = not summarised or len(secrets.seen) >= TEXTS_SEEN or step.state != "finished"
        self.step = rewritten(step, self.value, self.headers, calls=walks)
        if not walks:
            self.texts += secrets.seen

    def corrected(self, search: "Search") -> Step:
        """The step, fit to store. `search` is of this proof, and maybe of others."""
        secrets, step, characters = self.secrets, self.step, 0
        if search.rules is not secrets.rules:
            search = Search([self])
        suspects = search.suspects and search.suspects.intersection(self.texts)
        if (suspects or (secrets.known and search.finds_known)) and (found := self._found(suspects)):
            changes = Changes(found)
            walks = self._has_walked_calls or not found.keys().isdisjoint(secrets.seen)
            step = rewritten(step, changes.made_in, changes.made_in, calls=walks, concerns=changes.concern)
            characters = changes.characters
        if characters or self.cut or secrets.forgotten:
            cuts = {
                "characters of long texts": characters,
                "items of large values": self.cut,
                "secrets remembered by value": secrets.forgotten,
            }
            step.cuts = step.cuts | {what: count for what, count in cuts.items() if count}
        return step

    def _found(self, suspects: Iterable[str]) -> dict[str, list[Span]]:
        """Each text that can't be stored as it is, with its secrets."""
        secrets, texts = self.secrets, set(self.texts)
        found: dict[str, list[Span]] = {}
        for text in suspects:
            found[text] = spans = secrets.rules.spans(held(text))
            for span in spans:
                secrets.hide_text(span.mask, span.secret)
        if secrets.known and (present := among(texts, secrets.known.copy())):
            for text in texts:
                if spans := by_value(held(text), present):
                    found[text] = found.get(text, []) + spans
        return found


class Search:
    """What is in the texts of some proofs, by the rules of the first. Nothing is done until it is asked."""

    def __init__(self, proofs: list[Proof]) -> None:
        self._proofs = proofs
        self.rules = proofs[0].secrets.rules

    @cached_property
    def _texts(self) -> set[str]:
        return set().union(*(proof.texts for proof in self._proofs))

    @cached_property
    def suspects(self) -> set[str]:
        """The texts that may not be stored as they are."""
        return self.rules.suspects(self._texts)

    @cached_property
    def finds_known(self) -> bool:
        """Whether a text may hold a value that one of the steps knows to be secret."""
        known: dict[str, str] = {}
        for proof in self._proofs:
            known |= proof.secrets.known
        return len(known) > KNOWN_AT_ONCE or bool(among(self._texts, known))
