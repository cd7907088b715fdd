"""Ways to record more sessions of the app, and to run the viewer on them."""

import subprocess
import sys
from contextlib import contextmanager


def ride(root, *sessions):
    subprocess.run([sys.executable, "ride.py", *sessions], cwd=root, check=True, capture_output=True, timeout=200)


@contextmanager
def viewing(*options, **more):
    """Run `whatran serve`. Yields its process, which also has the `url` that it printed."""
    command = [sys.executable, "-m", "whatran", "serve", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **more) as process:
        try:
            process.url = process.stdout.readline().strip()
            assert process.url.startswith("http://127.0.0.1:")
            yield process
        finally:
            process.terminate()
