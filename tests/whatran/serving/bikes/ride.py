"""Records the sessions that are named on the command line."""

import sys

from bikes.app import app
from starlette.testclient import TestClient

import whatran

MARKUP = '</pre></script>"\'><img src=x onerror="window.injected=1"><script>window.injected=1</script>\x1b[31m\u202e'


def fine(client):
    client.get("/docks")
    client.post("/rides", json={"minutes": 10, "riders": 1})


def fails(client):
    client.get("/docks")
    client.get("/docks/99")
    client.post("/rides", json={"minutes": 20, "riders": 0, "password": "hunter2-hunter2"})


def markup(client):
    client.headers["X-Trace-Session"] = '<img src=x onerror="window.injected=1">&a=#/'
    client.post("/remarks/<img src=x onerror=window.injected=1>", content=MARKUP, headers={"X-Words": "<img src=x>"})


def long(client):
    for number in range(997):
        client.get(f"/docks/{number % 7}", params={"visit": number})
    fails(client)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with TestClient(app, raise_server_exceptions=False, headers={"X-Trace-Session": name}) as client:
            globals()[name](client)
    assert whatran.flush(60)
