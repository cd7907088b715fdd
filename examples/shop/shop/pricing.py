from shop.models import Product

COUPONS = {"SAVE10": 10, "HALF": 50}


def price(product: Product, quantity: int, coupon: str | None) -> int:
    total = product.cents * quantity
    if coupon in COUPONS:
        total = apply_discount(total, COUPONS[coupon])
    return total


def apply_discount(total: int, percent: int) -> int:
    if not 0 <= percent <= 100:
        raise ValueError(f"{percent} is not a percentage")
    return total - total * percent
