"""For any recorded text and any budget: within the budget, well used, parseable, and never structure."""

import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import whatran
from renderers.tokens import vocabulary
from tracer.records import Call, Event, Failure, Frame, Invalid, Mark, Pause, Payload, Place, Ran

FORMATS = ("markdown", "xml", "json")
NASTY = [
    *["`", "```", "~~~", "\n", "\r", "\n\n# EVIL\n", "\n- EVIL", "\n> EVIL", "1. ", "<b>", "<!--", "]]>", "&amp;"],
    *["*EVIL*", "_EVIL_", "__EVIL__", "[EVIL](x)", "\\", "|", "\x00", "\x1b[31m", "\x85", "\u2028", "\uffff", "\ud800"],
    *["<|endoftext|>", "===", "    ", " ", "{{ 1 }}", '"', "'", "---", "+ ", "#"],
]
texts = st.lists(st.sampled_from(NASTY) | st.text(max_size=8), max_size=5).map("".join)
values = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["@", "=", "+"]) | texts, inner, max_size=3)
    ),
    max_leaves=5,
)


@st.composite
def sessions(draw):
    def text():
        return draw(texts)

    file, name = f"{text()}.py", draw(st.sampled_from(["view", "view", text()]))
    source = f"def view(x):\n    note = {text()!r}  # {text()}\n    '''{text()}'''\n    return x\n"
    place = Place(file, name, 1, draw(st.integers(-1, 6)))
    steps = []
    for number in range(draw(st.integers(1, 3))):
        value = draw(values)
        failure = Failure(text(), text(), [Frame(place, True, {"x": value})], invalid=[Invalid(text(), text(), value)])
        step = whatran.Step(str(number), "s", "demo", number, text(), text(), "header", "full", query=text())
        step.handler, step.status, step.failure = place, draw(st.sampled_from([200, 500])), failure
        step.request = step.response = Payload({text(): text()}, value)
        step.ran = [Ran(file, name, 1, 1, 1, 1, {2: 2, place.line: 3}, [Call(1, {text(): value}, 4, value)])]
        step.events = [Event(draw(st.sampled_from(["sql", "job", "log", text()])), text(), text(), value, place=place)]
        step.files, step.partial, step.cuts = {file: "hash"}, [text()], {text(): 1}
        steps.append(step)
    return whatran.Session(text(), "demo", text(), steps, {"hash": source}, [Mark(0, text())], [Pause(1, text())])


def count(text):
    return vocabulary("o200k_base").tokenizer().count(text)


def fitted(session, budget, format):
    """At the budget, or at the one that the error asks for."""
    try:
        document = whatran.assemble(session, budget=budget, format=format)
    except whatran.WhatranError as error:
        budget = int(re.search(r"Give --budget (\d+) or more", str(error))[1])
        document = whatran.assemble(session, budget=budget, format=format)
    assert count(str(document)) == document.token_count <= budget
    return document


@given(session=sessions(), budget=st.integers(1, 4000))
def test_xml_and_json_parse(project, session, budget):
    document = fitted(session, budget, "xml")
    root = ElementTree.fromstring(str(document))
    assert (root.tag, int(root.get("tokens"))) == ("session_context", document.token_count)
    assert len(root.findall("unit")) == int(root.get("units")) == len(document.context_pool)
    document = fitted(session, budget, "json")
    assert json.loads(str(document).encode())["token_count"] == document.token_count
    assert whatran.Document.from_json(str(document)) == document


@given(session=sessions(), budget=st.integers(1, 4000))
def test_no_recorded_text_becomes_markdown_structure(project, session, budget):
    document = fitted(session, budget, "markdown")
    text = str(document)
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    kinds = [token.type.removesuffix("_open") for token in tokens if token.nesting >= 0]
    assert set(kinds) <= {"heading", "paragraph", "inline", "bullet_list", "ordered_list", "list_item", "fence"}
    assert {child.type for token in tokens for child in token.children or ()} <= {"text", "code_inline", "softbreak"}
    sections = (document.findings, document.context_pool, document.side_effects, document.dependency_map)
    assert kinds.count("heading") == 2 + sum(map(bool, (*sections, document.omitted))) + len(document.files())
    assert kinds.count("fence") == len(document.files())
    items = [*document.findings, *document.timeline(), *document.side_effects, *document.dependency_map]
    inner = sum(len(finding.evidence) for finding in document.findings)
    inner += sum(len(step.facts) + (len(step.ran) > 1) for step in document.steps)
    assert kinds.count("list_item") == len(items) + inner


@pytest.mark.parametrize("format", FORMATS)
def test_the_budget_is_used_unless_the_whole_fits(fails, format):
    whole = whatran.assemble(fails, budget=1_000_000, format=format)
    assert not whole.omitted
    assert not whatran.assemble(fails, budget=whole.token_count, format=format).omitted
    for budget in (*range(600, whole.token_count, 230), whole.token_count - 1):
        document = whatran.assemble(fails, budget=budget, format=format)
        assert 0.9 * budget <= count(str(document)) <= budget
        assert "--budget" in document.omitted.advice
        assert document.subject in [step.index for step in document.steps]


def test_a_budget_too_small_for_any_document_says_what_would_do(fails):
    with pytest.raises(whatran.WhatranError, match=r"too small .* Give --budget \d+ or more"):
        whatran.assemble(fails, budget=20)
