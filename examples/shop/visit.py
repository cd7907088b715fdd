"""Serve the shop, buy a lamp with a coupon as a customer would, and stop the server."""

import socket
import subprocess
import sys
from pathlib import Path

import httpx


def buy_a_lamp(client: httpx.Client) -> httpx.Response:
    login = client.post("/login", json={"email": "customer@example.com", "password": "open sesame 42"})
    client.headers["Authorization"] = f"Bearer {login.json()['token']}"
    order = client.post("/orders", json={"sku": "lamp", "coupon": "SAVE10"}).json()
    client.put(f"/orders/{order['id']}/delivery", json={"address": "12 Example Street"})
    return client.post(f"/orders/{order['id']}/pay")


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "shop.app:app", "--port", str(port), "--log-level", "critical"]
    patient = httpx.HTTPTransport(retries=8)  # until the server is up
    headers = {"X-Trace-Session": f"checkout-{port}"}
    with subprocess.Popen(command, cwd=Path(__file__).parent) as server:
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", transport=patient, headers=headers) as client:
                print(f"Paying answered {buy_a_lamp(client).status_code}.\n", file=sys.stderr)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
