"""Notes, on Starlette, with a mount and a WebSocket. Serve it with `uvicorn notes:app`."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.websockets import WebSocket

import whatran

NOTES: dict[str, list[str]] = {}


def count_words(text: str) -> int:
    return len(text.split())


async def add_note(request: Request) -> JSONResponse:
    notes = NOTES.setdefault(request.path_params["book"], [])
    notes.append((await request.json())["text"])
    return JSONResponse({"number": len(notes)}, status_code=201)


async def read_note(request: Request) -> JSONResponse:
    text = NOTES[request.path_params["book"]][request.path_params["number"]]  # numbers start at 1, lists at 0
    return JSONResponse({"text": text, "words": count_words(text)})


async def live_count(websocket: WebSocket) -> None:
    await websocket.accept()
    async for text in websocket.iter_text():
        await websocket.send_json({"words": count_words(text)})


book = [Route("/notes", add_note, methods=["POST"]), Route("/notes/{number:int}", read_note)]
app = Starlette(
    routes=[Mount("/books/{book}", routes=book), WebSocketRoute("/count", live_count)],
    middleware=[Middleware(whatran.SessionTracer)],
)
