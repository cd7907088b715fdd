"""Looking into classes and objects through the descriptors of `type` and `object` alone.

An ordinary attribute lookup, `isinstance`, `==` or `hash` could be answered by the app's class or by its metaclass.
"""

from collections.abc import Callable, Mapping
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

UNREADABLE = (ArithmeticError, AttributeError, LookupError, RuntimeError, StopIteration, TypeError, ValueError)
"""What reading an object raises if it is half built, or if another thread is changing it.

Any other error, such as a worker's time limit, is the app's and must pass.
"""

REMEMBERED = 4096
"""How many classes we keep what we have worked out for."""

_storages: dict[int, "Storage"] = {}

ancestors: Callable[[type], tuple[type, ...]] = type.__dict__["__mro__"].__get__
namespace: Callable[[type], Mapping[str, Any]] = type.__dict__["__dict__"].__get__
class_name: Callable[[type], str] = type.__dict__["__name__"].__get__
_module: Callable[[type], object] = type.__dict__["__module__"].__get__


def is_exactly(value: object, *kinds: type) -> bool:
    return any(type(value) is kind for kind in kinds)


def package(kind: type) -> str:
    try:
        module = _module(kind)
    except AttributeError:
        return ""
    return module.partition(".")[0] if type(module) is str else ""


def lineage(kind: type) -> dict[str, type]:
    """A class and its ancestors by `package.Name`, which lets us know a library's classes without importing it."""
    return {f"{package(base)}.{class_name(base)}": base for base in reversed(ancestors(kind))}


def inherited(kind: type, name: str) -> Any:
    return next((names[name] for names in map(namespace, ancestors(kind)) if name in names), None)


def attributes(value: object) -> dict[str, Any]:
    """What an object stores, in its dictionary and its slots."""
    kind = type(value)
    if (storage := _storages.get(id(kind))) is None:
        if len(_storages) >= REMEMBERED:
            _storages.clear()
        storage = _storages[id(kind)] = Storage(kind)
    return storage.read(value)


class Storage:
    """Where the instances of a class keep their attributes."""

    def __init__(self, kind: type) -> None:
        self._kind = kind  # held, so that its id stays its own
        spaces = [namespace(base) for base in reversed(ancestors(kind))]
        holders = (space.get("__dict__") for space in spaces)
        self._dictionary: Any = next(
            (holder for holder in holders if is_exactly(holder, GetSetDescriptorType, MemberDescriptorType)), None
        )
        self._slots = {
            name: member
            for space in spaces
            for name, member in space.items()
            if type(member) is MemberDescriptorType and not name.startswith("__")
        }
        config = inherited(kind, "model_config")
        has_extra = type(config) is dict and config.get("extra") == "allow"
        self._extra = inherited(kind, "__pydantic_extra__") if has_extra else None

    def only_dictionary(self) -> Callable[[Any], dict[str, Any]] | None:
        """What gives an instance's dictionary, if nothing is kept anywhere else."""
        return self._dictionary.__get__ if self._dictionary and not self._slots and self._extra is None else None

    def read(self, value: object) -> dict[str, Any]:
        fields: dict[str, Any] = {**self._dictionary.__get__(value)} if self._dictionary else {}
        for name, member in self._slots.items():
            try:  # noqa: SIM105
                fields[name] = member.__get__(value)
            except AttributeError:
                pass
        if type(self._extra) is MemberDescriptorType and type(extra := self._extra.__get__(value)) is dict:
            fields.update(extra)
        return fields
