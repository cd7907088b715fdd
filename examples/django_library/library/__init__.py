"""A lending library, on Django. Serve it with `uvicorn library.asgi:application`."""
