from contextlib import ExitStack

import pytest

from tests.indexing import indexed, write


@pytest.fixture
def build(project):
    """Writes a listing into the project, and gives the index of it, or of the folders named."""
    with ExitStack() as stack:

        def build(listing="", *roots, folder=None):
            write(project, listing)
            return stack.enter_context(indexed(*(project / root for root in roots or ["."]), folder=folder))

        yield build
