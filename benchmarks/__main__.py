"""Run every benchmark but the soak test, each in a process of its own, and print their tables as Markdown."""

import argparse
import subprocess
import sys

TOPICS = ["recording", "probes", "load", "stores", "index", "documents", "commands", "serving", "tools"]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"default: all of {', '.join(TOPICS)}")
    parser.add_argument(
        "--python", action="append", default=[], help="also time recording in this environment's Python; repeatable"
    )
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"there is no benchmark called {', '.join(unknown)}")
    runs = [(sys.executable, topic) for topic in options.topics or TOPICS]
    runs += [(python, "recording") for python in options.python]
    failed = [topic for python, topic in runs if subprocess.run([python, "-m", f"benchmarks.{topic}"]).returncode]
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
