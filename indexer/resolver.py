"""Evaluates terms, one step at a time, to values and the units that they touch."""

from msgspec.structs import replace

from indexer.facts import CALL, DECORATE, EACH, ENTER, INSTANCE, ITEM, MANY, SUPER, TYPE_OF, UNKNOWN, key_of
from indexer.frameworks import FINDERS, PACKAGES, is_mail
from indexer.lookup import MAX_NAMESAKES, Lookup
from indexer.records import EdgeKind
from indexer.values import ANYTHING, NOTHING, Hit, Outcome, Value

PROTOCOLS = {
    CALL: ("__call__",),
    DECORATE: ("__call__",),
    ITEM: ("__getitem__",),
    EACH: ("__iter__", "__aiter__"),
    ENTER: ("__aenter__", "__enter__", "__aexit__", "__exit__"),
}
TAKE_ONE = frozenset({"get", "pop", "popleft", "setdefault", "get_nowait", "first", "last"})
KEEP_ALL = frozenset({"values", "copy", "all", "filter", "exclude", "order_by"})


class Resolver(Lookup):
    """Its methods raise Circular, or RecursionError for a chain of some hundreds of definitions."""

    def evaluate(self, term: str) -> Outcome:
        return self.remember(term, self._evaluate, term)

    def value(self, term: str) -> Value:
        """The value of a term, with nothing left for later."""
        return self.settle(self.evaluate(term)[0])

    def settle(self, value: Value) -> Value:
        if value.kind != "later":
            return value
        found = self.remember(f"{value.name} value", self.value, value.name)
        return replace(
            found,
            name=found.name or (value.hint if found.kind == "unknown" else ""),
            guess=found.guess or value.guess,
            origin=found.origin or value.origin,
            text=found.text if value.text is None else value.text,
        )

    def _evaluate(self, term: str) -> Outcome:
        head, _, step = term.rpartition(".")
        if ":" not in head:
            return self._start(term)
        value, hits = self.remember(head, self._evaluate, head)
        if step[-1] == "=":  # a variable: what it holds was touched where it was assigned
            if step != "=" and value.kind == "unknown" and not value.name:
                return replace(value, name=step[:-1]), ()
            return (replace(value, hint=step[:-1]) if step != "=" and value.kind == "later" else value), ()
        value = self.settle(value)
        if step.isidentifier():
            result, more = self._attribute(value, step)
        else:
            result, more = self._mark(value, step)
            if step == CALL and hits and hits[-1][1:] == ("call", True) and not more and head[-1] != CALL[-1]:
                hits = hits[:-1]  # it was guessed to be a property, but is called like a method
            if more and hits and hits[-1][0] == more[0][0]:  # a call says more than the reference before it
                hits = hits[:-1]
        return result, hits + more

    def _start(self, term: str) -> Outcome:
        if term == UNKNOWN or not term:
            return ANYTHING if term else NOTHING, ()
        candidates, _, name = term.partition(":")
        module = self.module(candidates)
        return self._attribute(module, name) if name else (module, ())

    def _attribute(self, value: Value, name: str) -> Outcome:
        kind = value.kind
        if value.depth:
            if name in TAKE_ONE or name in KEEP_ALL:
                return replace(value, depth=value.depth - (name in TAKE_ONE), is_ready=True), ()
            return ANYTHING, ()
        if kind == "module":
            return self.in_module(value.name, name)
        if kind == "outside":
            return self._outside_attribute(value, name)
        if kind in ("instance", "class", "super"):
            return self._member(value, name)
        if kind == "query":
            if name in FINDERS:
                return Value("instance", value.name, True, is_ready=True), ()
            return self.guess("", name) or (replace(value, is_ready=True), ())
        if kind == "unknown":
            return self.guess(value.name, name) or self._setting(value.name, name) or (Value("unknown", name), ())
        return NOTHING if kind == "plain" else ANYTHING, ()

    def _member(self, value: Value, name: str) -> Outcome:
        if member := self.member(value.name, name, inherited_only=value.kind == "super"):
            found, hits = self.outcome(*member, guess=value.guess)
            if value.kind == "class" and member[1].kind == "variable" and found.name == UNKNOWN:
                found = NOTHING
            return found, hits
        outside = self.lineage(value.name).outside
        if value.kind == "class" and outside:
            return self._attribute(Value("query", value.name), name)
        base = next((base for base in outside if base.partition(".")[0] in PACKAGES), None)
        inherited = Value("outside", f"{base}().{name}", origin=value.origin) if base else Value("unknown", name)
        if value.kind != "instance":
            return inherited, ()
        if fallback := self.methods(value.name, "__getattr__"):
            return inherited, ((fallback[0][1].unit, "call", value.guess),)
        return (None if base else self.guess("", name)) or (inherited, ())

    def _outside_attribute(self, value: Value, name: str) -> Outcome:
        before, called, after = value.name.partition(CALL)
        hint = value.name.rpartition(".")[2]
        # What a library's class makes is not the app's, but what such an object holds or returns may be.
        may_be_ours = called and (after or not before.rpartition(".")[2][:1].isupper())
        found = self.guess(hint if hint.isidentifier() else "", name, from_library=True) if may_be_ours else None
        return found or self._setting(hint, name) or (Value("outside", f"{value.name}.{name}", origin=value.origin), ())

    def _setting(self, hint: str, name: str) -> Outcome | None:
        """`settings.NAME`, where the object is a framework's proxy for the app's settings modules."""
        units = self.symbols.named("constant", name) if hint in ("settings", "config") and name.isupper() else []
        if not 0 < len(units) <= MAX_NAMESAKES:
            return None
        return Value("later", key_of(units[0]), True), tuple((unit, "reference", True) for unit in units)

    def _mark(self, value: Value, mark: str) -> Outcome:
        if value.is_ready and mark in (CALL, INSTANCE):
            return replace(value, is_ready=False), ()
        if mark == MANY:
            return replace(value, depth=value.depth + 1, origin=""), ()
        if mark == TYPE_OF:
            return replace(value, is_ready=True), ()
        if mark == INSTANCE:
            return self._instance(value)
        if mark == SUPER:
            return Value("super", value.name) if value.kind == "class" else ANYTHING, ()
        if value.depth:  # `with` on a generator is how a function made by `contextmanager` is used
            return replace(value, depth=value.depth - 1), ()
        if value.kind == "instance":
            return self._protocol(value, mark)
        if mark in (CALL, DECORATE):
            return self._call(value, "call" if mark == CALL else "decorator")
        if value.kind == "query":
            return Value("instance", value.name, True), ()
        if (mark == ENTER and value.kind == "outside") or (mark == ITEM and value.kind == "class"):
            return value, ()
        return Value("unknown", origin=value.origin if mark == EACH else ""), ()

    def _instance(self, value: Value) -> Outcome:
        if value.kind == "class":
            return Value("instance", value.name, value.guess, depth=value.depth), (
                (value.unit, "annotation", value.guess),
            )
        if value.kind == "outside":
            return replace(value, name=value.name + CALL, origin=""), ()
        units = self.symbols.named("class", value.name) if value.kind == "unknown" and value.name else []
        if len(units) == 1 and units[0].endswith(value.name):  # a quoted name that was never imported
            return Value("instance", key_of(units[0]), True, depth=value.depth), ((units[0], "annotation", True),)
        return NOTHING if value.kind == "plain" else ANYTHING, ()

    def _call(self, value: Value, how: EdgeKind) -> Outcome:
        hits: tuple[Hit, ...] = tuple([(unit, how, value.guess) for unit in self.entered(value)])
        if value.kind == "function":
            symbol = self.symbols.get(value.name)
            return Value("later", symbol.term if symbol else UNKNOWN, value.guess, origin=value.name), hits
        if value.kind == "class":
            made = Value("instance", value.name, value.guess)
            return made, hits + (self._protocol(made, DECORATE)[1] if how == "decorator" else ())
        if value.kind == "outside":
            mail: tuple[Hit, ...] = ((value.name.replace(CALL, ""), "mail", False),) if is_mail(value.name) else ()
            return Value("outside", value.name + CALL), mail
        return ANYTHING, ()

    def _protocol(self, value: Value, mark: str) -> Outcome:
        """Python's own calls on an instance, such as those that `with` makes."""
        methods = [symbol for _, symbol in self.methods(value.name, *PROTOCOLS[mark])]
        how: EdgeKind = "decorator" if mark == DECORATE else "call"
        hits = tuple((method.unit, how, value.guess) for method in methods)
        term = methods[0].term if methods else UNKNOWN
        if mark == ENTER and (len(term) < 2 or term.startswith(f"{key_of(methods[0].unit).rpartition('/')[0]}.")):
            return value, hits
        return Value("later", f"{term}.{EACH}" if mark == EACH and term else term, value.guess), hits
