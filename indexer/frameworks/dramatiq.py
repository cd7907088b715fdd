"""Dramatiq: actors, and the calls that send to them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("dramatiq")


@FRAMEWORK.on("decorator", "actor")
def actor(here: Declaration) -> None:
    here.is_a("job")
    here.label("job", here.argument("actor_name").text)


@FRAMEWORK.on("call", "send", "send_with_options", "message", by_name_alone=True)
def sent(here: Declaration) -> None:
    here.sends_job(here.receiver)
