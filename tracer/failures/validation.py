"""The fields that a validator refused, read from its error's structure.

The error's own text can't be used: it clips the input, which may cut off a secret's name and keep its tail.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tracer.records import Invalid, Value
from tracer.redaction import Secrets
from tracer.values import summarise, summarise_all
from tracer.values.classes import UNREADABLE, attributes, is_exactly, lineage

READ = 200


def invalid_fields(error: BaseException, secrets: Secrets) -> list[Invalid]:
    bases = lineage(type(error))
    # Apps raise these errors too, with contents of their own.
    with suppress(*UNREADABLE):
        if "fastapi.ValidationException" in bases:
            return _from_pydantic(attributes(error)["_errors"], secrets)
        if (base := bases.get("pydantic_core.ValidationError")) is not None:
            return _from_pydantic(base.errors(error, include_url=False, include_context=False), secrets)  # type: ignore[attr-defined]
        if "django.ValidationError" in bases:
            return list(_from_django("", error, secrets))
    return []


def _from_pydantic(problems: Any, secrets: Secrets) -> list[Invalid]:
    invalid = []
    for problem in problems[:READ] if is_exactly(problems, list, tuple) else ():
        if type(problem) is dict and is_exactly(problem["loc"], list, tuple) and type(problem["msg"]) is str:
            path = [str(part) for part in problem["loc"] if is_exactly(part, str, int)]
            # For a missing field, the input is the whole object around it.
            given = None if problem.get("type") == "missing" else _input(problem.get("input"), path, secrets)
            invalid.append(Invalid(".".join(path), problem["msg"], given))
    return invalid


def _input(value: object, path: list[str], secrets: Secrets) -> Value:
    name = next((part for part in reversed(path) if secrets.names.mask(part)), "")
    return summarise(
        value, secrets, "api_key" if path == ["query", "key"] else "cookie" if path[:1] == ["cookie"] else name
    )


def _from_django(field: str, error: object, secrets: Secrets) -> Iterator[Invalid]:
    stored = attributes(error)
    if "error_dict" in stored:
        for name, errors in list(dict.items(stored["error_dict"]))[:READ]:
            for inner in list.__getitem__(errors, slice(READ)):
                yield from _from_django(name if type(name) is str else "", inner, secrets)
    elif "message" in stored:
        given = summarise_all(stored["params"], secrets) if type(stored["params"]) is dict else {}
        if "value" in given:
            given["value"] = _input(stored["params"]["value"], [field], secrets)
        # A translated message is made only when asked for, so its code stands in for it.
        problem = next((text for text in (stored["message"], stored["code"]) if type(text) is str), "invalid")
        with suppress(KeyError, TypeError, ValueError):
            problem = problem % given if given else problem
        yield Invalid(field, problem, given.get("value"))
    else:
        for inner in stored["error_list"][:READ]:
            yield from _from_django(field, inner, secrets)
