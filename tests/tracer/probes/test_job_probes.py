from datetime import timedelta
from functools import partial

import arq
import celery
import litestar
import pytest
import redis
import rq
from fastapi import BackgroundTasks, FastAPI
from litestar.background_tasks import BackgroundTask

import whatran
from tests.driving import visit
from tests.tracer.probes.inside import TESTS, events_of, line_of

pytestmark = pytest.mark.usefixtures("project")

SECRET = "correct-horse-battery"


def send_reset(email, password="", *more):
    whatran.note("sending")


async def tidy(shelf):
    raise LookupError(shelf)


def test_celery_jobs_are_named_masked_and_hide_their_transport(redis_url):
    def work():
        sent.append(task.apply_async(("ada@example.com", SECRET), queue="mail"))
        sent.append(app.send_task("elsewhere", [1], {"size": 2}))

    with celery.Celery(broker=redis_url, set_as_current=False) as app:
        task, sent = app.task(send_reset, name="send_reset", shared=False), []
        known, unknown = events_of(work)
    assert (known.kind, known.text, known.label, known.link) == ("job", "send_reset", "mail", sent[0].id)
    assert known.arguments["email"] == "ada@example.com"
    assert known.arguments["password"].startswith("[masked")
    assert "task.apply_async" in line_of(known)
    assert (unknown.label, unknown.arguments) == ("celery", {"0": 1, "size": 2})


def test_an_eager_celery_job_runs_in_the_step_and_keeps_its_failure():
    def divide(self, by):
        whatran.note("dividing")
        return 1 / by

    with celery.Celery(broker="memory://", task_always_eager=True, set_as_current=False) as app:
        task = app.task(divide, bind=True, shared=False, autoretry_for=(OSError,))
        job, note = [event for event in events_of(lambda: task.delay(0)) if event.kind != "log"]
    assert (job.label, job.arguments, job.failure.type) == ("eager", {"by": 0}, "ZeroDivisionError")
    assert note.text == "dividing"


def test_rq_jobs_however_they_are_sent(redis_url):
    def work():
        jobs.append(queue.enqueue(send_reset, "ada@example.com", SECRET, meta={"own": 1}))
        jobs.append(queue.enqueue_in(timedelta(hours=1), "elsewhere.tidy", shelf=3))
        jobs.extend(queue.enqueue_many([queue.prepare_data(send_reset, ("bob@example.com",))]))
        with pytest.raises(ValueError, match="explicit job_id"):
            queue.enqueue_job(queue.create_job(send_reset), unique=True)

    with redis.Redis.from_url(redis_url) as connection:
        queue, jobs = rq.Queue("mail", connection=connection), []
        queue.get_redis_server_version()
        *events, refused = events_of(work)
        assert queue.fetch_job(jobs[0].id).meta == {"own": 1}
    assert [(event.kind, event.label, event.link) for event in events] == [("job", "mail", job.id) for job in jobs]
    assert events[0].arguments["password"].startswith("[masked")
    assert (events[1].text, events[1].arguments) == ("elsewhere.tidy", {"shelf": 3})
    assert refused.failure.type == "ValueError"


def count_visit():
    rq.get_current_job().connection.incr("visits")


def test_a_sync_rq_queue_shows_what_the_job_itself_does(redis_url):
    with redis.Redis.from_url(redis_url) as connection:
        events = events_of(lambda: rq.Queue(connection=connection, is_async=False).enqueue(count_visit))
    assert [event.text.rpartition(".")[2] for event in events] == ["count_visit", "INCRBY"]


def test_arq_jobs_and_a_duplicate_that_is_not_sent(redis_url):
    async def work():
        async with arq.ArqRedis.from_url(redis_url) as pool:
            for _ in range(2):
                await pool.enqueue_job("tidy", 3, password=SECRET, _job_id="once", _queue_name="chores")

    sent, duplicate = events_of(work)
    assert (sent.text, sent.label, sent.link, sent.arguments["0"]) == ("tidy", "chores", "once", 3)
    assert SECRET not in str(sent)
    assert duplicate.result.startswith("not sent")


def fastapi_app():
    app = FastAPI()

    @app.get("/")
    def handler(tasks: BackgroundTasks):
        tasks.add_task(partial(send_reset, "ada@example.com"), SECRET)
        tasks.add_task(tidy, shelf=3)

    return app


def litestar_app():
    tasks = [BackgroundTask(partial(send_reset, "ada@example.com"), SECRET), BackgroundTask(tidy, shelf=3)]

    @litestar.get("/", background=litestar.background_tasks.BackgroundTasks(tasks))
    async def handler() -> None:
        pass

    return litestar.Litestar([handler], logging_config=None)


@pytest.mark.parametrize("make", [fastapi_app, litestar_app])
def test_background_tasks_are_jobs_of_the_request(make):
    (step,) = visit(whatran.SessionTracer(make(), code=[TESTS]), "GET /")
    first, second = [event for event in step.events if event.kind == "job"]
    assert (first.text, first.label) == (f"{__name__}:send_reset", "background")
    assert first.arguments["password"].startswith("[masked")
    assert (second.arguments, second.failure.type) == ({"shelf": 3}, "LookupError")
