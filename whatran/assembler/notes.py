"""What a reader must know about the recording itself: how it was grouped, and what it lacks."""

from collections.abc import Iterator

from whatran.assembler.scope import Scope
from whatran.assembler.wording import clip

GROUPINGS = {
    "callable": "the app's session_id function",
    "header": "the X-Trace-Session header",
    "baggage": "session.id in W3C baggage",
    "cookie": "a browser cookie",
    "address": "client address and user agent",
    "request": "request, as it named no session",
    "named": "a name given in code",
    "import": "import",
}
LOSSES = {
    "dropped": "dropped before they were stored",
    "trimmed": "removed by retention (the oldest)",
    "evicted": "evicted by the cache",
    "corrupt": "unreadable in the store",
}
DETAILS = {
    "requests": "Only requests and errors were recorded, so the code is what can run, not what did.",
    "calls": "Functions were recorded, but not lines or values.",
}
PARTIAL_SHOWN = 2


def notes(scope: Scope, *, has_checkout: bool) -> Iterator[str]:
    steps = scope.steps.values()
    if groupings := dict.fromkeys(GROUPINGS[step.grouping] for step in steps if step.id and not scope.origins):
        yield "Imported from a file." if [*groupings] == ["import"] else f"Grouped by {' and '.join(groupings)}."
    yield from scope.notes
    losses = [f"{count} {how}" for cause, how in LOSSES.items() if (count := getattr(scope.session.losses, cause))]
    if losses:
        yield f"Steps are missing: {', '.join(losses)}."
    if not any(step.detail == "full" or not step.id or step.kind == "turn" for step in steps):
        yield from dict.fromkeys(DETAILS[step.detail] for step in steps)
    partial: dict[str, list[int]] = {}
    for number in sorted(scope.steps, key=scope.distance):
        for sentence in scope.steps[number].partial:
            partial.setdefault(sentence, []).append(number)
    for sentence, numbers in list(partial.items())[:PARTIAL_SHOWN]:
        where = f"step {numbers[0]}" if len(numbers) == 1 else f"{len(numbers)} steps"
        yield f"Capture was partial in {where}: {clip(sentence, 200)}"
    if len(partial) > PARTIAL_SHOWN:
        yield f"It was partial in {len(partial) - PARTIAL_SHOWN} more ways."
    if not has_checkout and any(step.files for step in steps):
        yield "No checkout of this code was found (see --code), so only stored source is shown."
