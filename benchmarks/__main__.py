"""Run every benchmark but the soak test, each in a process of its own, and print their tables as Markdown."""

import argparse
import subprocess
import sys
import time

from benchmarks.index import PEERS

TOPICS = ["recording", "probes", "load", "stores", "index", "documents", "commands", "serving", "tools"]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__, parents=[PEERS])
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"default: all of {', '.join(TOPICS)}")
    parser.add_argument(
        "--python", action="append", default=[], help="also time recording in this environment's Python; repeatable"
    )
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"there is no benchmark called {', '.join(unknown)}")
    peers = [f"--{name}={program}" for name in ("repomix", "aider") if (program := getattr(options, name))]
    runs = [(sys.executable, topic) for topic in options.topics or TOPICS]
    runs += [(python, "recording") for python in options.python]
    failed = []
    for python, topic in runs:
        began = time.monotonic()
        if subprocess.run([python, "-m", f"benchmarks.{topic}", *peers * (topic == "index")]).returncode:
            failed.append(topic)
        print(f"{topic} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
