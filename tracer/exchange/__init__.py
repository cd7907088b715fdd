"""What passes between the client and the app: headers, bodies, WebSocket messages and server-sent events."""

from tracer.exchange.bodies import body_value
from tracer.exchange.tap import Exchange

__all__ = ["Exchange", "body_value"]
