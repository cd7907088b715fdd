"""Where a bug is likely to be. Each pass scales the lines that it has evidence about, and the factors multiply.

The factors are rounded from a fit to faults that were planted at random in several apps.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Callable

from tracer.outcomes import Severity, severity
from whatran.assembler.candidates import ANY_LINE, app_frames, chain
from whatran.assembler.evidence import Evidence
from whatran.assembler.hints import named_by_a_finding, uncommitted_changes, words_of_the_focus
from whatran.assembler.nearness import fields_that_methods_use, needed_by_other_code
from whatran.assembler.scope import broke_off, writes

OUTWARD = ("sql", "http", "redis", "job", "mail", "tool")
NOT_RUN = 0.03
"""A line that did not run, beside the least of those that did in its function."""


def steps_it_ran_in(evidence: Evidence) -> None:
    """The subject counts most, then the earlier steps that wrote something. Without one, the later steps do."""
    pool, scope = evidence.pool, evidence.pool.scope
    share = {number: scope.relevance(number) for number in scope.sample}
    if evidence.subject:
        # A crash is usually near its cause. A wrong answer is often the work of an earlier step.
        written = 0.4 if severity(evidence.subject) is Severity.FAILED else 1.5
        for number in share.keys() - {scope.subject}:
            share[number] *= written if writes(scope.steps[number]) else 0.2
    else:
        sizes = Counter(step for steps in evidence.ticks.values() for step, ticks in steps.items() for _ in ticks)
        share = {number: share[number] * (50 / (sizes[number] + 20)) ** 0.5 for number in share}
    least = min(share.values(), default=1.0)
    for candidate, steps in evidence.ticks.items():
        lines = {line: share[step] for step in sorted(steps, key=share.__getitem__) for line in steps[step]}
        candidate.factors["steps it ran in"] = {ANY_LINE: NOT_RUN * min(lines.values(), default=least)} | lines
    # Where calls were not recorded, handlers and tracebacks are all that is known.
    for number in sorted(scope.steps, key=lambda number: share.get(number, 0)):
        framed = (pool.name(number, frame.place) for frame in app_frames(scope.steps[number]))
        for unit_id in (pool.handlers.get(number), *framed):
            if (seen := pool.candidates.get(unit_id or "")) and not seen.runs:
                seen.scale("steps it ran in", share.get(number, least))


def runs_in_passing_steps(evidence: Evidence) -> None:
    """Code that has worked is less suspect, and code that runs the same way in every step least."""
    scope = evidence.pool.scope
    passed = {number for number, step in scope.sample.items() if severity(step) is not Severity.FAILED}
    for candidate, steps in evidence.ticks.items():
        in_subject = steps.get(scope.subject or 0, {})
        if times := Counter(line for step in steps if step in passed and step != scope.subject for line in steps[step]):
            factors = {line: (0.15 if line in in_subject else 1) / count**0.3 for line, count in times.items()}
            new = dict.fromkeys(in_subject, 1.0)
            candidate.factors["ran in steps that passed"] = {ANY_LINE: min(factors.values())} | new | factors


def in_a_short_function(evidence: Evidence) -> None:
    """Where a function is only a line or two, all that it does hangs on them."""
    for candidate, steps in evidence.ticks.items() if evidence.subject else ():
        if (lines := len(set().union(*steps.values()) - {ANY_LINE})) and lines < 20:
            candidate.scale("a short function", 1 + 4 / (lines + 1))


def just_before_the_end(evidence: Evidence) -> None:
    """The nearer to the exception, the more suspect. Without one the same holds, weakly, for the response."""
    if not (subject := evidence.subject):
        return
    failure = subject.failure or subject.background_failure
    crash = failure.tick if failure and severity(subject) is Severity.FAILED else 0
    lines = sorted(
        ((tick, line, each) for each, ticks in evidence.in_subject() for line, tick in ticks.items()),
        key=lambda entry: -entry[0],
    )
    if not crash:
        for rank, (_, line, candidate) in enumerate(lines):
            candidate.scale("how late it ran", 0.3 ** (rank / len(lines)), [line])
    raised = failure.tick if failure else lines[0][0] if lines and broke_off(subject) else 0
    for rank, (_, line, candidate) in enumerate(entry for entry in lines if entry[0] <= raised):
        nearness = 15 / (1 + rank / 3) ** 1.2
        candidate.scale("ran just before the failure", max(nearness, 0.3) if crash else 1 + nearness / 2, [line])
    for _, line, candidate in (entry for entry in lines if 0 < crash < entry[0]):
        candidate.scale("ran after the exception", 0.15, [line])


def in_a_traceback(evidence: Evidence) -> None:
    """The function that raised, and the line of each frame above it."""
    pool = evidence.pool
    for number in [pool.scope.subject] if pool.scope.subject else pool.scope.sample:
        step = pool.scope.steps[number]
        stacks = [each.frames for top in (step.failure, step.background_failure) for each in chain(top)]
        for stack in (*stacks, step.waiting):
            for height, frame in enumerate(frame for frame in reversed(stack) if frame.in_app):
                if candidate := pool.at(number, frame.place):
                    candidate.scale("in a traceback", 1 + 3 / (1 + height), [candidate.line(number, frame.place)])
                    if not height:
                        candidate.scale("it raised", 4, candidate.ticks(number) or [ANY_LINE])


def handles_a_step(evidence: Evidence) -> None:
    """A handler is no likelier to be wrong than other code, but a reader starts there."""
    pool, scope = evidence.pool, evidence.pool.scope
    for number in [scope.subject] if scope.subject else scope.sample:
        if candidate := pool.candidates.get(pool.handlers.get(number, "")):
            candidate.scale("a handler", 3 if scope.subject else 5)


def on_the_way_to_an_event(evidence: Evidence) -> None:
    """With no subject to go by: the calls that were open when a step queried or called out, which are its spine."""
    scope = evidence.pool.scope
    for number, step in () if scope.subject else scope.sample.items():
        ticks = sorted(event.tick for event in step.events if event.kind in OUTWARD and event.tick)
        for candidate, steps in evidence.ticks.items() if ticks else ():
            calls = (call for run in candidate.runs.get(number, ()) for call in run.calls)
            if any(bisect(ticks, call.began) < bisect(ticks, call.ended) for call in calls):
                candidate.scale("on the way to a query or a call out", 5, steps[number])


PASSES: tuple[Callable[[Evidence], None], ...] = (
    steps_it_ran_in,
    runs_in_passing_steps,
    in_a_short_function,
    just_before_the_end,
    in_a_traceback,
    handles_a_step,
    on_the_way_to_an_event,
    needed_by_other_code,
    named_by_a_finding,
    uncommitted_changes,
    words_of_the_focus,
    fields_that_methods_use,
)


def rank(evidence: Evidence) -> None:
    for ranking_pass in PASSES:
        ranking_pass(evidence)
