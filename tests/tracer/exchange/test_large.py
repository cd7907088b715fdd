"""A 200 MB upload or stream leaves a small step, and is never held."""

import asyncio
import tracemalloc

import msgspec
import pytest

import whatran
from tests.driving import http_scope, stored

CHUNKS, CHUNK = 800, 250_000
SIZE = CHUNKS * CHUNK
PEAK = 10_000_000


def chunks(start=b"", piece=b"x", end=b""):
    """Each is a new object, so that holding on to it would show."""
    yield start
    for _ in range(CHUNKS):
        yield piece * (CHUNK // len(piece))
    yield end


def record(sent=(), received=(), kind=b""):
    """The step of a request with these chunks, and the most memory that it took."""

    async def app(scope, receive, send):
        while (await receive())["more_body"]:
            pass
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", kind)]})
        for chunk in sent:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})

    async def receive():
        chunk = next(incoming, None)
        return {"type": "http.request", "body": chunk or b"", "more_body": chunk is not None}

    async def discard(message):
        pass

    incoming, traced = iter(received), whatran.SessionTracer(app)
    tracemalloc.start()
    try:
        asyncio.run(traced(http_scope(headers={"x-trace-session": "visit", "content-type": kind}), receive, discard))
        (step,) = stored("visit").steps
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < PEAK
    assert len(msgspec.json.encode(step)) < 250_000
    return step


def test_a_large_file_in_a_form_is_named_and_the_fields_after_it_are_read(project):
    start = b'--b\r\nContent-Disposition: form-data; name="film"; filename="a.mp4"\r\n\r\n'
    end = b'\r\n--b\r\nContent-Disposition: form-data; name="title"\r\n\r\nHoliday\r\n--b--\r\n'
    step = record(received=chunks(start, end=end), kind=b"multipart/form-data; boundary=b")
    assert step.request.body == {
        "film": {"@": "file", "filename": "a.mp4", "type": "", "size": SIZE},
        "title": "Holiday",
    }


@pytest.mark.parametrize("kind", [b"application/json", b"text/plain", b"application/x-www-form-urlencoded"])
def test_a_large_upload_and_download_keep_their_start_and_count_the_rest(project, kind):
    step = record(chunks(), chunks(), kind)
    assert step.request.body == step.response.body == f"{'x' * 2000}[+{SIZE - 2000} chars]"
    assert step.request_bytes == step.response_bytes == SIZE


def test_a_long_stream_of_events_keeps_the_first_and_the_last(project):
    event = b"data: " + b"x" * (25_000 - 8) + b"\n\n"
    step = record(chunks(b"data: first\n\n", event, b"data: last\n\n"), kind=b"text/event-stream")
    assert (step.events[0].result, step.events[-1].result) == ("first", "last")
    assert len(step.events) + step.cuts["message events"] == SIZE // len(event) + 2


def test_one_endless_event_is_not_held(project):
    step = record(chunks(b"data: ", end=b"\n\n"), kind=b"text/event-stream")
    assert [event.result for event in step.events] == [f"{'x' * 2000}[+{SIZE - 2000} chars]"]
