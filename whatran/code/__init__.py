"""The app's code, as the index sees it."""

from whatran.code.codebase import Codebase
from whatran.code.opening import open_index

__all__ = ["Codebase", "open_index"]
