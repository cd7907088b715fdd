import asyncio
import inspect
import sqlite3
from contextlib import closing

import pytest

import whatran
from tests.driving import stored
from tests.tracer.probes.inside import events_of, line_of, run_script, step_of

pytestmark = pytest.mark.usefixtures("project")


@whatran.tool
def search(query, api_key="", *, limit=5):
    """Find things."""
    return [query] * limit


@whatran.tool(name="pay", provider="bank")
async def charge(amount):
    whatran.note(idempotency_key=f"order-{amount}", cache_hit=False)
    await asyncio.sleep(0)
    return 100 // amount


def test_a_note_has_its_words_values_and_line():
    def work():
        whatran.note("checked", shelf=3, text="kept", password="correct-horse-battery")
        whatran.note({"not": "text"})

    note, other = events_of(work)
    assert (note.text, note.fields["shelf"], note.fields["text"]) == ("checked", 3, "kept")
    assert note.fields["password"].startswith("[masked")
    assert line_of(note).startswith("whatran.note(")
    assert other.arguments == {"not": "text"}


def test_outside_a_step_notes_and_tools_leave_nothing(project):
    whatran.note("unheard", shelf=3)
    assert (search("lamp", limit=1), asyncio.run(charge(4))) == (["lamp"], 25)
    assert not (project / ".whatran").exists()


def test_a_tool_looks_like_its_function():
    assert (search.__name__, search.__doc__) == ("search", "Find things.")
    assert str(inspect.signature(search)) == "(query, api_key='', *, limit=5)"
    assert inspect.iscoroutinefunction(charge)


def test_a_tool_call_has_named_arguments_a_result_and_a_status():
    (call,) = events_of(lambda: search("lamp", "correct-horse-battery", limit=2))
    assert (call.kind, call.text, call.label, call.result) == ("tool", "search", "ok", ["lamp", "lamp"])
    assert (call.arguments["query"], call.arguments["limit"]) == ("lamp", 2)
    assert call.arguments["api_key"].startswith("[masked")
    assert call.duration_ms is not None


def test_concurrent_tool_calls_keep_their_own_fields_and_failures():
    async def work():
        await asyncio.gather(charge(4), charge(0), return_exceptions=True)

    paid, failed = events_of(work, "tool")
    assert (paid.text, paid.result) == ("pay", 25)
    assert paid.fields == {"provider": "bank", "idempotency_key": "order-4", "cache_hit": False}
    assert (failed.label, failed.failure.type) == ("error", "ZeroDivisionError")
    assert failed.fields["idempotency_key"] == "order-0"


def test_methods_and_generators_can_be_tools():
    class Agent:
        @whatran.tool("count")
        def numbers(self, up_to):
            yield from range(up_to)

        @whatran.tool
        @staticmethod
        async def echo(word):
            try:
                while word:
                    word = yield word
            except KeyError:
                yield "caught"

    async def work():
        assert list(Agent().numbers(2)) == [0, 1]
        talk = Agent().echo("a")
        assert [await anext(talk), await talk.asend("b"), await talk.athrow(KeyError())] == ["a", "b", "caught"]
        await talk.aclose()
        assert [word async for word in Agent.echo("c")] == ["c"]

    assert inspect.isgeneratorfunction(Agent.numbers)
    assert inspect.isasyncgenfunction(Agent.echo)
    assert [(call.text, call.arguments, call.label) for call in events_of(work, "tool")] == [
        ("count", {"up_to": 2}, "ok"),
        ("echo", {"word": "a"}, "ok"),
        ("echo", {"word": "c"}, "ok"),
    ]


def test_a_script_records_a_step_with_no_middleware():
    script = """
        import sqlite3, whatran

        def load():
            database.execute("SELECT nonsense")

        database = sqlite3.connect(":memory:")
        try:
            with whatran.step("nightly import"):
                load()
        except sqlite3.OperationalError:
            pass
    """
    run_script(script)
    (step,) = stored("nightly import").steps
    assert (step.kind, step.path, step.escaped) == ("work", "nightly import", True)
    assert "load" in [ran.qualname for ran in step.ran]
    assert [event.text for event in step.events if event.kind == "sql"] == ["SELECT nonsense"]


def test_a_step_inside_a_request_takes_its_own_events():
    def work():
        with whatran.step("inner", session="apart"), closing(sqlite3.connect(":memory:")) as database:
            database.execute("SELECT 1")
        whatran.note("back")

    assert [event.text for event in step_of(work).events] == ["back"]
    assert [event.text for event in stored("apart").steps[0].events] == ["SELECT 1"]


def test_a_step_joins_the_current_session_and_can_decorate_either_kind_of_function():
    script = """
        import asyncio, whatran

        @whatran.step("async part")
        async def later():
            await asyncio.sleep(0)
            whatran.note("awaited")

        @whatran.step("whole", session="tonight")
        def main():
            asyncio.run(later())
            asyncio.run(later())

        main()
    """
    run_script(script)
    steps = [(step.path, [event.text for event in step.events]) for step in stored("tonight").steps]
    assert steps == [("whole", []), ("async part", ["awaited"]), ("async part", ["awaited"])]


@pytest.mark.parametrize(
    "mistake", [lambda: whatran.step(print), lambda: whatran.step("a", session=7), lambda: whatran.tool(3)]
)
def test_a_wrong_argument_is_refused_with_the_fix(mistake):
    with pytest.raises(whatran.WhatranError, match=r"such as|directly above"):
        mistake()
