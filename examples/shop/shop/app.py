from contextlib import asynccontextmanager

from fastapi import FastAPI

import whatran
from shop import auth, orders
from shop.database import fill_shelves


@asynccontextmanager
async def lifespan(app: FastAPI):
    fill_shelves()
    yield


app = FastAPI(lifespan=lifespan)
app.add_middleware(whatran.SessionTracer)
app.include_router(auth.router)
app.include_router(orders.router, prefix="/orders")
