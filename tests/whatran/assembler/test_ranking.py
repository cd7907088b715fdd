"""When room is short, it goes to the lines where the bug is likely to be."""

import os
import re
import subprocess
import sys

import pytest

import whatran
from tracer.records import Ran
from tracer.settings import Settings
from whatran.assembler import brief


def order(session, **options):
    """The unit ids from the best down, with the reasons for each."""
    with brief(session, Settings.load(), **options) as briefing:
        lines = list(briefing.explain(briefing.document()))
    return {line.split("%")[1].split(": ")[0].strip(): line for line in lines}


def test_a_tight_document_has_the_crash_and_its_cause_two_requests_earlier(depot):
    document = whatran.assemble("fails", budget=1100)
    assert document.omitted.units
    assert "return total - total * percent" in str(document)
    assert "depot.pricing:charge" in document.context_pool
    assert "depot.app:healthz" not in document.context_pool


def test_with_no_failure_the_latest_steps_and_their_way_to_a_query_come_first(depot):
    ranked = order("works")
    assert next(iter(ranked)) == "depot.app:pay"
    assert "on the way to a query" in ranked["depot.app:query"]
    assert list(ranked).index("depot.app:create") < list(ranked).index("depot.pricing:parse_weight")


def test_the_named_step_gets_the_room(depot):
    assert next(iter(order("fails", step=3))) in ("depot.app:parcels", "depot.app:query")
    assert next(iter(order("fails"))) in ("depot.pricing:charge", "depot.pricing:apply_rebate")


def test_lines_that_did_not_run_are_folded_before_a_unit_that_ran_is_dropped(fails):
    pricing = fails.steps[1].files["depot/pricing.py"]
    fails.sources[pricing] = fails.sources[pricing].replace("is out of range", "is out of range " * 80)
    ran = {"depot.app:create", "depot.app:pay", "depot.pricing:parse_weight", "depot.pricing:Parcel.postage"}
    pools = [whatran.assemble(fails, budget=budget).context_pool for budget in range(1200, 6000, 200)]
    rebates = [(pool["depot.pricing:apply_rebate"], ran <= pool.keys()) for pool in pools]
    assert all(has_all for unit, has_all in rebates if "out of range" in unit.source_code)
    folded = next(unit for unit, has_all in rebates if has_all)
    assert folded.level == "ran"
    assert re.search(r"\.\.\. (L23(-24)? )?not run", folded.source_code)


def test_the_words_of_the_focus_raise_a_unit(depot):
    label = "depot.mail:send_label"
    focused = order("works", focus="the labels are wrong")
    assert list(focused).index(label) <= 3 < list(order("works")).index(label)
    assert next(iter(focused)) == "depot.app:create"  # which names it
    assert "words of the focus" in focused[label]


def test_uncommitted_changes_raise_their_lines(depot):
    def git(*arguments):
        identity = ("-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false")
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    mail = depot / "depot/mail.py"
    ran = mail.read_text()
    mail.write_text(ran.replace('f"label {parcel_id}"', "None"))
    git("init")
    git("add", "depot")
    git("commit", "-m", "before")
    mail.write_text(ran)
    assert next(iter(order("works"))) == "depot.mail:send_label"
    assert '# ↓ uncommitted change\n    return f"label' in str(whatran.assemble("works"))


@pytest.mark.parametrize("budget", [1500, 4000])
def test_one_huge_function_does_not_starve_the_rest(fails, budget):
    body = "".join(f"    value_{number} = compute({number}, request)\n" for number in range(3000))
    fails.sources["huge"] = f"def huge(request):\n{body}"
    subject = fails.steps[3]
    subject.files["depot/huge.py"] = "huge"
    subject.ran.append(Ran("depot/huge.py", "huge", 1, -4000, -4000, 1, {n: n - 4000 for n in range(2, 3002)}, []))
    pool = whatran.assemble(fails, budget=budget).context_pool
    assert {"depot.pricing:charge", "depot.app:pay", "depot.pricing:apply_rebate"} <= pool.keys()


def test_the_same_inputs_give_the_same_document(depot):
    def shown(seed):
        command = [sys.executable, "-m", "whatran", "show", "fails", "--budget", "1200"]
        return subprocess.run(
            command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True
        ).stdout

    assert shown("1") == shown("2")
