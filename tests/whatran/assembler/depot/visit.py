"""Records the sessions that the assembler's tests read."""

import asyncio
import os

import httpx
from depot.app import app, query

import whatran


def client(session):
    transport = httpx.ASGITransport(app, raise_app_exceptions=False)
    return httpx.AsyncClient(transport=transport, base_url="http://testserver", headers={"X-Trace-Session": session})


async def main():
    query("CREATE TABLE parcels (id INTEGER PRIMARY KEY, total INTEGER)")
    hang = asyncio.create_task(client("hang").get("/stuck"))
    await client("invalid").post("/parcels", json={"weight": "2", "rebate": "lots"})
    await client("swallowed").post("/parcels", json={"weight": "heavy"})
    for session, rebate in (("works", 0), ("fails", 10)):
        visitor = client(session)
        await visitor.get("/healthz")
        created = await visitor.post("/parcels", json={"weight": "30", "rebate": rebate})
        await visitor.get("/parcels")
        await visitor.post(f"/parcels/{created.json()['id']}/pay")
    while "hang" not in [summary.session_id for summary in whatran.Sessions().list()]:
        await asyncio.sleep(0.1)
    assert whatran.flush(60)
    assert not hang.done()
    os._exit(0)  # as a worker that is killed, so that the step stays unfinished


asyncio.run(main())
