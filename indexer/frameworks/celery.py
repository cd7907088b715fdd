"""Celery: tasks, and the calls that send them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("celery")


@FRAMEWORK.on("decorator", "task", "shared_task")
def task(here: Declaration) -> None:
    here.is_a("job")
    here.label("job", here.argument("name").text)


@FRAMEWORK.on("call", "delay", "apply_async", "delay_on_commit", "apply_async_on_commit", "s", "si", by_name_alone=True)
def sent(here: Declaration) -> None:
    here.sends_job(here.receiver)


@FRAMEWORK.on("call", "send_task", by_name_alone=True)
def sent_by_name(here: Declaration) -> None:
    here.sends_job(here.argument(0, "name"))


@FRAMEWORK.on("class")
def task_class(here: Declaration) -> None:
    if "Task" in here.bases("celery"):
        here.is_a("job")
        here.callbacks("run|__call__")
