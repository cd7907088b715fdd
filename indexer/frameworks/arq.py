"""arq: the functions that a worker lists, which are sent by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indexer.frameworks.framework import Framework

if TYPE_CHECKING:
    from indexer.declarations import Declaration

FRAMEWORK = Framework("arq")


@FRAMEWORK.on("assignment", "functions", "cron_jobs")
def worker_functions(here: Declaration) -> None:
    if "Worker" in here.enclosing_class.partition(":")[2]:
        for function in here.each(here.site.value):
            for unit in here.units(function)[:1]:
                here.is_a("job", unit)
                here.label("job", function.keywords["name"].text if "name" in function.keywords else None, unit)


@FRAMEWORK.on("call", "enqueue_job", by_name_alone=True)
def sent(here: Declaration) -> None:
    here.sends_job(here.argument(0, "function"))
