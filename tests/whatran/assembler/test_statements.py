"""Cutting real code into statements loses and repeats nothing."""

import argparse
import asyncio.base_events
import dataclasses
import inspect
import traceback

import pytest

from indexer import outline
from whatran.assembler.statements import split

ODD = '''
def odd(x): return x
def odder(
    x,
):  # why
    a = 1; b = 2
    if x: return a
    elif b:
        pass
    # before else
    else: b = 3
    try: pass
    except (A,
            B): raise
    finally:
        pass
    match x:
        case [
            1
        ] if a:
            pass
        case _: pass
    text = """
# no comment

"""
'''


@pytest.mark.parametrize(
    "source", [ODD, *map(inspect.getsource, (argparse, asyncio.base_events, dataclasses, traceback))], ids=len
)
def test_every_line_with_text_is_in_exactly_one_statement_below_its_parent(source):
    lines = source.split("\n")
    units = outline("module.py", source)
    assert units
    for unit in units:
        statements = split(unit, lines, frozenset())
        numbers = [number for statement in statements for number in statement.lines]
        assert numbers == sorted(set(numbers))
        assert set(numbers) >= {n for n in range(unit.first_line, unit.last_line + 1) if lines[n - 1].strip()}
        assert all(each.parent.last < each.first for each in statements if each.parent)
        assert unit.kind == "constant" or [each.role for each in statements].count("signature") == 1


def test_a_line_comes_with_the_heads_of_the_blocks_around_it():
    source = "def f(x):\n for y in x:\n  if y:\n   a()\n  elif x:\n   b()\n  else:\n   c()\n"
    statements = split(outline("module.py", source)[0], source.split("\n"), frozenset())
    assert [each.first for each in statements[-1].lineage()] == [8, 7, 5, 3, 2]
