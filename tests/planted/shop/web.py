"""Requests and responses, and the logs about them."""

import logging
import os

from fastapi import APIRouter, Form, Request, Response, UploadFile, WebSocket
from fastapi.responses import PlainTextResponse, StreamingResponse
from pydantic import BaseModel, Field
from values import plain, secret

router = APIRouter()
log = logging.getLogger("shop")


class Login(BaseModel):
    author: str
    password: str = Field(max_length=40)
    more: dict = {}


def check(raw):
    return bool(raw)


@router.post("/login/{shelf}/{token}/{otp}")
def login(shelf: str, token: str, otp: str, body: Login, request: Request, response: Response):
    check(body.password)
    check(request.headers["authorization"].split()[1])
    check([request.cookies["sid"], token, request.query_params["key"], os.environ["MAIL_PASSWORD"]])
    log.warning("%s signed in with %s", plain.log, body.password)
    log.warning("calling back /cb?access_token=%s", secret.log_url, extra={"apiKey": secret.log_extra})
    response.set_cookie("sid", secret.set_cookie)
    response.headers["location"] = f"/next?token={secret.location}&page={plain.location}"
    return {"token_type": plain.response, "accessToken": secret.response}


@router.post("/form")
async def form(author: str = Form(), user_password: str = Form(), upload: UploadFile | None = None):
    check(user_password)


@router.post("/text")
async def text(request: Request):
    await request.body()
    return PlainTextResponse(f"{plain.text_reply}\nclient_secret={secret.text_reply}")


@router.get("/events")
def events():
    chunks = [f'data: {{"text": "{plain.event}", "token": "{secret.event[:7]}', f'{secret.event[7:]}"}}\n\n']
    return StreamingResponse(iter(chunks), media_type="text/event-stream")


@router.websocket("/socket")
async def socket(connection: WebSocket):
    await connection.accept()
    await connection.send_text(f"{plain.reply} {(await connection.receive_json())['token']}")
    await connection.close()
