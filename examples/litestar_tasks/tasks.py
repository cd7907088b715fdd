"""A task list, on Litestar. Serve it with `uvicorn tasks:app`."""

from dataclasses import dataclass

from litestar import Controller, Litestar, get, post
from litestar.params import FromPath

import whatran


@dataclass
class Task:
    title: str
    done: bool = False


TASKS: dict[str, list[Task]] = {}


def share_done(tasks: list[Task]) -> float:
    return sum(task.done for task in tasks) / len(tasks)  # a list may be empty


class Lists(Controller):
    path = "/lists/{name:str}"

    @post()
    async def add(self, name: FromPath[str], data: Task) -> Task:
        TASKS.setdefault(name, []).append(data)
        return data

    @get("/progress")
    async def progress(self, name: FromPath[str]) -> float:
        return share_done(TASKS.get(name, []))


app = whatran.SessionTracer(Litestar([Lists]))
