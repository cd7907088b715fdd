"""The module that `whatran run` has uvicorn import, in each process that serves."""

import sys

from tracer.errors import WhatranError
from whatran.run import ordered_app

STARTUP_FAILURE = 3
"""The status on which uvicorn gives up, and does not start the worker again."""

try:
    app = ordered_app()
except WhatranError as error:
    print(f"whatran: {error}", file=sys.stderr)
    sys.exit(STARTUP_FAILURE)
