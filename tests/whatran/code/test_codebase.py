import shutil
import tracemalloc

import platformdirs
import pytest

import whatran
from tests.indexing import short, write
from tests.storing import step, unprivileged
from tracer.records import Place, Ran
from whatran.code import graphs


def add_session(name, *steps, project="demo"):
    with whatran.Sessions() as sessions:
        sessions.add(whatran.Session(name, project, "", list(steps)))


def ordering(session, project="demo"):
    ran = [Ran("shop/pricing.py", name, line, 1, 1, 1, {}, []) for name, line in (("Cart.total", 3), ("discount", 5))]
    handler = Place("shop/app.py", "order", 5, 5)
    return step(session, "/orders/1", method="POST", route="/orders/{id}", handler=handler, ran=ran, project=project)


@pytest.mark.parametrize(
    "name", ["shop.pricing:Cart.total", "Cart.total", "pricing:Cart.total", "shop.pricing.Cart.total", " Cart.total "]
)
def test_a_unit_is_named_by_any_unique_ending(codebase, name):
    assert codebase.unit(name).source_code == "    def total(self):\n        return discount(100)"


def test_a_whole_name_beats_a_tail_and_a_route_names_its_handler(codebase):
    assert codebase.unit("total").id == "shop.jobs:total"
    assert codebase.unit("post /orders/7").id == codebase.handler_for("POST", "/orders/7").handler == "shop.app:order"


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("discuont", "Did you mean shop.pricing:discount?"),
        ("shop.jobs:discount", "Did you mean shop.pricing:discount?"),
        ("count", "Did you mean shop.pricing:discount?"),
        ("zzz\udc80", "whatran search"),
        ("GET /nothing", "whatran routes"),
        ("", "1 to 1,000"),
        ("x" * 5000, "1 to 1,000"),
        ("order", "2 units. Give more of the id:\n  shop.app:order\n  shop.more:order"),
    ],
)
def test_a_wrong_name_gets_advice(codebase, shop, name, advice):
    write(shop, "# shop/more.py\ndef order(): ...\n")
    codebase.refresh()
    with pytest.raises(whatran.WhatranError) as refusal:
        codebase.unit(name)
    assert advice in str(refusal.value)


def test_a_unit_points_to_other_definitions_of_its_name(codebase, shop):
    write(shop, "# twice.py\n@overload\ndef pick(): ...\ndef pick(): return 1\n")
    codebase.refresh()
    assert codebase.unit("pick").namesakes == ["twice:pick#2"]
    assert codebase.unit("pick#2").source_code == "def pick(): return 1"


def test_search_goes_by_names_and_then_by_source(codebase):
    found = [(short(each.unit.id), each.line) for each in codebase.search("DISCOUNT")]
    assert found == [("discount", 5), ("reprice", 5), ("Cart.total", 4)]
    assert [each.text for each in codebase.search("flat rebate")] == ["return amount - 10  # a flat rebate"]
    assert [each.unit.id for each in codebase.search("discount", type="job")] == ["shop.jobs:reprice"]
    assert [each.unit.id for each in codebase.search("cart total", limit=1)] == ["shop.pricing:Cart.total"]


def test_a_secret_can_be_neither_read_nor_searched_for(codebase):
    assert "51Hzq" not in codebase.unit("API_KEY").source_code + codebase.search("API_KEY")[0].text
    assert codebase.search("sk_live_51") == []


def test_deps_and_dependents_go_to_any_depth(codebase):
    assert [short(edge.target) for edge in codebase.deps("order", depth=2)] == ["app", "Cart", "Cart.total", "discount"]
    assert [short(edge.target) for edge in codebase.deps("Cart")] == ["discount"]
    callers = [short(edge.source) for edge in codebase.dependents("discount", depth=99)]
    assert callers == ["reprice", "Cart.total", "change", "order"]


