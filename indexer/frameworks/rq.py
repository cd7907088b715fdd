"""RQ: jobs, and the queues that take them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("rq", "django_rq")


@FRAMEWORK.on("decorator", "job")
def job(here: Declaration) -> None:
    here.is_a("job")


@FRAMEWORK.on("call", "enqueue", "aenqueue", "enqueue_call", "enqueue_at", "enqueue_in", by_name_alone=True)
def sent(here: Declaration) -> None:
    if here.receiver.kind == "function":  # as Django's own tasks are sent
        here.sends_job(here.receiver)
        return
    named = here.argument(int(here.name in ("enqueue_at", "enqueue_in")), "f", "func")
    if not here.guess or here.value(named).kind == "function":
        here.sends_job(named)
