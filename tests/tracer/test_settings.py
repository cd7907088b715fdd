import importlib
import os
from datetime import timedelta
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracer.errors import SettingError
from tracer.settings import TYPES, Settings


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


@pytest.mark.parametrize("text", ["project = 3", "tool = []", "[tool]\nwhatran = 3", "[project]\nname = 3"])
def test_a_pyproject_of_the_wrong_shape_is_named(project, text):
    (project / "pyproject.toml").write_text(text)
    with pytest.raises(SettingError, match=r"pyproject\.toml: Expected"):
        Settings.load()


def test_a_list_may_be_any_iterable(project):
    assert Settings.load(exclude_paths=(f"/{name}" for name in "ab")).exclude_paths == ("/a", "/b")


@pytest.mark.parametrize("ttl", [float("inf"), "9" * 400, "nan"])
def test_a_ttl_that_no_store_could_keep_is_refused(project, ttl):
    with pytest.raises(SettingError, match="ttl is wrong"):
        Settings.load(ttl=ttl)


fragments = st.sampled_from(['["', '"]', "~x", "json.", "..", "sqlite:///", "7d", "1e999", "on", *",/\\.-"])
texts = st.lists(fragments | st.text(st.characters(exclude_characters="\0", codec="utf-8"), max_size=3)).map("".join)
anything = st.recursive(
    texts | st.text(st.characters()) | st.binary() | st.integers() | st.floats() | st.booleans() | st.timedeltas(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


def is_taken_or_explained(**arguments):
    try:
        return bool(Settings.load(**arguments).code_roots())
    except SettingError as error:
        return "code names" in str(error) or "is wrong" in str(error)


@pytest.mark.parametrize("name", TYPES)
def test_any_value_is_taken_or_refused_with_its_cause(project, name):
    @given(anything, texts)
    def check(argument, text):
        assert is_taken_or_explained(**{name: argument})
        with mock.patch.dict(os.environ, {f"WHATRAN_{name.upper()}": text}):
            assert is_taken_or_explained()

    check()


@pytest.mark.parametrize("unit", ["1", "1.", " ", '["a",', "[", "a/", "json."])
@pytest.mark.parametrize("name", ["ttl", "code", "max_steps", "store"])
def test_a_huge_value_takes_linear_time(project, name, unit):
    assert is_taken_or_explained(**{name: unit * (500_000 // len(unit)) + "!"})
