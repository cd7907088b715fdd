"""`whatran show` on a large app, beside a process that only loads the tokenizer."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.timing import compare, table

MODULES, SERVICES_IN_A_MODULE, ROUTES = 800, 12, 20
SESSIONS = {"short": 20, "long": 1000}
SHOW, DIFF = ["-m", "whatran", "show"], ["-m", "whatran", "diff"]
PROCESSES = {
    "load the tokenizer": ["-c", "import tiktoken; tiktoken.get_encoding('o200k_base')"],
    "show, 20 steps": [*SHOW, "short"],
    **{f"show --format {name}, 20 steps": [*SHOW, "short", "--format", name] for name in ("xml", "json", "html")},
    "diff, 2 steps of 20": [*DIFF, "short@19", "short@20"],
    "show, 1,000 steps": [*SHOW, "long"],
    "diff, 2 steps of 1,000": [*DIFF, "long@980", "long@1000"],
}
SERVICE = '''
def service_{number}(order: dict, depth: int = 0) -> int:
    """Work out one part of an order's total."""
    total = order["quantity"] * RATE + {number}
    if order["quantity"] > 1000:
        note = f"order of {{order['quantity']}} is too large for service {number}"
        order.setdefault("notes", []).append(note)
        raise ValueError(note)
    for discount in order["discounts"]:
        total -= Rule(discount).applied_to(total)
    if depth < 4:
        # Each service leans on two others, so a request runs about sixty functions.
        from large import module_{left}, module_{right}

        total += module_{left}.service_{other}(order, depth + 1)
        total += module_{right}.service_{number}(order, depth + 1)
    elif order["broken"]:
        return total // (order["quantity"] - order["quantity"])
    return total % 100_000

'''
MODULE = """RATE = {rate}


class Rule:
    def __init__(self, percent: int) -> None:
        self.percent = percent

    def applied_to(self, total: int) -> int:
        return total * self.percent // 100

"""
ROUTE = """
async def view_{number}(request):
    from large import module_{module}

    return JSONResponse({{"total": module_{module}.service_0(await request.json())}})

routes.append(Route("/orders/{number}", view_{number}, methods=["POST"]))
"""


def write_app(root: Path, modules: int = MODULES) -> int:
    """Generate the app, and return its number of lines."""
    chance = random.Random(1)
    texts = {"__init__": ""}
    for module in range(modules):
        services = (
            SERVICE.format(
                number=number,
                left=chance.randrange(modules),
                right=chance.randrange(modules),
                other=chance.randrange(SERVICES_IN_A_MODULE),
            )
            for number in range(SERVICES_IN_A_MODULE)
        )
        texts[f"module_{module}"] = MODULE.format(rate=module) + "".join(services)
    views = "".join(ROUTE.format(number=number, module=chance.randrange(modules)) for number in range(ROUTES))
    imports = "from starlette.responses import JSONResponse\nfrom starlette.routing import Route\n"
    texts["views"] = f"{imports}\nroutes = []\n{views}"
    (root / "large").mkdir()
    (root / "pyproject.toml").write_text('[project]\nname = "large"\nversion = "0"\n')
    for name, text in texts.items():
        (root / "large" / f"{name}.py").write_text(text)
    return sum(text.count("\n") for text in texts.values())


async def record(modules: int = MODULES, sessions: dict[str, int] = SESSIONS) -> None:
    """In the app's folder: record each session, which ends with a step that fails."""
    import httpx
    from large.views import routes
    from starlette.applications import Starlette

    import whatran

    for module in range(modules):
        __import__(f"large.module_{module}")
    transport = httpx.ASGITransport(whatran.SessionTracer(Starlette(routes=routes)), raise_app_exceptions=False)
    for session, steps in sessions.items():
        async with httpx.AsyncClient(transport=transport, headers={"X-Trace-Session": session}) as client:
            for step in range(1, steps + 1):
                order = {"quantity": step, "discounts": [5, 10], "broken": step == steps}
                await client.post(f"http://localhost/orders/{step % ROUTES}", json=order)
                if step % 20 == 0:
                    assert whatran.flush(60)


def child_seconds() -> float:
    """The CPU time of finished subprocesses, or the wall clock where the system doesn't tell."""
    return time.perf_counter() if sys.platform == "win32" else os.times().children_user + os.times().children_system


def main() -> None:
    cpu_times: dict[str, list[float]] = {name: [] for name in PROCESSES}
    with tempfile.TemporaryDirectory() as folder:
        lines = write_app(Path(folder))
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}

        def python(*arguments: str) -> None:
            subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)

        def timed(name: str) -> None:
            began = child_seconds()
            python(*PROCESSES[name])
            cpu_times[name].append(child_seconds() - began)

        python("-c", "import asyncio, benchmarks.documents as this; asyncio.run(this.record())")
        python("-m", "whatran", "index")
        wall = compare({name: partial(timed, name) for name in PROCESSES}, rounds=5)
    cpu = {name: statistics.median(times) for name, times in cpu_times.items()}
    base = "load the tokenizer"
    rows = [
        (name, f"{wall[name]:.2f}", f"{wall[name] / wall[base]:.2f}", f"{cpu[name] / cpu[base]:.2f}") for name in wall
    ]
    table(f"Documents of a {lines:,}-line app", ("Process", "Seconds", "Ratio", "Ratio of CPU"), rows)


if __name__ == "__main__":
    main()
