"""Holds results to a budget and to what clients accept, and words advice for a reader who has tools, not a shell."""

import bisect
import functools
import re
from collections.abc import Callable
from typing import ParamSpec

from mcp.server.mcpserver.exceptions import ToolError

from renderers.tokens import vocabulary
from tracer.errors import WhatranError
from tracer.settings import Settings
from whatran.assembler import Briefing
from whatran.assembler.fitting import recounted
from whatran.assembler.wording import clip

P = ParamSpec("P")

# Common clients cut a result at about 25,000 tokens, as their own tokenizer counts, or at 50,000 characters.
MOST_TOKENS = 20_000
MOST_CHARACTERS = 48_000
LONGEST_ERROR = 2000
FLAG = re.compile(r"(?<=\s)--(budget|depth|step|last|focus|since)\b")
TOOL_FOR_COMMAND = {
    "`whatran sessions`": "list_sessions",
    "`whatran show --depth 0`": "get_session with depth 0",
    "`whatran search TEXT`": "search_code",
}


def document_text(briefing: Briefing) -> str:
    settings = briefing.settings
    budget, is_largest = min(settings.budget, MOST_TOKENS), settings.budget >= MOST_TOKENS
    while len(str(document := briefing.document(budget))) > MOST_CHARACTERS:
        budget, is_largest = int(document.token_count * MOST_CHARACTERS / len(str(document)) * 0.97), True
    if document.omitted:
        # Both are shorter than the words that they replace, so the text still fits.
        document.omitted.advice = (
            "Call get_step or read_unit." if is_largest else "Raise budget, or call get_step or read_unit."
        )
        recounted(document, vocabulary(settings.encoding).tokenizer())
    return str(document)


def lines_text(lines: list[str], offset: int, budget: int | None, *, more: bool = False) -> str:
    """As many lines as fit, after the first `offset`. `more` says that others follow the ones given."""
    if offset >= len(lines):
        raise WhatranError(f"offset is {offset}, but there are only {len(lines)} lines.")
    settings = Settings.load(budget=budget)
    tokenizer, budget = vocabulary(settings.encoding).tokenizer(), min(settings.budget, MOST_TOKENS)

    def page(end: int) -> str:
        rest = "There are more" if more else f"{len(lines) - end} more lines" if end < len(lines) else ""
        return "\n".join([*lines[offset:end], *[f"[{rest}: call again with offset={end}]"] * bool(rest)])

    def is_too_long(end: int) -> bool:
        return len(text := page(end)) > MOST_CHARACTERS or tokenizer.count(text) > budget

    if not is_too_long(len(lines)):
        return page(len(lines))
    if count := bisect.bisect_left(range(offset + 1, len(lines)), True, key=is_too_long):
        return page(offset + count)
    advice = f"call again with offset={offset + 1} for the next line"
    return tokenizer.cut(clip(lines[offset], MOST_CHARACTERS - 200), budget, advice)


def explaining(tool: Callable[P, str]) -> Callable[P, str]:
    """The SDK passes on the message of no error but its own."""

    @functools.wraps(tool)
    def call(*args: P.args, **kwargs: P.kwargs) -> str:
        try:
            return tool(*args, **kwargs)
        except WhatranError as error:
            message = FLAG.sub(r"\1", str(error))
            for command, name in TOOL_FOR_COMMAND.items():
                message = message.replace(command, name)
            raise ToolError(clip(message, LONGEST_ERROR)) from None

    return call
