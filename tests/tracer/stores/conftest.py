from tests.storing import sessions, url  # noqa: F401
