import importlib
import itertools
import sys

import pytest

import whatran
from tests.driving import stored, visit

APP = """\
API_KEY = "sesame-sesame-1234"

def tax(cents):
    return cents // 5

async def app(scope, receive, send):
    if scope["path"] == "/tax":
        tax(100)
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body"})
"""
numbers = itertools.count()


@pytest.fixture
def loaded(project):
    name = f"shelf{next(numbers)}"
    (project / "src" / name).mkdir(parents=True)
    file = project / "src" / name / "till.py"
    file.write_text(APP)
    sys.path.append(str(project / "src"))  # `project` restores the path
    module = importlib.import_module(f"{name}.till")
    return module, file, f"{name}/till.py"


def test_a_file_that_ran_is_stored_redacted_under_its_import_path(loaded):
    module, _, path = loaded
    [step] = visit(whatran.SessionTracer(module.app), "GET /tax")
    text = stored().sources[step.files[path]]
    assert "sesame" not in text and text.splitlines()[1:] == APP.splitlines()[1:] and not step.stale


def test_a_file_edited_before_it_first_ran_is_stale(loaded):
    module, file, path = loaded
    file.write_text(APP.replace("// 5", "// 4"))
    [step] = visit(whatran.SessionTracer(module.app), "GET /tax")
    assert step.stale == [path]


@pytest.mark.parametrize("change", [lambda file: file.write_text("\n" + APP), lambda file: file.unlink()])
def test_a_file_changed_after_it_was_read_keeps_the_text_that_is_loaded(loaded, change):
    module, file, _ = loaded
    app = whatran.SessionTracer(module.app)
    visit(app, "GET /")
    change(file)
    before, after = visit(app, "GET /tax")
    assert after.files == before.files and not after.stale


def test_a_reloaded_module_gets_its_new_text(loaded):
    module, file, path = loaded
    app = whatran.SessionTracer(lambda *arguments: module.app(*arguments))
    visit(app, "GET /tax")
    file.write_text(APP.replace("// 5", "// 40"))
    importlib.reload(module)
    _, after = visit(app, "GET /tax")
    assert "// 40" in stored().sources[after.files[path]] and not after.stale


def test_a_virtual_environment_in_the_project_is_not_the_app(project, monkeypatch):
    site = project / ".venv/lib/python3/site-packages"
    site.mkdir(parents=True)
    (site / "borrowed.py").write_text(APP)
    monkeypatch.syspath_prepend(site)
    [step] = visit(whatran.SessionTracer(importlib.import_module("borrowed").app), "GET /tax")
    assert (step.ran, step.files) == ([], {})
