"""What passes between the client and the app: headers, bodies, WebSocket messages and server-sent events."""

from tracer.exchange.tap import Exchange

__all__ = ["Exchange"]
