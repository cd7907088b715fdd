"""What the ranking passes look at."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tracer.records import Step
from whatran.assembler.candidates import Candidate, Pool
from whatran.assembler.findings import Lead
from whatran.assembler.focus import Focus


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

    @property
    def subject(self) -> Step | None:
        return self.pool.scope.steps.get(self.pool.scope.subject or 0)

    def in_subject(self) -> Iterator[tuple[Candidate, dict[int, int]]]:
        subject = self.pool.scope.subject
        return ((each, steps[subject]) for each, steps in self.ticks.items() if subject in steps)
