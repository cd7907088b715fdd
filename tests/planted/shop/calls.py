"""Calls out, Redis, mail and Jinja."""

import os
import smtplib
from email.message import EmailMessage

import aiohttp
import httpx
import jinja2
import redis
import requests
from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from values import plain, secret

from shop.web import check

router = APIRouter()
ANSWERS = {
    "httpx": {"name": plain.httpx_answer, "id_token": secret.httpx_answer},
    "requests": {"name": plain.requests_answer, "id_token": secret.requests_answer},
    "aiohttp": {"name": plain.aiohttp_answer, "id_token": secret.aiohttp_answer},
}


@router.post("/elsewhere/{library}")
def elsewhere(library: str):
    """Stands for another service, so it is left out of the recording."""
    return ANSWERS[library]


@router.get("/httpx")
def through_httpx(request: Request):
    url = f"{request.base_url}elsewhere/httpx?key={secret.httpx_url}&q={plain.httpx_url}"
    body = {"client_secret": secret.httpx_body, "scope": plain.httpx_body}
    httpx.post(url, json=body, headers={"x-api-key": secret.httpx_header}, timeout=60).raise_for_status()
    check(secret.httpx_header)


@router.get("/requests")
def through_requests(request: Request):
    query = {"apiKey": secret.requests_url, "q": plain.requests_url}
    form = {"client_secret": secret.requests_body, "scope": plain.requests_body}
    url = f"http://ann:{secret.requests_user}@{request.url.netloc}/elsewhere/requests"
    requests.post(url, form, params=query).raise_for_status()


@router.get("/aiohttp")
async def through_aiohttp(request: Request):
    url = f"{request.base_url}elsewhere/aiohttp"
    query = {"access_token": secret.aiohttp_url, "q": plain.aiohttp_url}
    body = {"client_secret": secret.aiohttp_body, "scope": plain.aiohttp_body}
    async with aiohttp.ClientSession(raise_for_status=True) as client, client.post(url, params=query, json=body) as got:
        await got.read()


@router.get("/redis")
def through_redis():
    with redis.Redis.from_url(os.environ["REDIS_URL"]) as cache:
        cache.hset("user", mapping={"name": plain.redis, "token": secret.redis})
        cache.pipeline().set("ann:name", plain.pipeline).set("ann:password", secret.pipeline).execute()


@router.get("/mail")
def mail():
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.com", "b@example.com", f"{plain.mail} /r?token={secret.mail}"
    mail.set_content(secret.mail_body)
    with smtplib.SMTP("127.0.0.1", int(os.environ["MAIL_PORT"]), "localhost") as server:
        server.send_message(mail)


@router.get("/jinja")
def jinja():
    page = jinja2.Environment(loader=jinja2.DictLoader({plain.template: '{{ a }} <input name="csrf" value="{{ b }}">'}))
    return HTMLResponse(page.get_template(plain.template).render(a=plain.page, b=secret.page))
