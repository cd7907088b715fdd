"""`whatran run`: uvicorn's own command, made to serve the app inside a SessionTracer."""

import copy
import os
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from typing import Any

import msgspec
from msgspec import Struct
from starlette.types import ASGIApp

from tracer.capture.code import OUR_FOLDERS, AppCode
from tracer.errors import WhatranError
from tracer.middleware import SessionTracer
from tracer.redaction import Rules
from tracer.settings import Settings
from tracer.stores import open_store
from whatran.own_tracer import own_arguments
from whatran.shadows import hides

ORDER_VARIABLE = "_WHATRAN_RUN"


class Order(Struct):
    """What to serve. It goes by the environment, because `--reload` and `--workers` load the app in new processes."""

    app: str
    factory: bool
    interface: Any
    arguments: dict[str, Any]


def run(options: Sequence[str], **arguments: object) -> None:
    """Serve until stopped, then exit. `options` are uvicorn's, with the app among them; `arguments` the tracer's."""
    try:
        from uvicorn.main import main
    except ModuleNotFoundError:
        raise WhatranError("`whatran run` needs uvicorn. Install it with: pip install uvicorn") from None
    given = {name: value for name, value in arguments.items() if value is not None}

    def serve(app: str, factory: bool, interface: str, **others: Any) -> None:
        # With --reload, uvicorn would keep running after its worker had died of a wrong setting.
        settings = Settings.load(**given)
        Rules(extra=settings.redact)
        open_store(settings.store).close()
        _refuse_shadow(others["app_dir"])
        os.environ[ORDER_VARIABLE] = msgspec.json.encode(Order(app, factory, interface, given)).decode()
        assert main.callback
        main.callback(app="whatran.run_target:app", factory=False, interface="asgi3", **others)

    command = copy.copy(main)
    command.callback = serve
    command.main(list(options), prog_name="whatran run")


def _refuse_shadow(app_dir: str | None) -> None:
    """Ours is loaded already, so the app would get that in place of a `tracer` of its own."""
    origin = getattr(PathFinder.find_spec("tracer", [os.path.abspath(app_dir or "")]), "origin", None)
    if origin and not origin.startswith(OUR_FOLDERS):
        raise WhatranError(hides(origin, "tracer"))


def ordered_app() -> ASGIApp:
    """Load the app as uvicorn would have, and wrap it."""
    from uvicorn import Config

    order = msgspec.json.decode(os.environ[ORDER_VARIABLE], type=Order)
    loading = {"factory": order.factory, "interface": order.interface}
    bare = Config(order.app, **loading, proxy_headers=False, log_config=None, ws="none")
    bare.load()
    arguments = own_arguments(bare.loaded_app) | order.arguments
    settings = Settings.load(**arguments)
    if not settings.enabled:
        arguments["enabled"] = True
    module = order.app.partition(":")[0]
    if not settings.code and not AppCode(settings.code_roots()).file(sys.modules[module].__file__ or "")[1]:
        # The app is installed rather than checked out, and is what the user means by "my code" all the same.
        arguments["code"] = [*settings.code_roots(), module.partition(".")[0]]
    return SessionTracer(bare.loaded_app, **arguments)
