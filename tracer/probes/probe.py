"""A probe: the seams that it has put into one library, and the switch that turns them all off if one fails."""

import inspect
import logging
from collections.abc import Callable, Container
from typing import Any

from tracer.probes.seam import After, Begin, End, Passage, Seam, Sequel
from tracer.probes.text import plain
from tracer.probes.wrappers import Function, Observer, observed
from tracer.recording import Recording
from tracer.records import Event
from tracer.tracebacks import is_interruption

Put = Callable[[Any, str, Any], None]

logger = logging.getLogger("whatran")


class Probe:
    """What a probe's `attach(probe, module)` is given. Plugins use `record`; the rest is for the built-in probes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_off = False
        self._seams: dict[tuple[int, str], tuple[object, Observer]] = {}

    def record(
        self,
        owner: object,
        name: str,
        describe: Callable[..., Event | None],
        finish: Callable[[Any], object] | None = None,
    ) -> None:
        """Record each call of the function `name` of a class or module, inside a step.

        `describe` is given the call's arguments and returns its Event, or None to pass over it. `finish` is given the
        call's result, and returns what to record as the result. Values are summarised and redacted.
        """

        def begin(recording: Recording, /, *args: Any, **kwargs: Any) -> Event | None:
            if (told := describe(*args, **kwargs)) is None:
                return None
            return Event(
                plain(told.kind),
                plain(told.text),
                plain(told.label),
                recording.value(told.arguments),
                recording.value(told.result),
                {plain(key): recording.value(value, plain(key)) for key, value in (told.fields or {}).items()} or None,
                link=plain(told.link),
            )

        def end(passage: Passage, result: object) -> None:
            if finish is not None:
                passage.event.result = passage.recording.value(finish(result))

        self.wrap(owner, name, begin=begin, end=end)

    def wrap(
        self,
        owner: object,
        name: str,
        kind: str = "",
        begin: Begin | None = None,
        end: End | None = None,
        *,
        covers: Container[str] | None = None,
        awaits: bool = False,
        put: Put = setattr,
    ) -> None:
        """Put a Seam around the function `name` of a class or module. `awaits`: a plain one returns a coroutine."""
        self._insert(Seam(blame=self.blame, kind=kind, begin=begin, end=end, covers=covers), owner, name, put, awaits)

    def after(self, owner: object, name: str, after: After, *, put: Put = setattr) -> None:
        """Put a Sequel around the function `name` of a class or module."""
        self._insert(Sequel(blame=self.blame, after=after), owner, name, put)

    def _insert(self, seam: Observer, owner: object, name: str, put: Put, awaits: bool = False) -> None:
        if self.is_off or (id(owner), name) in self._seams:  # one module may go by two names
            return
        self._seams[id(owner), name] = owner, seam
        declared = inspect.getattr_static(owner, name)
        unbound = isinstance(declared, staticmethod | classmethod)
        original = declared.__func__ if unbound else getattr(owner, name)
        wrapper = observed(original, seam, awaits=awaits or inspect.iscoroutinefunction(original))
        put(owner, name, type(declared)(wrapper) if unbound else wrapper)

    def wrap_overrides(self, base: type, name: str, wrap: Callable[[type], None]) -> None:
        """Call `wrap` with each subclass of `base` that defines `name`, whether it exists now or is defined later."""

        def visit(cls: type[object]) -> None:
            if cls not in seen:
                seen.add(cls)
                if name in vars(cls):
                    wrap(cls)
                for subclass in type.__subclasses__(cls):
                    visit(subclass)

        def init_subclass(cls: type, /, **kwargs: Any) -> None:
            if own is None:
                super(base, cls).__init_subclass__(**kwargs)  # type: ignore[arg-type]
            else:
                own.__func__(cls, **kwargs)
            if name in vars(cls):
                self.attach(lambda: wrap(cls))

        seen: set[type] = set()
        own = vars(base).get("__init_subclass__")
        visit(base)
        base.__init_subclass__ = classmethod(init_subclass)  # type: ignore[method-assign,assignment]

    def guarded(self, callback: Function) -> Function:
        """`callback`, for a library to call: an error in it turns the probe off, and then it does nothing."""

        def guard(*args: Any, **kwargs: Any) -> None:
            if not self.is_off:
                try:
                    callback(*args, **kwargs)
                except Exception as error:
                    self.blame(error)

        return guard

    def attach(self, attach: Callable[[], object]) -> None:
        self.guarded(attach)()

    def blame(self, error: Exception) -> None:
        """The probe's own code has raised. Turn it off, and say so once."""
        if is_interruption(error):
            raise error
        if self.is_off:
            return
        self.is_off = True
        for _, seam in list(self._seams.values()):
            seam.on = False
        logger.warning(
            "whatran turned its %s probe off: %s. The app is not affected, but these events are no longer recorded.",
            self.name,
            f"{type(error).__name__}: {error}".rstrip("."),
        )
