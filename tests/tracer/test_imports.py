import importlib
import threading

from tracer.imports import when_imported

SLOW = """
import threading
from {tests} import begun

begun.set()
threading.Event().wait(0.3)
LAST = "defined"
"""

begun = threading.Event()


def test_a_hook_waits_for_a_module_that_another_thread_is_importing(project):
    (project / "slow_library.py").write_text(SLOW.format(tests=__name__))
    importing, seen = threading.Thread(target=importlib.import_module, args=["slow_library"]), []
    importing.start()
    assert begun.wait(60)
    when_imported("slow_library", lambda module: seen.append(module.LAST))
    importing.join()
    assert seen == ["defined"]


def test_a_hook_that_fails_does_not_stop_the_import(project):
    (project / "other_version.py").write_text("LOADED = True")
    when_imported("other_version", lambda module: module.missing)
    assert importlib.import_module("other_version").LOADED
