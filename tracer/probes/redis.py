"""Redis commands, sync and async, alone and in pipelines, on one server or a cluster."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from tracer.probes.ourselves import is_our_call
from tracer.probes.probe import Probe
from tracer.probes.seam import Passage
from tracer.probes.text import plain
from tracer.recording import Recording
from tracer.records import MORE, Event, Value
from tracer.redaction.masks import placeholder

REDIS = frozenset({"redis"})
MAX_ITEMS = 20
"""Of a command's arguments, and of a pipeline's commands."""

CREDENTIALS = frozenset({"AUTH", "HELLO", "MIGRATE", "ACL", "ACL SETUSER", "CONFIG", "CONFIG SET"})
ADDING = frozenset({"SADD", "LPUSH", "RPUSH"})
VALUE_AT = {"SET": 1, "SETNX": 1, "GETSET": 1, "APPEND": 1, "SETEX": 2, "PSETEX": 2}
"""Where the value is, in commands that store one under their first argument. ADDING ones store all the rest."""
PAIRS_FROM = {"MSET": 0, "MSETNX": 0, "HSET": 1, "HSETNX": 1, "HMSET": 1, "HSETEX": 1, "XADD": 1}
"""Commands that end in names and values by turns, and how many arguments come before any of those."""


def attach(probe: Probe, client: ModuleType) -> None:
    probe.wrap(client.Redis, "execute_command", "redis", _begin, _end, covers=REDIS)
    probe.wrap(client.Pipeline, "immediate_execute_command", "redis", _begin, _end, covers=REDIS)
    probe.wrap(client.Pipeline, "execute", "redis", _begin_pipeline, covers=REDIS)


def attach_cluster(probe: Probe, cluster: ModuleType) -> None:
    probe.wrap(cluster.RedisCluster, "execute_command", "redis", _begin, _end, covers=REDIS)
    probe.wrap(cluster.ClusterPipeline, "execute", "redis", _begin_cluster_pipeline, covers=REDIS)


def _begin(recording: Recording, _: object, /, *words: object, **options: object) -> Event | None:
    if is_our_call(recording):
        return None
    command, *arguments = _summary(recording, words)
    return Event("redis", command, arguments=arguments or None)


def _begin_pipeline(recording: Recording, pipeline: Any, /, *args: object, **options: object) -> Event | None:
    return _batch(recording, [words for words, _ in pipeline.command_stack[:MAX_ITEMS]], len(pipeline.command_stack))


def _begin_cluster_pipeline(recording: Recording, pipeline: Any, /, *args: object, **options: object) -> Event | None:
    if hasattr(pipeline, "_execution_strategy"):
        queued = pipeline._execution_strategy._command_queue
    else:  # before redis-py 6.2
        queued = getattr(pipeline, "_command_stack", None) or getattr(pipeline, "command_stack", [])
    return _batch(recording, [command.args for command in queued[:MAX_ITEMS]], len(queued))


def _batch(recording: Recording, first: list[Sequence[object]], count: int) -> Event | None:
    if not count or is_our_call(recording):
        return None
    commands: list[Value] = [_summary(recording, words) for words in first]
    if count > len(first):
        commands.append({MORE: count - len(first)})
    return Event("redis", "PIPELINE", arguments=commands)


def _summary(recording: Recording, words: Sequence[object]) -> list[Value]:
    """The command and its arguments, each masked by the name that it is stored under."""
    command, arguments = plain(_text(words[0]).upper()), words[1:]
    if command in CREDENTIALS:
        return [command, placeholder("credentials")]
    summary: list[Value] = [command]
    for at, argument in enumerate(arguments[:MAX_ITEMS]):
        name = ""
        if VALUE_AT.get(command) == at or (at and command in ADDING):
            name = _text(arguments[0])
        elif at > PAIRS_FROM.get(command, at) and (len(arguments) - at) % 2:
            key = _text(arguments[0]) if PAIRS_FROM[command] else ""
            name = key if recording.rules.is_secret(key) else _text(arguments[at - 1])
        summary.append(recording.value(argument, name))
    if len(arguments) > MAX_ITEMS:
        summary.append({MORE: len(arguments) - MAX_ITEMS})
    return summary


def _text(word: object) -> str:
    return word.decode(errors="replace") if isinstance(word, bytes) else plain(word) if isinstance(word, str) else ""


def _end(passage: Passage, reply: object) -> None:
    # A reply carries no names to mask it by, so only its shape is kept.
    if reply is None:
        passage.event.result = "nil"
    elif type(reply) in (bool, int, float):
        passage.event.result = reply
    elif isinstance(reply, str | bytes | list | dict | set):
        passage.event.result = f"{type(reply).__name__} of {len(reply)}"
