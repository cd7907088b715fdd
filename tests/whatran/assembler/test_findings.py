import whatran
from tracer.records import Event, Failure


def findings(session, **options):
    found = whatran.assemble(session, **options).findings
    return {finding.kind: "\n".join([finding.summary, *finding.evidence]) for finding in reversed(found)}


def test_where_the_exception_began_comes_first(depot):
    first = whatran.assemble("fails").findings[0]
    assert (first.kind, first.step, first.unit) == ("exception", 4, "depot.pricing:charge")
    assert first.summary == "Step 4 raised ValueError: can't charge -29250"
    assert 'raise ValueError(f"can\'t charge {amount}")' in first.evidence[0]


def test_an_exception_is_followed_back_to_its_cause(fails):
    step = fails.steps[3]
    step.failure = Failure("PaymentFailed", "try later", cause=step.failure)
    text = findings(fails)["exception"]
    assert "raised PaymentFailed: try later" in text
    assert "It began as ValueError" in text
    assert "depot.pricing:charge line" in text


def test_a_suspect_value_is_traced_to_its_first_appearance(depot):
    text = findings("fails")["value"]
    assert "amount=-29250" in text
    assert "first appears in step 2" in text
    assert "Returned by depot.pricing:apply_rebate" in text


def test_a_swallowed_exception(depot):
    text = findings("swallowed")["swallowed"]
    assert "caught ValueError" in text
    assert "return int(text)" in text


def test_an_exception_that_passing_steps_also_catch_is_no_finding(depot):
    with whatran.Sessions() as sessions:
        session = sessions.load("swallowed")
    session.steps *= 2
    assert "swallowed" not in findings(session)


def test_a_query_in_a_loop(depot):
    text = findings("works")["repeated_query"]
    assert "6 times" in text
    assert "SELECT total FROM parcels" in text
    assert "depot.app:query line" in text


def test_a_validation_error_names_its_field(depot):
    text = findings("invalid")["validation"]
    assert "rebate" in text
    assert '"lots"' in text


def test_a_step_that_never_finished_says_where_it_waits(depot):
    text = findings("hang")["unfinished"]
    assert "await asyncio.Event().wait()" in text


def test_a_request_that_got_no_response(fails):
    fails.steps[2].status = None
    assert findings(fails, step=3)["unanswered"] == "Step 3 ended without a response"


def test_a_failed_call_out_and_a_slow_one(fails):
    fails.steps[3].duration_ms = 1000
    fails.steps[3].events += [
        Event("http", "GET http://rates.test/today", result=503, duration_ms=3),
        Event("http", "POST http://bank.test/charges", result=200, duration_ms=900),
    ]
    found = findings(fails)
    assert "http://rates.test/today → 503" in found["failed_call"]
    assert "900 of step 4's 1000 ms" in found["slow"]
    assert "bank.test" in found["slow"]


def test_a_session_in_which_nothing_went_wrong_has_no_subject_and_no_exception(depot):
    document = whatran.assemble("works")
    assert document.subject is None
    assert not {"exception", "value", "swallowed"} & {finding.kind for finding in document.findings}
