import pytest

from tests.indexing import needs

PRICING = """
    # shop/__init__.py
    from .pricing import price as exported
    from . import pricing
    # shop/pricing.py
    def price(): ...
    def _private(): ...
    # shop/everything.py
    from shop.pricing import *
    from shop.user import *
"""


@pytest.mark.parametrize(
    ("statement", "expression"),
    [
        ("import shop.pricing", "shop.pricing.price"),
        ("import shop.pricing as p", "p.price"),
        ("from shop import pricing", "pricing.price"),
        ("from shop.pricing import price as p", "p"),
        ("from .pricing import price", "price"),
        ("from . import exported", "exported"),
        ("from shop.everything import *", "price"),
        ("from shop.everything import price", "price"),
        ("from shop import pricing; alias = pricing.price", "alias"),
        ("if TYPE_CHECKING: from .pricing import price\n    else: price = None", "price"),
        ("try: from .pricing import price\n    except ImportError: price = None", "price"),
    ],
)
def test_imports_of_every_form(build, statement, expression):
    index = build(f"{PRICING}    # shop/user.py\n    {statement}\n    def use(): {expression}()\n")
    assert "call price" in needs(index, "shop.user:use")


def test_a_star_import_honours_all_and_underscores(build):
    index = build("""
        # a.py
        __all__ = ["listed"]
        def listed(): ...
        def unlisted(): ...
        # b.py
        def public(): ...
        def _private(): ...
        # c.py
        from a import *
        from b import *
        def use(): listed(), unlisted(), public(), _private()
    """)
    assert needs(index, "c:use") == {"call listed", "call public"}


def test_locals_hide_globals_and_imports_may_be_local(build):
    index = build("""
        # a.py
        def one(): ...
        def two(): ...
        def three(): ...
        def use(one):
            from b import four
            two = 2
            return one(), two, [three for three in ()], four()
        # b.py
        def four(): ...
    """)
    assert needs(index, "a:use") == {"call four"}


TWINS = """
    # m.py
    import contextlib, typing
    from typing import Annotated, Optional, Self
    class Other:
        def total(self): ...
    class Cart:
        def total(self): ...
        def __enter__(self): return self
        def __exit__(self, *error): ...
        @classmethod
        def make(cls) -> Self: ...
    class Shop:
        declared: Cart
        def __init__(self, given: Cart):
            self.kept = given
            self.made = Cart()
        @property
        def current(self) -> "Cart": ...
    def annotated() -> Cart | None: ...
    def inferred(): return Cart()
    async def awaited() -> Cart: ...
    @contextlib.contextmanager
    def opened(): yield Cart()
    shared = Cart()
    Alias = Annotated[Cart, "note"]
"""


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("c: Cart", "c.total()"),
        ("c: 'Optional[Cart]'", "c.total()"),
        ("c: Alias", "c.total()"),
        ("k: type[Cart]", "k().total()"),
        ("cs: list[Cart]", "[c.total() for c in sorted(cs)]"),
        ("cs: dict[str, Cart]", "cs['a'].total()"),
        ("cs: dict[str, Cart]", "for c in cs.values(): c.total()"),
        ("", "c = Cart(); c.total()"),
        ("x", "c = x or Cart(); c.total()"),
        ("x", "typing.cast(Cart, x).total()"),
        ("", "Cart.make().total()"),
        ("", "annotated().total()"),
        ("", "inferred().total()"),
        ("", "(await awaited()).total()"),
        ("", "shared.total()"),
        ("", "with Cart() as c: c.total()"),
        ("", "with opened() as c: c.total()"),
        ("s: Shop", "s.declared.total()"),
        ("s: Shop", "s.kept.total()"),
        ("s: Shop", "s.made.total()"),
        ("s: Shop", "s.current.total()"),
    ],
)
def test_a_method_is_found_through_the_type_of_its_object(build, parameters, body):
    found = needs(build(f"{TWINS}    async def use({parameters}):\n        {body}\n"), "m:use")
    assert {edge for edge in found if "total" in edge} == {"call Cart.total"}


