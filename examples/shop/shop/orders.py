from fastapi import APIRouter, BackgroundTasks, HTTPException
from pydantic import BaseModel, Field

from shop import billing, pricing
from shop.auth import CurrentCustomer
from shop.database import Database
from shop.models import Customer, Order, Product

router = APIRouter()


class NewOrder(BaseModel):
    sku: str
    quantity: int = Field(1, gt=0)
    coupon: str | None = None


class Delivery(BaseModel):
    address: str


@router.post("", status_code=201)
def create(form: NewOrder, customer: CurrentCustomer, database: Database, tasks: BackgroundTasks) -> dict[str, int]:
    product = database.get(Product, form.sku)
    if product is None:
        raise HTTPException(404, f"we don't sell {form.sku}")
    order = Order(customer_id=customer.id, total=pricing.price(product, form.quantity, form.coupon))
    database.add(order)
    database.commit()
    tasks.add_task(billing.send_confirmation, customer.email, order.id)
    return {"id": order.id}


@router.put("/{order_id}/delivery", status_code=204)
def set_delivery(order_id: int, form: Delivery, customer: CurrentCustomer, database: Database) -> None:
    own_order(order_id, customer, database).address = form.address
    database.commit()


@router.post("/{order_id}/pay")
def pay(order_id: int, customer: CurrentCustomer, database: Database) -> dict[str, str]:
    order = own_order(order_id, customer, database)
    outcome = billing.charge(customer.email, order.total)
    order.paid = True
    database.commit()
    return {"payment": outcome}


def own_order(order_id: int, customer: Customer, database: Database) -> Order:
    order = database.get(Order, order_id)
    if order is None or order.customer_id != customer.id:
        raise HTTPException(404, "no such order")
    return order
