"""A small shop with one bug: a coupon spoils an order, and two requests later the payment fails."""
