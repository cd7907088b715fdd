import asyncio
import logging
import sqlite3

import httpx
from fastapi import BackgroundTasks, FastAPI, HTTPException, Request

import whatran
from bikes import fares

log = logging.getLogger("bikes")
database = sqlite3.connect(":memory:", check_same_thread=False)
database.executescript("CREATE TABLE docks (id, bikes); INSERT INTO docks VALUES (1,4),(2,0),(3,7),(4,1),(5,2),(6,9)")
app = FastAPI()
app.add_middleware(whatran.SessionTracer)


async def forecast(request):
    await asyncio.sleep(0.02)
    return httpx.Response(200, json={"rain": False})


@app.get("/docks")
async def docks():
    found = {}
    for (dock,) in database.execute("SELECT id FROM docks").fetchall():
        found[dock] = database.execute("SELECT bikes FROM docks WHERE id = ?", [dock]).fetchone()[0]
    async with httpx.AsyncClient(transport=httpx.MockTransport(forecast)) as weather:
        rain = (await weather.get("http://weather.invalid/today")).json()["rain"]
    if not all(found.values()):
        log.warning("a dock is empty")
    return {"docks": [{"id": dock, "bikes": bikes} for dock, bikes in found.items()], "rain": rain}


@app.get("/docks/{dock}")
async def one_dock(dock: int):
    row = database.execute("SELECT bikes FROM docks WHERE id = ?", [dock]).fetchone()
    if row is None:
        raise HTTPException(404, "no such dock")
    return {"bikes": row[0]}


@app.post("/rides")
async def end_ride(ride: dict, tasks: BackgroundTasks):
    fare = fares.fare(ride["minutes"], ride["riders"])
    tasks.add_task(fares.send_receipt, fare)
    return {"fare": fare}


@app.post("/remarks/{about:path}")
async def remark(about: str, request: Request):
    """</pre></code><img src=x onerror="window.injected=1">"""
    words = (await request.body()).decode()
    log.error(words)
    database.execute(f"SELECT 1 -- {words}")
    raise ValueError(words)
