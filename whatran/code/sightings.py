"""What recorded steps say about units."""

from collections.abc import Iterator
from functools import cache

from indexer import Index, Units
from tracer.records import Place, Ran, Step
from tracer.sessions import reading
from tracer.sessions.encoding import encode
from whatran.code.answers import Sighting
from whatran.sessions import Sessions
from whatran.summaries import summarise


class StepUnits:
    """Gives the ids of the units that a step is known to have run, its handler first."""

    def __init__(self, index: Index) -> None:
        self._units_in = cache(lambda file: Units(index.units_in(file)))
        self.at = cache(self._at)

    def __call__(self, step: Step) -> list[str]:
        frames = [frame.place for frame in step.failure.frames if frame.in_app] if step.failure else []
        places: list[Place | Ran] = [*filter(None, [step.handler]), *step.ran, *frames]
        ids = (self.at(place.file, place.qualname, place.first_line) for place in places)
        return list(dict.fromkeys(filter(None, ids)))

    def _at(self, file: str, qualname: str, first_line: int) -> str | None:
        unit = self._units_in(file).at(qualname, first_line)
        return unit.id if unit else None


def sightings(index: Index, sessions: Sessions, file: str, ids: list[str]) -> Iterator[Sighting]:
    """The project's sessions in which any of these units of one file ran, the newest first."""
    wanted, units_of, store = set(ids), StepUnits(index), sessions.store
    # Searching a page for the file's name is many times faster than decoding it.
    file_name = encode(file.rpartition("/")[2])[1:]
    for listed in reading.heads(store):
        found = reading.read_pages(store, listed.key) if listed.project == sessions.project else None
        if found and any(file_name in page for page in found[1].values()):
            head, pages = found
            steps = reading.in_order(reading.held_steps(store, head, reading.decode_pages(pages)))
            if numbers := [number for number, step in enumerate(steps, 1) if not wanted.isdisjoint(units_of(step))]:
                summary = summarise(head)
                yield Sighting(summary.session_id, summary.title, summary.last_request, numbers)
