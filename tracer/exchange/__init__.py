"""What passes between the client and the app: headers, bodies, WebSocket messages and server-sent events."""

from tracer.exchange.tap import Side, side_of, websocket_event

__all__ = ["Side", "side_of", "websocket_event"]
