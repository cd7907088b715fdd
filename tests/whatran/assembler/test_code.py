"""The code in a document is the code that ran, whatever has happened to the checkout since."""

import shutil

import msgspec
import pytest

import whatran

REBATE = "depot.pricing:apply_rebate"
BUG = "    return total - total * percent"


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_it_holds_the_handlers_what_ran_and_what_that_needs(depot):
    document = whatran.assemble("fails", format="json", budget=50_000)
    assert [step.handler for step in document.steps] == [
        f"depot.app:{name}" for name in ("healthz", "create", "parcels", "pay")
    ]
    assert REBATE in document.steps[1].ran
    needed = {"depot.pricing:HANDLING_FEE", "depot.app:NewParcel", "depot.pricing:Parcel"}
    assert needed <= document.context_pool.keys()
    assert needed <= set(document.steps[1].unit_refs)
    assert not needed & set(document.steps[0].unit_refs)
    assert REBATE in document.dependency_map["depot.app:create"]
    assert [unit.file_path for unit in document.context_pool.values() if unit.type == "template"]
    assert not document.omitted


def test_a_whole_unit_is_verbatim_and_appears_once(depot):
    document = whatran.assemble("fails")
    unit = document.context_pool[REBATE]
    source = (depot / "depot/pricing.py").read_text().split("\n")
    assert unit.level == "whole"
    assert [text for _, text in unit.lines()] == source[unit.line - 1 : unit.line + 5]
    assert str(document).count(BUG) == 1
    assert unit.calls == ["(total=3250, percent=10) → -29250"]
    assert unit.not_run == [(unit.line + 3, unit.line + 4)]


def test_a_class_shows_its_fields_and_names_its_methods(depot):
    source = whatran.assemble("fails").context_pool["depot.pricing:Parcel"].source_code
    assert "weight: int" in source
    assert "define postage, never_called" in source
    assert "an unused method's body" not in source


def test_depth_0_is_the_timeline_alone(depot):
    document = whatran.assemble("fails", depth=0)
    assert not document.context_pool
    assert not document.omitted
    assert document.steps[3].handler == "depot.app:pay"


def test_an_edited_function_is_shown_as_it_ran_and_marked(depot):
    edit(depot / "depot/pricing.py", BUG, f"{BUG} // 100")
    edit(depot / "depot/pricing.py", "HANDLING_FEE = 250", "# moves every line\nHANDLING_FEE = 250")
    document = whatran.assemble("fails")
    assert document.context_pool[REBATE].source_code.endswith(BUG)
    assert "has since changed in the checkout" in str(document)
    assert [unit_id for unit_id, unit in document.context_pool.items() if unit.warning] == [REBATE]


def test_a_renamed_function_and_a_deleted_file_are_still_shown(depot):
    edit(depot / "depot/pricing.py", "apply_rebate", "rebated")
    (depot / "depot/mail.py").unlink()
    pool = whatran.assemble("fails").context_pool
    assert pool[REBATE].warning == pool["depot.mail:send_label"].warning == "is no longer in the checkout"
    assert BUG in pool[REBATE].source_code


def test_it_reads_with_no_checkout(depot):
    shutil.rmtree(depot / "depot")
    text = str(whatran.assemble("fails"))
    assert BUG in text
    assert "No checkout of this code was found" in text


def test_a_stale_file_is_said_to_be_and_has_no_lines_marked(fails):
    for step in fails.steps:
        step.stale = ["depot/pricing.py"]
    pool = whatran.assemble(fails).context_pool
    for unit in (pool[REBATE], pool["depot.pricing:charge"]):
        assert "may not be the code that ran" in unit.warning
        assert not unit.not_run
        assert not unit.remarks
    assert pool["depot.app:pay"].not_run


def test_a_text_that_the_store_lost_is_replaced_by_todays_and_said_to_be(fails):
    fails.sources = {}
    document = whatran.assemble(fails)
    assert "this is today's" in document.context_pool[REBATE].warning
    assert not document.context_pool[REBATE].not_run
    assert "sk_live_" not in str(document)


def test_with_neither_text_nor_checkout_the_steps_still_name_what_ran(fails, depot):
    fails.sources = {}
    shutil.rmtree(depot / "depot")
    document = whatran.assemble(fails)
    assert REBATE in document.steps[1].ran
    assert document.steps[3].handler == "depot.app:pay"


def test_a_session_that_spans_an_edit_shows_the_subjects_version(fails):
    again = msgspec.json.decode(msgspec.json.encode(fails.steps[1]), type=whatran.Step)
    old = fails.sources[again.files["depot/pricing.py"]]
    fails.sources["edited"] = old.replace(BUG, f"{BUG} // 100")
    again.id, again.files["depot/pricing.py"] = "again", "edited"
    fails.steps.append(again)
    unit = whatran.assemble(fails, step=5).context_pool[REBATE]
    assert unit.source_code.endswith("// 100")
    assert "step 2 ran another version" in unit.warning
    assert whatran.assemble(fails, step=2).context_pool[REBATE].source_code.endswith(BUG)


def test_a_recorded_path_opens_nothing_outside_the_code(fails, depot):
    outside = depot.parent / "private.py"
    outside.write_text("def charge(amount):\n    return 'not for the document'\n")
    encoded = msgspec.json.encode(fails)
    for path in ("../private.py", outside.as_posix()):
        session = msgspec.json.decode(encoded.replace(b"depot/pricing.py", path.encode()), type=whatran.Session)
        session.sources = {}
        text = str(whatran.assemble(session))
        assert "can't charge" in text
        assert "not for the document" not in text


def test_without_runtime_detail_the_index_finds_the_handlers_and_their_code(fails):
    for step in fails.steps:
        step.detail, step.ran, step.events, step.handler, step.files = "requests", [], [], None, {}
    document = whatran.assemble(fails, depth=2)
    assert document.steps[1].handler == "depot.app:create"
    assert BUG in document.context_pool[REBATE].source_code
    assert not document.context_pool[REBATE].warning
    assert "what can run, not what did" in str(document)


def test_a_route_that_was_never_recorded_has_a_document(depot):
    shutil.rmtree(depot / ".whatran")
    document = whatran.assemble(route="POST /parcels/7/pay")
    assert {"depot.app:pay", "depot.pricing:charge"} <= document.context_pool.keys()
    assert [(effect.type, effect.certainty) for effect in document.side_effects] == [("mail", "possible")]
    assert "sk_live_" not in str(document)


def test_a_secret_in_a_routes_path_is_in_neither_its_document_nor_a_suggestion(depot):
    secret = "ghp_" + "aB3dE6" * 6
    (depot / "hooks.py").write_text(
        f"from fastapi import FastAPI\napp = FastAPI()\n@app.post('/hooks/{secret}/{{id}}')\ndef hook(id): ...\n"
    )
    assert secret not in whatran.assemble(route=f"POST /hooks/{secret}/7").steps[0].route
    with pytest.raises(whatran.WhatranError, match="Did you mean 'POST /hooks/") as refusal:
        whatran.assemble(route="POST /hooks/[masked]/{id}")
    assert secret not in str(refusal.value)
