import pytest
from msgspec.structs import replace

import whatran


def said(document):
    return ["\n".join([finding.summary, *finding.evidence]) for finding in document.findings]


def test_two_sessions_are_compared_step_by_step(depot):
    document = whatran.diff("works", "fails")
    findings = said(document)
    assert "A: 200\nB: 500, ValueError: can't charge -29250" in findings[0]
    assert any("Both ran" in text and "if amount <= 0:" in text and "Only B ran" in text for text in findings)
    assert any("body.rebate: 0 in A, 10 in B" in text for text in findings)
    assert any("The queries" in text and "3250" in text and "-29250" in text for text in findings)
    assert [step.origin for step in document.steps if step.index == document.subject] == ["B step 4"]
    assert "return total - total * percent" in str(document)


def test_two_steps_part_at_the_condition_that_went_the_other_way(depot):
    [parting] = [finding for finding in whatran.diff("works@2", "fails@2").findings if finding.kind == "parting"]
    assert parting.evidence[0].endswith("if new.rebate:")
    assert "total = apply_rebate(total, new.rebate)" in parting.evidence[2]


def test_source_that_differs_is_quoted(fails):
    edited = {key: text.replace("total * percent", "total * percent // 100") for key, text in fails.sources.items()}
    steps = [replace(step, files={file: f"{key}2" for file, key in step.files.items()}) for step in fails.steps]
    other = replace(fails, steps=steps, sources={f"{key}2": text for key, text in edited.items()})
    [finding] = [finding for finding in whatran.diff(other, fails).findings if finding.kind == "source"]
    assert finding.evidence == ["A: return total - total * percent // 100", "B: return total - total * percent"]


def test_steps_that_only_one_side_has_are_named(depot):
    assert any("B step 4: POST /parcels/3/pay" in text for text in said(whatran.diff("swallowed", "fails")))


def test_no_difference_is_said_to_be_none(depot):
    assert said(whatran.diff("works", "works"))[0].startswith("No difference")


@pytest.mark.parametrize("format", ["markdown", "xml", "json"])
def test_it_is_budgeted(depot, format):
    assert 720 <= whatran.diff("works", "fails", budget=800, format=format).token_count <= 800


@pytest.mark.parametrize(("a", "b", "advice"), [("works", "fails@2", "not one of each"), ("2", "4", "write @2")])
def test_a_wrong_name_says_how_to_write_it(depot, a, b, advice):
    with pytest.raises(whatran.WhatranError, match=advice):
        whatran.diff(a, b)
