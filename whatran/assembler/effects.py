"""The side effects section: the jobs and mail that steps were seen to cause, and those that their code can cause."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from renderers.document import Document, SideEffect
from tracer.outcomes import is_routine
from whatran.assembler.candidates import Pool
from whatran.assembler.fitting import Choice, Offer, best_first
from whatran.assembler.wording import clip, rough_tokens

WORTH = {"observed": 3.0, "possible": 0.8}
NAME_LIMIT = 200


class Effects:
    def __init__(self, pool: Pool) -> None:
        self.pool, self.scope = pool, pool.scope
        observed = list(self._observed())
        self.effects = sorted([*observed, *self._possible(observed)], key=lambda effect: effect.trigger_step)

    def offers(self) -> Iterator[Offer]:
        return best_first(self._each_offer())

    def _each_offer(self) -> Iterator[Offer]:
        seen: Counter[str] = Counter()
        for effect in sorted(self.effects, key=lambda effect: self.scope.distance(effect.trigger_step)):
            seen.update((effect.identifier, effect.certainty))
            worth = WORTH[effect.certainty] * self.scope.relevance(effect.trigger_step) ** 0.5
            cost = rough_tokens(effect.identifier + effect.trigger) + 10
            crowding = seen[effect.identifier] ** 2 * (1 + seen[effect.certainty] / 5)
            yield Offer(("effect", id(effect)), 1, cost, worth / crowding / cost)

    def fill(self, document: Document, choice: Choice) -> None:
        document.side_effects = [replace(effect) for effect in self.effects if ("effect", id(effect)) in choice]
        document.omitted.details += len(self.effects) - len(document.side_effects)
        entries = {entry.index: entry for entry in document.steps}
        for effect in document.side_effects:
            if entry := entries.get(effect.trigger_step):
                entry.side_effects.append(effect.identifier)

    def _observed(self) -> Iterator[SideEffect]:
        for number, step in self.scope.steps.items():
            sent = Counter(
                (event.kind, event.text, event.place)
                for event in step.events
                if event.kind in ("job", "mail") and not event.failure
            )
            for (kind, name, place), count in sent.items():
                job = self.pool.index.job(name) if kind == "job" else None
                trigger = (place and self.pool.name(number, place)) or ""
                identifier = clip(job.id if job else name, NAME_LIMIT)
                yield SideEffect(kind, identifier, number, "observed", clip(trigger, NAME_LIMIT), count)

    def _possible(self, observed: list[SideEffect]) -> Iterator[SideEffect]:
        """Those of each handler, at the step of it that matters most, less what was seen to happen."""
        seen = {(self.pool.handlers.get(effect.trigger_step), effect.identifier) for effect in observed}
        mailers = {
            (self.pool.handlers.get(each.trigger_step), each.trigger) for each in observed if each.type == "mail"
        }
        steps: dict[str, int] = {}
        for number in sorted(self.scope.sample, key=self.scope.distance):
            if number in self.pool.handlers and not is_routine(self.scope.steps[number]):
                steps.setdefault(self.pool.handlers[number], number)
        for handler, number in steps.items():
            for effect in self.pool.index.side_effects([handler]):
                if (handler, effect.identifier) not in seen and (
                    effect.kind != "mail" or (handler, effect.trigger) not in mailers
                ):
                    seen.add((handler, effect.identifier))
                    yield SideEffect(effect.kind, effect.identifier, number, "possible", effect.trigger)
