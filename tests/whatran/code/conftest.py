import pytest

import whatran
from tests.indexing import write

SHOP = """
    # shop/__init__.py
    # shop/pricing.py
    API_KEY = "sk_live_51Hzq8vKd02mPxQe7TtYw"
    class Cart:
        def total(self):
            return discount(100)
    def discount(amount):
        return amount - 10  # a flat rebate
    # shop/jobs.py
    from celery import shared_task
    from shop.pricing import discount
    @shared_task
    def reprice():
        discount(1)
    def total(): ...
    # shop/app.py
    from fastapi import FastAPI
    from shop.jobs import reprice
    from shop.pricing import Cart
    app = FastAPI()
    @app.post("/orders/{id}")
    def order(id: int):
        return Cart().total()
    @app.put("/prices")
    def change():
        reprice.delay()
    @app.get("/ping")
    def ping():
        return "pong"
"""


@pytest.fixture
def shop(project):
    write(project, SHOP)
    return project


@pytest.fixture
def codebase(shop):
    with whatran.Codebase() as codebase:
        yield codebase
