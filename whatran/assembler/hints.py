"""Ranking passes on what points at code from outside the run: findings, git, and the user's own words."""

from collections import Counter
from pathlib import Path

from whatran.assembler.candidates import ANY_LINE
from whatran.assembler.evidence import Evidence


def named_by_a_finding(evidence: Evidence) -> None:
    """A line that a finding quotes. If it names a whole function, that and the rest of its step."""
    for lead in evidence.leads:
        if not lead.place or not (candidate := evidence.pool.at(lead.step, lead.place)):
            continue
        if not lead.place.line:
            candidate.scale(f"in a finding ({lead.kind})", 1 + 3 * lead.worth, [ANY_LINE, *candidate.ticks(lead.step)])
            for other, steps in evidence.ticks.items() if lead.step != evidence.pool.scope.subject else ():
                other.scale("in the step of a finding", 3, steps.get(lead.step, ()))
        elif line := candidate.line(lead.step, lead.place):
            if lead.step <= (evidence.pool.scope.subject or lead.step):  # what came later is no cause
                candidate.scale(f"in a finding ({lead.kind})", 1 + min(10 * lead.worth, 15), [line])
            if lead.remark and line not in candidate.remarks:
                candidate.remarks[line] = lead.remark + f" in step {lead.step}" * (len(candidate.runs) > 1)
                if lead.kind in ("exception", "swallowed", "unfinished"):
                    candidate.troubled.add(line)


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
                candidate.scale("has uncommitted changes", 20)
                candidate.scale("has uncommitted changes", 300, lines)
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
            if strength := sum(min(1, 5 / units[word]) for word in sorted(words | by_line[ANY_LINE])):
                candidate.scale("has words of the focus", 1 + 100 * strength, [line])
