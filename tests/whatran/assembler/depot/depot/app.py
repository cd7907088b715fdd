import asyncio
import logging
import sqlite3
from pathlib import Path

from fastapi import BackgroundTasks, FastAPI
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader
from pydantic import BaseModel

import whatran
from depot.mail import send_label, warn_support
from depot.pricing import Parcel, apply_rebate, charge, parse_weight

app = FastAPI()
app.add_middleware(whatran.SessionTracer)
pages = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")))
log = logging.getLogger("depot")


class NewParcel(BaseModel):
    weight: str
    rebate: int = 0


def query(statement, *parameters):
    connection = sqlite3.connect("depot.db", isolation_level=None)
    try:
        return connection.execute(statement, parameters).fetchall()
    finally:
        connection.close()


@app.get("/healthz")
async def healthz():
    return "ok"


@app.post("/parcels", status_code=201)
async def create(new: NewParcel, tasks: BackgroundTasks):
    total = Parcel(parse_weight(new.weight)).postage()
    if new.rebate:
        total = apply_rebate(total, new.rebate)
    [(parcel_id,)] = query("INSERT INTO parcels (total) VALUES (?) RETURNING id", total)
    whatran.note("weighed", shelf=3)
    log.warning("parcel %s is waiting", parcel_id)
    tasks.add_task(send_label, parcel_id)
    return {"id": parcel_id}


@app.post("/parcels/{parcel_id}/pay")
async def pay(parcel_id: int):
    [(total,)] = query("SELECT total FROM parcels WHERE id = ?", parcel_id)
    if total > 100_000:
        warn_support("a large payment")
    return charge(total)


@app.get("/parcels")
async def parcels():
    totals = [query("SELECT total FROM parcels WHERE id = ?", parcel_id) for parcel_id in range(6)]
    return HTMLResponse(pages.get_template("parcels.html").render(totals=totals))


@app.get("/stuck")
async def stuck():
    await asyncio.Event().wait()
