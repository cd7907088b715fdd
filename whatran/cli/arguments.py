"""Positional arguments that --help describes, which click itself does only from version 8.5."""

from collections.abc import Callable
from typing import Any

import click

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]


class Argument(click.Argument):
    def __init__(self, names: tuple[str, ...], about: str, **attributes: Any) -> None:
        super().__init__(names, **attributes)
        self.about = about


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if rows := [(each.get_usage_pieces(ctx)[0], each.about) for each in self.params if isinstance(each, Argument)]:
            with formatter.section("Arguments"):
                formatter.write_dl(rows)
        super().format_options(ctx, formatter)


class Commands(click.Group):
    """The commands of one module."""

    command_class = Command


def argument(name: str, about: str, **attributes: Any) -> Decorator:
    return click.argument(name, cls=Argument, about=about, **attributes)
