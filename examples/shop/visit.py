"""Serve the shop, buy a lamp with a coupon as a customer would, and stop the server."""

import os
import socket
import sys
import threading
from pathlib import Path

import httpx
import uvicorn


def buy_a_lamp(client: httpx.Client) -> httpx.Response:
    login = client.post("/login", json={"email": "customer@example.com", "password": "open sesame 42"})
    client.headers["Authorization"] = f"Bearer {login.json()['token']}"
    order = client.post("/orders", json={"sku": "lamp", "coupon": "SAVE10"}).json()
    client.put(f"/orders/{order['id']}/delivery", json={"address": "12 Example Street"})
    return client.post(f"/orders/{order['id']}/pay")


def main() -> None:
    os.chdir(Path(__file__).parent)
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    server = uvicorn.Server(uvicorn.Config("shop.app:app", log_level="critical"))
    server.config.load()
    serving = threading.Thread(target=server.run, args=([listener],))
    headers = {"X-Trace-Session": f"checkout-{port}"}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as client:
        serving.start()
        try:
            print(f"Paying answered {buy_a_lamp(client).status_code}.\n", file=sys.stderr)
        finally:
            server.should_exit = True
            serving.join()


if __name__ == "__main__":
    main()
