import inspect
import textwrap

from indexer import Units, outline

SOURCE = textwrap.dedent("""\
    import functools
    LIMIT = 3
    double = lambda n: n * 2

    class Cart:
        items: list = []

        @property
        def total(self):
            return sum(item for item in self.items)

        @total.setter
        def total(self, value):
            pass

        class Line:
            def price(self): ...

    @functools.cache
    @functools.wraps(len)
    async def outer():
        def inner():
            return lambda: 1
        return inner

    if LIMIT:
        def twice(): ...
    else:
        def twice(): ...
""")


def test_ids_kinds_lines_and_parents():
    assert [(u.id, u.kind, u.first_line, u.last_line, u.parent) for u in outline("shop/cart.py", SOURCE)] == [
        ("shop.cart:LIMIT", "constant", 2, 2, ""),
        ("shop.cart:double", "constant", 3, 3, ""),
        ("shop.cart:Cart", "class", 5, 17, ""),
        ("shop.cart:Cart.total", "method", 8, 10, "shop.cart:Cart"),
        ("shop.cart:Cart.total#2", "method", 12, 14, "shop.cart:Cart"),
        ("shop.cart:Cart.Line", "class", 16, 17, "shop.cart:Cart"),
        ("shop.cart:Cart.Line.price", "method", 17, 17, "shop.cart:Cart.Line"),
        ("shop.cart:outer", "function", 19, 24, ""),
        ("shop.cart:outer.<locals>.inner", "function", 22, 23, "shop.cart:outer"),
        ("shop.cart:twice", "function", 27, 27, ""),
        ("shop.cart:twice#2", "function", 29, 29, ""),
    ]


def test_an_outline_has_the_units_that_an_index_has(build, project):
    (project / "cart.py").write_text(SOURCE)
    assert build().units_in("cart.py") == outline("cart.py", SOURCE)


def test_every_code_object_leads_to_the_unit_that_holds_it():
    units, found = Units(outline("cart.py", SOURCE)), {}
    pending = [compile(SOURCE, "cart.py", "exec")]
    while pending:
        code = pending.pop()
        pending += [const for const in code.co_consts if inspect.iscode(const) and const.co_name != "__annotate__"]
        unit = units.at(code.co_qualname, code.co_firstlineno)
        found[code.co_name, code.co_firstlineno] = unit and unit.id.removeprefix("cart:")
    assert found == {
        ("<module>", 1): None,
        ("<lambda>", 3): "double",
        ("Cart", 5): "Cart",
        ("total", 8): "Cart.total",
        ("<genexpr>", 10): "Cart.total",
        ("total", 12): "Cart.total#2",
        ("Line", 16): "Cart.Line",
        ("price", 17): "Cart.Line.price",
        ("outer", 19): "outer",
        ("inner", 22): "outer.<locals>.inner",
        ("<lambda>", 23): "outer.<locals>.inner",
        ("twice", 27): "twice",
        ("twice", 29): "twice#2",
    }


def test_a_text_that_does_not_parse_has_no_units():
    assert outline("a.py", "def broken(:") == outline("a.py", "x = '\0'") == outline("a.py", "(" * 5000) == []


def test_a_template_is_one_unit_named_by_its_path():
    (unit,) = outline("shop/templates/cart.html", "<p>\r\n</p>\r\n")
    assert (unit.id, unit.type, unit.last_line) == ("shop/templates/cart.html", "template", 2)


def test_a_recorded_path_is_matched_from_another_import_root(build):
    index = build("""
        # backend/app/__init__.py
        # backend/app/main.py
        # backend/app/a/views.py
        # backend/app/b/views.py
        # solo.py
    """)
    paths = ["app/main.py", "backend/app/main.py", "srv/backend/app/main.py", "views.py", "x/solo.py", "../solo.py"]
    assert [(file := index.file_for(path)) and file.module for path in paths] == [
        *["backend.app.main"] * 3,
        *[None] * 3,
    ]
