import importlib
from datetime import timedelta

import pytest

from tracer.errors import SettingError
from tracer.settings import Settings


def configure(project, text):
    with open(project / "pyproject.toml", "a") as file:
        file.write(f"[tool.whatran]\n{text}\n")


def test_an_argument_beats_the_environment_which_beats_pyproject(project, monkeypatch):
    configure(project, 'detail = "calls"\nmax_steps = 5\ncookie = true\nttl = "2h"')
    monkeypatch.setenv("WHATRAN_MAX_STEPS", "6")
    monkeypatch.setenv("WHATRAN_COOKIE", "yes")
    monkeypatch.setenv("WHATRAN_EXCLUDE_PATHS", "/a, /b")
    settings = Settings.load(cookie=False, detail=None)
    assert (settings.detail, settings.max_steps, settings.cookie, settings.ttl) == ("calls", 6, False, 7200)
    assert settings.exclude_paths == ("/a", "/b")
    assert [settings.origins[name] for name in ("cookie", "max_steps", "detail", "token")] == [
        *("argument", "environment", "pyproject.toml", "default")
    ]
    assert Settings.load(ttl=timedelta(days=1)).ttl == 86400


def test_the_app_and_the_cli_agree_from_any_folder(project, monkeypatch):
    configure(project, 'store = "sqlite:///traces.db"\ncode = "shop"')
    (project / "shop").mkdir()
    monkeypatch.chdir(project / "shop")
    settings = Settings.load()
    assert (settings.project, settings.store) == ("demo", f"sqlite:///{project / 'traces.db'}")
    assert settings.code_roots() == [project / "shop"]


def test_the_package_of_the_project_s_name_is_code_wherever_it_is_installed(project, tmp_path, monkeypatch):
    (tmp_path / "site-packages/demo").mkdir(parents=True)
    (tmp_path / "site-packages/demo/__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    importlib.invalidate_caches()
    assert Settings.load().code_roots() == [project, tmp_path / "site-packages/demo"]


def test_a_pyproject_saved_with_a_byte_order_mark_reads_the_same(project):
    (project / "pyproject.toml").write_bytes(b'\xef\xbb\xbf[project]\r\nname = "marked"\r\n')
    assert Settings.load().project == "marked"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample = 2", r"sample in \[tool.whatran\].*<= 1"),
        ('ttl = "soon"', "no duration"),
        ('exclude-paths = ["/a"]', "Did you mean exclude_paths"),
        ("detail = ", "pyproject.toml: Invalid value"),
        ('code = "nowhere"', "'nowhere', which is no folder"),
    ],
)
def test_a_wrong_setting_names_its_place_and_cause(project, text, cause):
    configure(project, text)
    with pytest.raises(SettingError, match=cause):
        Settings.load().code_roots()
