"""Jobs for each queue. The Celery and RQ workers load this module too."""

import logging
import os

import arq
import celery
import redis
import rq
from fastapi import APIRouter, BackgroundTasks
from values import plain, secret

import whatran

REDIS_URL = os.environ["REDIS_URL"]  # which RQ's worker reads from here
router = APIRouter()
log = logging.getLogger("shop")
queue = celery.Celery("shop", broker=REDIS_URL)
whatran.trace_celery(queue)
whatran.trace_rq()


def send_receipt(to, access_token): ...


@queue.task
def reset_by_celery(email, password):
    log.warning("%s gets %s", plain.celery_log, password)
    shelf, api_key = plain.celery_local, secret.celery_local
    raise LookupError(len(shelf), api_key)


def reset_by_rq(email, password):
    log.warning("%s gets %s", plain.rq_log, password)
    return {"author": plain.rq_result, "token": secret.rq_result}


@router.get("/jobs")
async def jobs(tasks: BackgroundTasks):
    tasks.add_task(send_receipt, plain.background, secret.background)
    reset_by_celery.delay(plain.celery, secret.celery)
    queue.send_task("elsewhere", [plain.celery_unknown], {"api_key": secret.celery_unknown}, queue="unread")
    with redis.Redis.from_url(REDIS_URL) as connection:
        rq.Queue(connection=connection).enqueue(reset_by_rq, plain.rq, secret.rq)
    async with arq.ArqRedis.from_url(REDIS_URL) as pool:
        await pool.enqueue_job("reset", plain.arq, password=secret.arq)
