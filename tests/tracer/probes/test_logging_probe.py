import logging

import pytest

from tests.tracer.probes.inside import events_of, line_of, step_of

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def logger(monkeypatch):
    """One whose records no handler formats."""
    logger = logging.Logger("shop", logging.INFO)
    logger.addHandler(logging.NullHandler())
    return logger


def test_a_record_has_its_level_logger_extras_and_line(logger):
    def work():
        logger.debug("below the level")
        logger.info("sold %d of %s", 2, "lamps", extra={"order": 7, "api_key": "correct-horse-battery"})

    (event,) = events_of(work)
    assert (event.text, event.label) == ("sold 2 of lamps", "INFO")
    assert (event.fields["logger"], event.fields["order"]) == ("shop", 7)
    assert event.fields["api_key"].startswith("[masked")
    assert line_of(event).startswith("logger.info(")


def test_an_object_is_formatted_only_by_the_apps_handlers(logger):
    class Lamp:
        formatted = 0

        def __str__(self):
            Lamp.formatted += 1
            return "a lamp"

    def work():
        logger.info("sold %s", Lamp())
        logger.info(Lamp())
        logger.addHandler(logging.StreamHandler())
        logger.info("sold %s", Lamp())

    assert [event.text for event in events_of(work)] == ["sold %s", "", "sold a lamp"]
    assert Lamp.formatted == 1


def test_a_value_that_is_formatted_in_under_a_secret_name_is_masked(logger):
    (event,) = events_of(lambda: logger.info("%(user)s typed %(password)s", {"user": "ada", "password": "x" * 12}))
    assert event.text.startswith("ada typed [masked")


def test_a_message_that_does_not_fit_its_values_keeps_both(logger):
    (event,) = events_of(lambda: logger.info("%d items", "many"))
    assert (event.text, event.arguments) == ("%d items", ["many"])


def test_an_error_keeps_its_exception_among_thousands_of_lines(logger):
    def work():
        for n in range(3000):
            logger.info("line %d", n)
            if n == 1500:
                logger.error("failed", exc_info=KeyError("sku"))

    step = step_of(work)
    (error,) = [event for event in step.events if event.label == "ERROR"]
    assert error.failure.type == "KeyError"
    assert step.cuts["log events"] > 2800


def test_a_librarys_echo_of_its_own_queries_is_left_out(logger):
    def work():
        logger.name = "sqlalchemy.engine.Engine"
        logger.info("SELECT 1")
        logger.warning("slow")

    assert [event.text for event in events_of(work)] == ["slow"]
