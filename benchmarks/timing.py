"""Side-by-side timing, and the tables that report it."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping


def compare(
    contenders: Mapping[str, Callable[[], object]], *, rounds: int = 7, clock: Callable[[], float] = time.perf_counter
) -> dict[str, float]:
    """Each contender's median seconds. They take turns, so that a noisy machine slows them all alike."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            began = clock()
            run()
            samples[name].append(clock() - began)
    return {name: statistics.median(times) for name, times in samples.items()}


def table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a Markdown table under a heading."""
    names = list(header)
    print(f"\n### {title}\n")
    for row in (names, ["---"] * len(names), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
