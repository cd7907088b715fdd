from tests.indexing import short

APP = """
    # m.py
    from fastapi import Depends, FastAPI
    from pydantic import BaseModel, model_validator
    app = FastAPI()
    class Stamped(BaseModel):
        @model_validator(mode="after")
        def stamp(self): ...
    class Form(Stamped):
        def unused(self): ...
    class Gateway:
        def charge(self): ...
    class Card(Gateway):
        def charge(self): ...
    class Ledger:
        def post_entry(self): ...
    def connect(): ...
    def session(connection=Depends(connect)): ...
    def third(): ...
    def second(): third()
    def first(): second()
    def rare(): ...
    @app.post("/")
    def handler(form: Form, gateway: Gateway, books, db=Depends(session)):
        books.post_entry()
        if not form:
            raise rare()
        gateway.charge()
        first()
"""


def rings(index, handlers=("m:handler",), **options):
    return {short(reached.unit.id): reached for reached in index.rings(handlers, **options)}


def test_each_depth_adds_one_ring_and_what_belongs_to_it(build):
    index = build(APP)
    first = {
        "app",
        "Form",
        "Stamped",
        "Stamped.stamp",
        "Gateway",
        "Gateway.charge",
        "Card.charge",
        "session",
        "connect",
    }
    first |= {"Ledger.post_entry", "rare", "first"}
    assert [set(rings(index, depth=depth)) for depth in (0, 1, 2, 3)] == [
        set(),
        first,
        first | {"second"},
        first | {"second", "third"},
    ]
    third = rings(index, depth=3)["third"]
    assert (third.ring, third.via.source) == (3, "m:second")


def test_the_likely_come_first_and_guesses_last_in_their_ring(build):
    order = list(rings(build(APP), depth=2))
    assert order.index("first") < order.index("rare") < order.index("Ledger.post_entry") < order.index("second")


def test_what_the_runtime_did_not_see_ranks_low_or_goes(build):
    found = rings(build(APP), ran=["m:handler", "m:Gateway.charge"])
    assert not {"Ledger.post_entry", "Card.charge", "Gateway.charge"} & found.keys()
    assert found["first"].chance < found["Form"].chance


def test_of_many_overrides_only_those_of_classes_in_use_come_in(build):
    classes = "".join(f"class Kind{n}(Base):\n    def run(self): ...\n" for n in range(10))
    index = build(f"# m.py\nclass Base:\n    def run(self): ...\n{classes}def handler(b: Base): b.run()\n")
    assert set(rings(index)) == {"Base", "Base.run"}
    assert set(rings(index, needed=["m:Kind3"])) == {"Base", "Base.run", "Kind3.run"}


def test_a_handler_with_no_route_still_gets_its_class_and_the_middleware(build):
    index = build("""
        # m.py
        class Guard:
            def __init__(self, app): self.app = app
            async def __call__(self, scope, receive, send): ...
        class Page:
            def get(self, request): ...
    """)
    found = rings(index, ["m:Page.get", "m:gone"])
    assert {name: reached.guess for name, reached in found.items()} == {"Page": False, "Guard.__call__": True}


def test_an_inherited_handler_brings_the_view_that_is_routed_to(build):
    index = build("""
        # m.py
        from django.urls import path
        class Listing:
            def get(self, request): self.rows()
            def rows(self): ...
        class Books(Listing):
            def rows(self): ...
        urlpatterns = [path("books", Books.as_view())]
    """)
    assert set(rings(index, [index.match("GET", "/books").handler])) == {
        "Listing",
        "Listing.rows",
        "Books",
        "Books.rows",
    }