def test_a_path_prefers_certainty_to_shortness(codebase, shop):
    write(shop, "# far.py\nfrom shop.app import order\ndef start(cart): cart.total(), order()\n")
    codebase.refresh()
    assert [short(edge.target) for edge in codebase.path("start", "discount")] == ["order", "Cart.total", "discount"]
    assert (codebase.path("discount", "start"), codebase.path("start", "start")) == (None, [])


def test_impact_has_routes_jobs_and_the_projects_sessions(codebase):
    add_session("bought", step("bought", "/ping", project="demo"), ordering("bought"))
    add_session("idle", step("idle", "/ping", project="demo"))
    add_session("foreign", ordering("foreign", "other"), project="other")
    impact = codebase.impact("discount")
    assert [(way.name, [edge.kind for edge in way.edges]) for way in (*impact.routes, *impact.jobs)] == [
        ("POST /orders/{id}", ["call", "call"]),
        ("PUT /prices", ["job", "call"]),
        ("shop.jobs:reprice", ["call"]),
    ]
    assert [(seen.session_id, seen.steps) for seen in impact.sessions] == [("bought", [2])]


def test_a_sessions_graph_has_what_ran_or_else_what_can(codebase):
    add_session("s", ordering("s"), ordering("s"), step("s", "/prices", method="PUT", project="demo"))
    assert {(short(edge.source), edge.kind, short(edge.target)) for edge in codebase.graph().edges} == {
        ("POST /orders/{id}", "handler", "order"),
        ("order", "call", "Cart.total"),
        ("Cart.total", "call", "discount"),
        ("PUT /prices", "handler", "change"),
        ("change", "reference", "app"),
    }


def test_recorded_text_stays_text_in_a_graph(codebase):
    add_session("s", step("s", '/"];\n<b>\\{x}`a`-->&lt;\x1b', method="GET", project="demo"))
    graph = codebase.graph(session="s")
    assert graph.mermaid().splitlines()[1:] == [
        '    n0["GET /#34;#93;#59;#65533;#60;b#62;#92;#123;x#125;#96;a#96;--#62;#38;lt#59;#65533;<br/>step"]'
    ]
    assert graph.dot().splitlines()[3:] == [r'    n0 [label="GET /\"];�<b>\\{x}`a`-->&amp;lt;�\nstep"];', "}"]


def test_a_large_graph_is_cut_and_says_so(codebase, shop):
    count = graphs.MAX_NODES + 10
    calls = ", ".join(f"f{n}()" for n in range(count))
    write(shop, "# wide.py\n" + "".join(f"def f{n}(): ...\n" for n in range(count)) + f"def hub(): {calls}\n")
    codebase.refresh()
    graph = codebase.graph("hub")
    assert (len(graph.nodes), graph.omitted) == (graphs.MAX_NODES, 11)
    assert "11 more edges" in graph.mermaid()


def test_a_read_only_checkout_keeps_its_index_in_the_users_cache(codebase, shop, monkeypatch):

    with unprivileged() as (folder, as_user):
        shutil.copytree(shop, folder / "demo", ignore=shutil.ignore_patterns(".whatran"))
        (folder / "demo").chmod(0o555)
        (folder / "cache").mkdir()
        (folder / "cache").chmod(0o777)
        monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: folder / "cache" / name)
        monkeypatch.chdir(folder / "demo")
        with as_user(), whatran.Codebase() as first, whatran.Codebase() as second:
            assert (first.report.read, second.report.read, second.report.files) == (4, 0, 4)
        assert not (folder / "demo/.whatran").exists()


def test_a_way_takes_memory_only_by_its_length(project):
    calls = "".join(f"def f{n}(): f{n + 1}()\n" for n in range(2000))
    write(project, f"# chain.py\n{calls}")
    with whatran.Codebase() as codebase:
        assert len(codebase.path("f0", "f1")) == 1  # so that no import is counted
        tracemalloc.start()
        way = codebase.path("f0", "f1999")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert len(way) == 1999
    assert peak < 8_000_000


def test_a_limit_may_be_any_size(codebase):
    assert codebase.search("total", limit=10**30) == codebase.search("total")
    with whatran.Sessions() as sessions:
        assert sessions.list(limit=10**30) == []
