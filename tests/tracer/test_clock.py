import asyncio
import time

import pytest

import whatran
from tests.driving import exchange, http_scope, stored_ids

YEAR = 365 * 86400


async def answer(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body"})


@pytest.mark.parametrize("shift", [-YEAR, YEAR])
@pytest.mark.parametrize("wall_clock", ["time.time", "tracer.clock.now"])  # the second is what a patch in C reaches
def test_a_test_that_moves_the_time_expires_no_session(project, monkeypatch, wall_clock, shift):
    def record(session):
        asyncio.run(exchange(whatran.SessionTracer(answer), http_scope(headers={"x-trace-session": session})))
        assert whatran.flush(60)

    record("before")
    moment = time.time() + shift
    with monkeypatch.context() as patch:
        patch.setattr(wall_clock, lambda: moment)
        record("meanwhile")
    assert stored_ids() == ["before", "meanwhile"]
