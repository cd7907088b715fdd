"""Where a bug is likely to be. Each pass scales the lines that it has evidence about, and the factors multiply."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tracer.outcomes import Severity, is_routine, severity
from whatran.assembler.candidates import ANY_LINE, OWN_FIELD, Candidate, Pool, app_frames
from whatran.assembler.findings import Lead
from whatran.assembler.focus import Focus

NOT_RUN = 0.03
"""A line that did not run, beside the least of those that did in its function."""
USED = 0.15
"""A line of a class, a constant or a template, beside the line that ran and used it."""
MAY_RUN = 0.5
"""The same, where nothing is known of what ran."""
FIELD = 0.2


@dataclass
class Evidence:
    pool: Pool
    leads: list[Lead]
    focus: Focus
    uncommitted: dict[Path, set[int] | None]

    @cached_property
    def ticks(self) -> dict[Candidate, dict[int, dict[int, int]]]:
        """For each unit that ran, the sampled steps that it ran in, and when each line last did."""
        sample, ran = self.pool.scope.sample, (each for each in self.pool.candidates.values() if each.runs)
        return {each: {step: each.ticks(step) for step in sample if step in each.runs} for each in ran}

    def in_subject(self) -> Iterator[tuple[Candidate, dict[int, int]]]:
        subject = self.pool.scope.subject
        return ((each, steps[subject]) for each, steps in self.ticks.items() if subject in steps)


def steps_it_ran_in(evidence: Evidence) -> None:
    """The subject counts most, then the earlier steps that wrote something. Without one, steps share alike."""
    scope = evidence.pool.scope
    sizes: Counter[int] = Counter()
    for steps in evidence.ticks.values():
        sizes.update({step: len(ticks) for step, ticks in steps.items()})
    share = {step: scope.relevance(step) / (sizes[step] + 20) ** 0.5 for step in scope.sample}
    for candidate, steps in evidence.ticks.items():
        lines = {line: share[step] for step in sorted(steps, key=share.__getitem__) for line in steps[step]}
        least = min(lines.values(), default=min(share.values()))
        candidate.factors["steps it ran in"] = {ANY_LINE: NOT_RUN * least} | lines
    for number in sorted(scope.steps, key=scope.relevance):
        named = [evidence.pool.handlers.get(number, "")]
        named += [evidence.pool.name(number, frame.place) or "" for frame in app_frames(scope.steps[number])]
        for each in filter(None, map(evidence.pool.candidates.get, named)):
            if not each.runs:
                each.scale("steps it ran in", share.get(number, min(share.values())))


def runs_in_passing_steps(evidence: Evidence) -> None:
    """Code that has worked before is less suspect, the more often it has."""
    scope = evidence.pool.scope
    passed = {
        number
        for number, step in scope.sample.items()
        if number != scope.subject and severity(step) is not Severity.FAILED
    }
    for candidate, steps in evidence.ticks.items():
        if times := Counter(line for step in passed.intersection(steps) for line in steps[step]):
            in_subject = steps.get(scope.subject or 0, {})
            factors = {line: 1 / (1 + 3 * (count - (line not in in_subject))) for line, count in times.items()}
            candidate.factors["ran in steps that passed"] = (
                {ANY_LINE: min(factors.values())} | dict.fromkeys(in_subject, 1.0) | factors
            )


def just_before_the_failure(evidence: Evidence) -> None:
    """The nearer to the exception, the more suspect. What ran after it only dealt with it."""
    scope = evidence.pool.scope
    failure = scope.subject and (scope.steps[scope.subject].failure or scope.steps[scope.subject].background_failure)
    if not failure or not failure.tick:
        return
    lines = [(tick, line, each) for each, ticks in evidence.in_subject() for line, tick in ticks.items()]
    before = sorted((entry for entry in lines if entry[0] <= failure.tick), key=lambda entry: -entry[0])
    for rank, (_, line, candidate) in enumerate(before):
        candidate.scale("ran just before the failure", 1 + 40 / (1 + rank / 5), [line])


def in_a_traceback(evidence: Evidence) -> None:
    pool = evidence.pool
    for number, step in pool.scope.sample.items():
        frames = list(app_frames(step))
        for height, frame in enumerate(reversed(frames)):
            if candidate := pool.at(number, frame.place):
                candidate.scale("in a traceback", 1 + 6 / (1 + height), [candidate.line(number, frame.place)])


def handles_a_step(evidence: Evidence) -> None:
    pool = evidence.pool
    for number in sorted(pool.scope.sample, key=pool.scope.relevance):
        if (candidate := pool.candidates.get(pool.handlers.get(number, ""))) and not is_routine(
            pool.scope.steps[number]
        ):
            candidate.scale("a handler", 2)


def named_by_a_finding(evidence: Evidence) -> None:
    for lead in evidence.leads:
        if lead.place and (candidate := evidence.pool.at(lead.step, lead.place)):
            line = lead.place.line and candidate.line(lead.step, lead.place)
            lines = [line] if line else [ANY_LINE, *candidate.ticks(lead.step)]
            candidate.scale(f"in a finding ({lead.kind})", 1 + lead.worth * (0.3 if line else 5), lines)
            if line and lead.remark:
                where = f" in step {lead.step}" * (len(candidate.runs) > 1)
                candidate.remarks.setdefault(line, lead.remark + where)


def needed_by_other_code(evidence: Evidence) -> None:
    """What left no trace of its own takes its weight from the lines that use it."""
    pool = evidence.pool
    weights = {unit_id: each.weights() for unit_id, each in pool.candidates.items() if each.factors}
    usual = statistics.median(max(each.values()) for each in weights.values()) if weights else 1.0
    wanted = {unit_id: usual * max(map(pool.scope.relevance, steps)) for unit_id, steps in pool.needed.items()}

    def pass_on(unit_id: str) -> None:
        by_line, source = weights[unit_id], pool.candidates[unit_id]
        share = USED if source.runs else MAY_RUN
        for edge in pool.edges.get(unit_id, ()):
            line = edge.line if edge.file == source.unit.file and source.text.today(source.unit) == source.unit else 0
            weight = by_line.get(
                line, by_line[ANY_LINE] if line > source.unit.first_line + 1 else max(by_line.values()) / 4
            )
            target = pool.candidates[edge.target].unit
            skipped = source.runs and target.kind in ("function", "method")
            wanted[edge.target] = max(
                wanted.get(edge.target, 0), weight * edge.chance * share * (0.1 if skipped else 1)
            )

    for unit_id in list(weights):
        pass_on(unit_id)
    for unit_id in (*pool.needed, *(reached.unit.id for reached in pool.rings), *pool.candidates):
        if unit_id not in weights:
            pool.candidates[unit_id].scale("needed by other code", wanted.get(unit_id) or usual * 0.001)
            weights[unit_id] = pool.candidates[unit_id].weights()
            pass_on(unit_id)


def fields_that_methods_use(evidence: Evidence) -> None:
    pool = evidence.pool
    for method in evidence.ticks:
        weights = method.weights()
        for owner in filter(None, map(pool.candidates.get, pool.owners(method))):
            for number, text in enumerate(method.text.source(method.unit), method.unit.first_line):
                for name in OWN_FIELD.findall(text) if owner is not method else ():
                    weight = FIELD * weights.get(number, weights[ANY_LINE])
                    owner.fields[name] = max(owner.fields.get(name, 0), weight)


def uncommitted_changes(evidence: Evidence) -> None:
    """What was just edited is the first place to look. A whole new file says less than a changed line."""
    for candidate in evidence.pool.candidates.values() if evidence.uncommitted else ():
        file, unit = candidate.text.file, candidate.unit
        if not file or (location := Path(file.location)) not in evidence.uncommitted:
            continue
        if (changed := evidence.uncommitted[location]) is None:
            candidate.scale("in a file that is new to git", 3)
        elif now := candidate.text.today(unit):
            shift = unit.first_line - now.first_line
            lines = sorted(line + shift for line in changed if now.first_line <= line <= now.last_line)
            if lines:
                candidate.scale("has uncommitted changes", 3)
                candidate.scale("has uncommitted changes", 30, lines)
                for line in lines:
                    if line - 1 not in lines:
                        candidate.remarks.setdefault(line, "uncommitted change")


def words_of_the_focus(evidence: Evidence) -> None:
    """A word counts for more in a unit's name, and for less the more units have it."""
    focus, found = evidence.focus, {}
    for candidate in evidence.pool.candidates.values() if focus.stems else ():
        lines = enumerate(candidate.text.source(candidate.unit), candidate.unit.first_line)
        by_line = {number: words for number, text in lines if (words := focus.found_in(text))}
        found[candidate] = by_line | {ANY_LINE: focus.found_in(candidate.unit.id)}
    units = Counter(word for by_line in found.values() for word in set().union(*by_line.values()))
    for candidate, by_line in found.items():
        for line, words in by_line.items():
            if strength := sum(sorted(min(1, 5 / units[word]) for word in words | by_line[ANY_LINE])):
                candidate.scale("has words of the focus", 1 + 30 * strength, [line])


PASSES: tuple[Callable[[Evidence], None], ...] = (
    steps_it_ran_in,
    runs_in_passing_steps,
    just_before_the_failure,
    in_a_traceback,
    handles_a_step,
    needed_by_other_code,
    named_by_a_finding,
    uncommitted_changes,
    words_of_the_focus,
    fields_that_methods_use,
)


def rank(evidence: Evidence) -> None:
    for ranking_pass in PASSES:
        ranking_pass(evidence)
