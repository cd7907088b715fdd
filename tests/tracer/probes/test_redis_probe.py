from contextlib import suppress

import pytest
import redis
import redis.asyncio

from tests.tracer.probes.inside import events_of, line_of

pytestmark = pytest.mark.usefixtures("project")

SECRET = "correct-horse-battery"


def told(events):
    return [(event.text, event.arguments, event.result) for event in events]


def test_commands_and_the_shape_of_their_replies(redis_url):
    def work():
        with redis.Redis.from_url(redis_url) as client:
            client.get("cart:1")
            client.set("cart:1", "lamp")
            client.get("cart:1")
            client.incrby("visits", 2)
            with pytest.raises(redis.ResponseError):
                client.incr("cart:1")

    *events, refused = events_of(work)
    assert told(events) == [
        ("GET", ["cart:1"], "nil"),
        ("SET", ["cart:1", "lamp"], True),
        ("GET", ["cart:1"], "bytes of 4"),
        ("INCRBY", ["visits", 2], 2),
    ]
    assert line_of(events[3]) == 'client.incrby("visits", 2)'
    assert "not an integer" in refused.failure.message


def test_a_pipeline_is_one_event_with_its_first_commands(redis_url):
    def work():
        with redis.Redis.from_url(redis_url) as client, client.pipeline() as pipeline:
            pipeline.execute()
            pipeline.watch("a")
            pipeline.multi()
            for n in range(500):
                pipeline.set("a", n)
            assert len(pipeline.execute()) == 500

    watch, batch = events_of(work)
    assert (watch.text, batch.text) == ("WATCH", "PIPELINE")
    assert (batch.arguments[0], batch.arguments[-1]) == (["SET", "a", 0], {"+": 480})


def test_async_commands_and_pipelines(redis_url):
    async def work():
        async with redis.asyncio.Redis.from_url(redis_url) as client:
            await client.rpush("queue", 1, 2)
            await client.pipeline().lpop("queue").llen("queue").execute()

    expected = [("RPUSH", ["queue", 1, 2], 2), ("PIPELINE", [["LPOP", "queue"], ["LLEN", "queue"]], None)]
    assert told(events_of(work)) == expected


def test_cluster_commands_and_pipelines(redis_cluster):
    async def work():
        client.set("probed", 1)
        client.pipeline().get("probed").execute()
        async with redis.asyncio.RedisCluster.from_url(redis_cluster[0].url) as other:
            await other.pipeline().get("probed").execute()
            await other.incr("probed")

    with redis.RedisCluster.from_url(redis_cluster[0].url) as client:
        events = [event for event in events_of(work) if "probed" in str(event.arguments)]
    assert [event.text for event in events] == ["SET", "PIPELINE", "PIPELINE", "INCRBY"]


@pytest.mark.parametrize(
    "command",
    [
        ("SET", "api_key", SECRET, "EX", 60),
        ("SETEX", "user:1:password", 60, SECRET),
        ("HSET", "user:1", "name", "ada", "password", SECRET),
        ("MSET", "name", "ada", b"password", SECRET.encode()),
        ("XADD", "signups", "*", "name", "ada", "password", SECRET),
        ("HSET", "api_key", "shop", SECRET),
        ("SADD", "api_key", SECRET),
        ("AUTH", "ada", SECRET),
    ],
)
def test_a_value_is_masked_by_the_name_that_it_is_stored_under(redis_url, command):
    def work():
        with redis.Redis.from_url(redis_url) as client, suppress(redis.AuthenticationError):
            client.execute_command(*command)

    (event,) = events_of(work)
    assert SECRET not in str(event)
    assert "[masked" in str(event)
    assert ("ada" in str(event.arguments)) == ("name" in command)
