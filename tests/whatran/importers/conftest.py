import pytest

APP = """
from fastapi import FastAPI, Request, WebSocket
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse
from starlette.middleware.gzip import GZipMiddleware

app = FastAPI()
app.add_middleware(GZipMiddleware, minimum_size=1)


@app.get("/")
def home():
    return HTMLResponse('<link rel=icon href="data:,"><form method=post action=/login><input name=user>'
                        '<input name=password><button>Go</button></form>')


@app.post("/login")
async def login(request: Request):
    response = JSONResponse({"hello": (await request.form())["user"]})
    response.set_cookie("sid", "cookie-of-the-visit")
    return response


@app.post("/orders/{number}/pay")
def pay(number: int):
    return JSONResponse({"problem": "déclined"}, 502)


@app.get("/reset/{token}/confirm")
def reset(token: str):
    return {"used": token}


@app.get("/news")
def news():
    return StreamingResponse(iter(["data: hello\\n\\n"]), media_type="text/event-stream")


@app.websocket("/chat")
async def chat(socket: WebSocket):
    await socket.accept()
"""


@pytest.fixture
def shop(project):
    (project / "front.py").write_text(APP, "utf-8")
    return project
