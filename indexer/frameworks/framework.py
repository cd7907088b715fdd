"""How a framework's knowledge is written down."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from indexer.facts import Form

if TYPE_CHECKING:
    from indexer.declarations import Declaration

Rule: TypeAlias = Callable[["Declaration"], None]

VERBS = ("get", "post", "put", "patch", "delete", "head", "options")
METHOD_FOR_VERB = {verb.upper(): verb for verb in VERBS}


class Offer(NamedTuple):
    """A rule, and when it applies."""

    form: Form
    name: str
    packages: tuple[str, ...]
    by_name_alone: bool
    rule: Rule


class Framework:
    """The rules for what code may say to some packages.

    keywords   make a call of any class worth a look, since it may be the app's subclass of a router
    injectors  take a function, and stand for what it returns
    fetchers   take a class, and give an instance of it
    finders    are called on a class or on a query of it, and give an instance
    methods    are so common on its objects that one of the app's with the same name is no safe guess
    mail       is a pattern for the dotted names of the calls that send mail
    """

    def __init__(
        self,
        *packages: str,
        keywords: tuple[str, ...] = (),
        injectors: tuple[str, ...] = (),
        fetchers: tuple[str, ...] = (),
        finders: tuple[str, ...] = (),
        methods: tuple[str, ...] = (),
        mail: str = "",
    ) -> None:
        self.packages, self.keywords, self.injectors = packages, keywords, injectors
        self.fetchers, self.finders, self.methods, self.mail = fetchers, finders, methods, mail
        self.offers: list[Offer] = []

    def on(self, form: Form, *names: str, by_name_alone: bool = False) -> Callable[[Rule], Rule]:
        """Register a rule. With `by_name_alone`, it is also tried, as a guess, on an object of unknown type.

        A rule for "class" takes no names: it sees every class with a base from one of the packages.
        """

        def register(rule: Rule) -> Rule:
            self.offers += [Offer(form, name, self.packages, by_name_alone, rule) for name in names or [""]]
            return rule

        return register
