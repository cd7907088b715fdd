"""Messages as turns. A turn runs from what the user says to the next thing that they say."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import whatran

Block = dict[str, Any]


class Message(NamedTuple):
    id: int
    role: str
    created: int
    content_json: str


def turns(messages: Iterable[Message], notes: list[str], after: int) -> list[whatran.Step]:
    """A turn's revision is the id of its last message, so one that has grown replaces what was stored of it."""
    conversation = Conversation()
    for message in messages:
        try:
            conversation.take(message)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            if message.id > after:
                notes.append(f"Message {message.id} is not in goose's format, and was left out.")
    return conversation.finished()


class Conversation:
    def __init__(self) -> None:
        self._steps: list[whatran.Step] = []
        self._waiting: dict[str, tuple[whatran.Step, whatran.Event]] = {}
        self._prompts: Counter[tuple[int, str]] = Counter()

    def take(self, message: Message) -> None:
        blocks: list[Block] = json.loads(message.content_json)
        text = _text(blocks)
        # Results come in the user's role too, and begin no turn.
        is_prompt = message.role == "user" and all(block["type"] != "toolResponse" for block in blocks)
        if is_prompt and (text or any(block["type"] == "image" for block in blocks)):
            self._begin(message, text)
        else:
            if not self._steps:
                self._begin(message, "")
            if text:
                self._add(message, whatran.Event("note", text, message.role))
        _reach(self._steps[-1], message)
        for block in blocks:
            if block["type"] == "toolRequest":
                self._call(message, block)
            elif block["type"] == "toolResponse":
                self._answer(message, block)

    def finished(self) -> list[whatran.Step]:
        for step in self._steps:
            if step.events and (step.events[-1].kind, step.events[-1].label) == ("note", "assistant"):
                step.response = whatran.Payload(body=step.events.pop().text)
        for step, _ in self._waiting.values():
            step.state = "unfinished" if step is self._steps[-1] else "cancelled"
        return self._steps

    def _begin(self, message: Message, prompt: str) -> None:
        # goose rewrites a conversation under new row ids, so those can't identify a turn.
        self._prompts[key := (message.created, prompt)] += 1
        digest = hashlib.blake2s(ascii((key, self._prompts[key])).encode(), digest_size=5).hexdigest()
        # Times are whole seconds, and steps are ordered by them.
        started = max(float(message.created), self._steps[-1].started + 0.001 if self._steps else 0)
        name = prompt.strip().partition("\n")[0] or "(no words)"
        step = whatran.Step(f"g{digest}", "", "", started, "TURN", name, "import", "requests", kind="turn")
        step.request = whatran.Payload(body=prompt) if prompt.strip() not in (name, "") else None
        if any(waiting is self._steps[-1] for waiting, _ in self._waiting.values()):
            self._steps[-1].revision = message.id  # it goes from unfinished to cancelled
        self._steps.append(step)

    def _add(self, message: Message, event: whatran.Event) -> tuple[whatran.Step, whatran.Event]:
        step = self._steps[-1]
        event.tick, event.at_ms = len(step.events) + 1, _elapsed_ms(step, message)
        step.events.append(event)
        return step, event

    def _call(self, message: Message, block: Block) -> None:
        call = block["toolCall"].get("value") or {}
        event = whatran.Event("tool", str(call.get("name", "(unreadable call)")), arguments=call.get("arguments"))
        self._waiting[block["id"]] = self._add(message, event)

    def _answer(self, message: Message, block: Block) -> None:
        outcome = block["toolResult"]
        value = outcome.get("value") or {}
        if isinstance(value, list):  # older versions wrote the content alone
            value = {"content": value}
        asked = self._waiting.pop(block["id"], None)
        step, event = asked or self._add(message, whatran.Event("tool", "(unknown)"))
        event.label = "error" if outcome.get("status") == "error" or value.get("isError") else "ok"
        event.result = outcome.get("error") or _text(value.get("content") or []) or value.get("structuredContent")
        event.duration_ms = max(_elapsed_ms(step, message) - event.at_ms, 0.0)
        _reach(step, message)


def _text(blocks: list[Block]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


def _reach(step: whatran.Step, message: Message) -> None:
    step.revision, step.duration_ms = message.id, max(step.duration_ms, _elapsed_ms(step, message))


def _elapsed_ms(step: whatran.Step, message: Message) -> float:
    return max(message.created - int(step.started), 0) * 1000.0
