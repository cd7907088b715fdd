from tracer.records import Payload, Step
from whatran.assembler.facts import items
from whatran.assembler.wording import show_sql


def test_a_long_query_keeps_its_filter():
    columns = ", ".join(f'"shop_order"."column_{number}"' for number in range(30))
    statement = f'SELECT {columns} FROM "shop_order" WHERE ("shop_order"."paid" = %s AND "shop_order"."total" > %s)'
    assert show_sql(statement, 40) == "SELECT … FROM shop_order WHERE (paid = %s AND total > %s)"
    assert show_sql(statement) == statement


def test_a_form_is_said_to_be_one():
    request = Payload({"content-type": "application/x-www-form-urlencoded"}, {"stock": "9"})
    step = Step("a", "s", "demo", 0, "POST", "/", "header", "full", request=request)
    assert [item.text(100) for item in items(step, lambda *_: False)] == ['form {"stock": "9"}']