def test_properties_constructors_and_context_managers_are_calls(build):
    index = build(f"{TWINS}    def use():\n        with Shop(None).current: pass\n")
    expected = {"Shop", "Shop.__init__", "Shop.current", "Cart.__enter__", "Cart.__exit__"}
    assert needs(index, "m:use") == {f"call {name}" for name in expected}


def test_self_super_inheritance_and_overrides(build):
    index = build("""
        # m.py
        class Base:
            def run(self): self.step()
            def step(self): ...
        class Left(Base): ...
        class Right(Base):
            def step(self): ...
        class Both(Left, Right):
            def run(self):
                super().run()
                self.step()
    """)
    assert needs(index, "m:Both") == {"inherits Left", "inherits Right"}
    assert needs(index, "m:Both.run") == {"call Base.run", "call Right.step"}
    assert needs(index, "m:Base.run") == {"call Base.step", "override Both.run"}
    assert needs(index, "m:Base.step") == {"override Right.step"}


def test_guesses_are_marked_and_made_only_with_reason(build):
    index = build("""
        # m.py
        import httpx
        class Ledger:
            def reconcile(self): ...
            def close_books(self): ...
            def append(self): ...
            def request(self): ...
            @property
            def batch(self): ...
            @property
            def balance(self): ...
            @property
            def owner(self): ...
        class Diary:
            owner: str
            def close_books(self): ...
        def unique(thing): thing.reconcile(), thing.balance
        def named(ledger): ledger.close_books()
        def ambiguous(thing): thing.close_books()
        def built_in(thing): thing.append(1)
        def known(client: httpx.Client): client.request()
        def misused(query): query.batch(1), query.reconcile, query.owner, httpx.get().reconcile()
        # tests/test_m.py
        class Fake:
            def reconcile(self): ...
    """)
    assert needs(index, "m:unique") == {"call Ledger.reconcile?", "call Ledger.balance?"}
    assert needs(index, "m:named") == {"call Ledger.close_books?"}
    assert [needs(index, f"m:{name}") for name in ("ambiguous", "built_in", "known", "misused")] == [set()] * 4


def test_an_edge_has_its_kind_its_line_and_a_chance(build):
    index = build("""
        # m.py
        def wrap(f): ...
        def always(): ...
        def sometimes(): ...
        class Refused(Exception): ...
        @wrap
        def use(x):
            always()
            if x:
                sometimes()
            if not x:
                raise Refused()
    """)
    edges = index.edges_from(["m:use"])
    assert [(edge.kind, edge.line) for edge in edges] == [("decorator", 5), ("call", 7), ("call", 9), ("call", 11)]
    assert edges[1].chance > edges[2].chance > edges[3].chance
    assert index.edges_to(["m:always"]) == [edges[1]]


def test_definitions_that_go_in_circles_lose_nothing_else(build):
    index = build("""
        # a.py
        from b import loop, B
        class A(B): ...
        def again(): return again()
        def fine(): ...
        def use(): loop.x(), A().x(), again().x(), fine()
        # b.py
        from a import loop, A
        class B(A): ...
    """)
    assert {"call again", "call fine"} <= needs(index, "a:use")


def test_templates_lead_to_what_they_extend_and_include(build):
    index = build("""
        # shop/views.py
        def page(): return render("shop/cart.html"), render("mail/receipt.txt"), "notes.txt"
        # shop/templates/shop/cart.html
        {% extends "base.html" %}
        {%- include ['row.html', "gone.html"] %}
        # shop/templates/base.html
        # shop/templates/other/base.html
        # shop/templates/row.html
        # shop/templates/mail/receipt.txt
        # shop/notes.txt
    """)
    assert needs(index, "shop.views:page") == {
        "template shop/templates/shop/cart.html",
        "template shop/templates/mail/receipt.txt",
    }
    edges = index.edges_from([index.template("shop/cart.html").id])
    assert [(e.target, e.line) for e in edges] == [("shop/templates/base.html", 1), ("shop/templates/row.html", 2)]
