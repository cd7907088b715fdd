import pytest
from msgspec.structs import replace

import whatran
from tracer.records import Event, Losses, Mark, Pause
from tracer.settings import Settings
from whatran.assembler import brief_step

FORMATS = ("markdown", "xml", "json")


def with_steps(session, steps):
    return replace(session, steps=[replace(step, id=f"s{at}", started=100.0 + at) for at, step in enumerate(steps)])


def alone(session, step, **settings):
    with brief_step(session, Settings.load(**settings), step) as briefing:
        return briefing.document()


@pytest.mark.parametrize("format", FORMATS)
def test_everything_recorded_is_in_every_format(fails, format):
    fails.steps[1].events += [
        Event("http", "POST http://bank.test/holds", "httpx", {"pence": 7001}, 202),
        Event("redis", "INCR", arguments=["visits:today"], result=7002),
        Event("mail", "Your parcel", arguments={"to": ["ada@example.com"]}),
        Event("message", "received", "websocket", result="typing"),
        Event("tool", "look_up", "ok", {"city": "Oslo"}, "sunny", {"cache_hit": True}),
        Event("from-a-plugin", "something new"),
    ]
    text = str(whatran.assemble(fails, format=format, budget=50_000))
    recorded = "INSERT INTO parcels|-29250|weighed|shelf=3|parcel 3 is waiting|parcels.html|depot.mail:send_label"
    recorded += "|user-agent: python-httpx|content-type: application/json|rebate|traceback|locals|percent=10"
    added = "bank.test/holds|7001|visits:today|7002|ada@example.com|typing|Oslo|sunny|cache_hit|something new"
    assert [part for part in f"{recorded}|{added}".split("|") if part not in text] == []


def test_side_effects_are_observed_or_possible(depot):
    document = whatran.assemble("fails")
    effects = [(each.type, each.trigger_step, each.certainty, each.trigger) for each in document.side_effects]
    assert effects == [("job", 2, "observed", ""), ("mail", 4, "possible", "depot.mail:warn_support")]
    assert document.steps[1].side_effects == ["depot.mail:send_label"]


def test_a_thousand_steps_read_well_in_a_small_budget(fails):
    health, create, listing, pay = fails.steps
    session = with_steps(fails, [*[health] * 400, create, *[listing] * 597, pay, health])
    document = whatran.assemble(session, budget=2000)
    text = str(document)
    assert document.subject == 999
    assert "return total - total * percent" in text
    assert 401 in [step.index for step in document.steps]
    assert sum(1 + step.repeats for step in document.steps if step.path == "/parcels" and step.method == "GET") == 597
    assert len(document.steps) < 30
    assert document.omitted.steps == 1000 - len(document.steps)


def test_steps_are_folded_only_when_the_budget_needs_it(fails):
    document = whatran.assemble(with_steps(fails, [fails.steps[0]] * 50), budget=50_000)
    assert [step.index for step in document.steps] == list(range(1, 51))


def test_marks_pauses_and_losses_are_shown_in_place(fails):
    session = with_steps(fails, fails.steps)
    session.marks, session.pauses = [Mark(102.5, "about to pay")], [Pause(100.2, "lunch", 100.8)]
    session.losses = Losses(dropped=3, evicted=2)
    session.steps[3].partial, session.steps[3].cuts = ["Lines were not captured."], {"sql events": 9800}
    for format in FORMATS:
        text = str(whatran.assemble(session, format=format, budget=50_000))
        for part in ("about to pay", "lunch", "3 dropped", "2 evicted", "Lines were not captured.", "9800 sql events"):
            assert part in text
    timeline = whatran.assemble(session).timeline()
    assert [getattr(item, "index", None) or item.kind for item in timeline] == [1, "pause", 2, 3, "mark", 4]


def test_since_starts_at_a_mark_and_keeps_the_numbers(fails):
    session = with_steps(fails, fails.steps)
    session.marks = [Mark(101.5, "about to pay")]
    assert [step.index for step in whatran.assemble(session, since="about").steps] == [3, 4]
    with pytest.raises(whatran.WhatranError, match="Its marks are: 'about to pay'"):
        whatran.assemble(session, since="later")


def test_a_mark_after_the_last_step_gives_an_empty_timeline(fails):
    fails.marks = [Mark(fails.steps[-1].started + 1, "now")]
    assert "0 of the session's 4 steps" in str(whatran.assemble(fails, since="now"))


def test_a_session_grouped_by_address_starts_after_its_latest_gap(fails):
    steps = [
        replace(step, grouping="address", started=started)
        for step, started in zip(fails.steps, (0, 1, 4000, 4001), strict=True)
    ]
    session = replace(fails, steps=steps)

    def numbers(**options):
        return [step.index for step in whatran.assemble(session, **options).steps]

    assert numbers() == [3, 4]
    assert "after a gap of 30 minutes" in str(whatran.assemble(session))
    assert numbers(last=3) == [2, 3, 4]
    assert numbers(step=2) == [1, 2, 3, 4]


def test_a_step_is_named_by_number_or_id(fails):
    assert whatran.assemble(fails, step=fails.steps[1].id).subject == whatran.assemble(fails, step="2").subject == 2
    with pytest.raises(whatran.WhatranError, match="from 1 to 4"):
        whatran.assemble(fails, step=5)


def test_one_step_can_be_had_alone(fails):
    document = alone(fails, 2)
    assert [step.index for step in document.steps] == [2]
    assert "depot.pricing:charge" not in document.context_pool


def test_a_page_is_not_misled_by_recorded_text_that_looks_like_our_own(fails):
    step = fails.steps[-1]
    step.request.headers["x-note"] = "one; two: three"
    step.events[:] = [Event("log", "the clerk raised Prices: again", "INFO"), Event("log", "low stock", "WARNING")]
    document = alone(fails, step.id, format="html")
    facts = document.steps[0].facts
    assert ("x-note", "one; two: three") in [header for fact in facts for header in fact.headers]
    assert [fact.alarming for fact in facts if fact.kind == "log"] == [False, True]
    (traceback,) = (fact for fact in facts if fact.frames)
    assert " → ".join(text for text, _ in traceback.frames) == traceback.text
    raiser = document.context_pool["depot.pricing:charge"]
    assert [raiser.remarks[line].split()[0] for line in raiser.troubled] == ["raised"]
    assert [outcome for _, outcome in raiser.call_parts] == ["raised ValueError"]


def test_only_a_page_pays_for_the_pieces_of_a_text(fails):
    text = str(whatran.assemble(fails, format="json", budget=50_000))
    assert [name for name in ("alarming", "frames", "call_parts", "troubled") if f'"{name}":' in text] == []
