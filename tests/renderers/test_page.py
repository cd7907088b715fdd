"""The parts of a page that need no browser to be judged."""

import re
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from renderers.document import Document, Entry, Fact, SideEffect, Unit
from renderers.page import graph, highlighting, listings, stories
from renderers.templating import printable

NAMES = st.sampled_from([f"app:unit{number}" for number in range(8)])


def entry(**fields):
    return Entry(1, "first", "GET", "/", None, 200, 10.0, "app:unit0", [], [], [], **fields)


def document(**fields):
    return Document(session_id="visit", generated_at="2026-01-01T00:00:00Z", format="html", **fields)


def states(**fields):
    unit = Unit("service", "app.py", "def f():\n    a()\n    b()", 1, **fields)
    (listing,) = listings.listings(document(context_pool={"app:f": unit}))
    return [row.state for row in listing.rows]


def plain(html):
    return Markup(re.sub("</?span[^>]*>", "", html)).unescape()


def test_lines_are_marked_only_when_it_is_known_that_they_ran():
    assert states(steps=[1], not_run=[(3, 3)], troubled=[2]) == ["ran", "trouble", "skipped"]
    assert states(steps=[1], untraced=True) == states() == ["", "", ""]


@given(st.text(st.sampled_from("<>&\"'\\{}[](), :a1\n\r\x00\u2028#%")), st.sampled_from(["a.py", "a.html", "a.txt"]))
def test_colouring_changes_no_text(text, file):
    assert [plain(line) for line in highlighting.source(text, file)] == printable(text).split("\n")
    assert plain(highlighting.value(text)) == printable(text)


def test_a_long_body_is_spread_and_a_text_is_shown_as_sent():
    text = f'{{"none": [], "rows": [{{"id": 1, "words": "{"a, [b" * 30}"}}]}}'
    row = f'    {{"id": 1, "words": "{"a, [b" * 30}"}}'
    assert plain(highlighting.body(text)).split("\n") == ["{", '  "none": [],', '  "rows": [', row, "  ]", "}"]
    assert highlighting.body('"<p>\\n"') == "&lt;p&gt;\n"


def test_a_job_that_outlasts_the_response_stays_on_the_scale():
    facts = [Fact("job", "send", at_ms=10, duration_ms=30), Fact("traceback", "a"), Fact("plugin's", "b", at_ms=40)]
    job, last = stories.story(entry(facts=facts)).bars
    assert (job.start, job.width, job.details) == (25, 75, [facts[1]])
    assert last.start + last.width == 100


@given(st.dictionaries(NAMES, st.lists(NAMES, unique=True)), NAMES, NAMES)
def test_any_graph_is_drawn_whole_with_no_box_on_another(needs, sender, job):
    pool = {f"app:unit{number}": Unit("service", "app.py", "x", 1, steps=[1] * (number % 2)) for number in range(8)}
    needs = {name: [other for other in others if other != name] for name, others in needs.items()}
    effects = [SideEffect("job", job, 1, "possible", sender)]
    picture = graph.picture(document(steps=[entry()], context_pool=pool, dependency_map=needs, side_effects=effects))
    drawn = {(picture.nodes[link.source].name, picture.nodes[link.target].name) for link in picture.links}
    assert drawn >= {(name, other) for name, others in needs.items() for other in others}
    assert len(picture.nodes) + len(picture.apart) == 9
    for a, b in combinations(picture.nodes, 2):
        assert abs(a.y - b.y) >= graph.HEIGHT or a.x + a.width < b.x


def test_a_hang_and_a_session_with_nothing_in_it_make_pages():
    hung = entry(state="unfinished", facts=[Fact("waiting in", "", frames=[("pay line 3", True)])])
    assert '<li class="own">pay line 3</li>' in str(document(steps=[hung]))
    assert "There is no code to draw" in str(document())
