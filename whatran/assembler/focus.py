"""The words of `--focus`, and how well a text matches them."""

import re

WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+")
ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|s)$")
FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be but by can does doesn for from get gets has have i if in is isn it its my no not of on "
        "or s should so t that the then this to too was when where why with wrong",
    )
)


def stems(text: str) -> set[str]:
    """`applyDiscounts` and `apply_discount` have the same."""
    return {ENDING.sub("", word) for word in map(str.lower, WORD.findall(text)) if word not in FILLER}


class Focus:
    def __init__(self, words: str | None) -> None:
        self.stems = stems(words or "")

    def found_in(self, text: str) -> set[str]:
        lowered = text.lower() if self.stems else ""
        return self.stems & stems(text) if any(stem in lowered for stem in self.stems) else set()

    def boost(self, text: str) -> float:
        return 1 + 4 * len(self.found_in(text))
