"""`pytest --whatran`. Every pytest run loads this file, so all the rest is imported only with the flag."""

import pytest

from whatran.shadows import refuse_shadows


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("whatran").addoption(
        "--whatran", action="store_true", help="Record each test's requests as a session, for `whatran show`."
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--whatran"):
        refuse_shadows("tracer")
        from whatran.testing.sessions import start

        start(config)
