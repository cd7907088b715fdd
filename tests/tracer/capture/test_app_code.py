import importlib.util
import sys

import pytest

from tracer.capture.code import AppCode
from tracer.settings import Settings


@pytest.fixture
def elsewhere(tmp_path):
    (package := tmp_path / "elsewhere/stall").mkdir(parents=True)
    (package / "__init__.py").touch()
    return package


def app_code(**arguments):
    return AppCode(Settings.load(**arguments).code_roots())


def test_a_checkout_that_is_imported_through_a_symlink_is_the_app(project, tmp_path, monkeypatch):
    (tmp_path / "current").symlink_to(project)
    monkeypatch.syspath_prepend(tmp_path / "current")
    assert app_code().file(str(tmp_path / "current/shop/cart.py")) == ("shop/cart.py", True)


def test_a_named_folder_may_be_a_symlink(project, elsewhere):
    (project / "stall").symlink_to(elsewhere)
    assert app_code(code="stall").file(str(project / "stall/cart.py")) == ("stall/cart.py", True)


def test_an_editable_install_may_lead_through_a_symlink(project, elsewhere, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(elsewhere.parent)
    spec = importlib.util.spec_from_file_location("stall", tmp_path / "link/stall/__init__.py")
    monkeypatch.setitem(sys.modules, "stall", importlib.util.module_from_spec(spec))
    assert app_code(code=elsewhere).file(spec.origin) == ("stall/__init__.py", True)


def test_a_compiled_library_s_relative_file_name_is_not_the_app(project):
    name = "lib/sqlalchemy/engine/_row_cy.py"
    assert app_code().file(name) == (name, False)


def test_a_folder_whose_name_starts_like_the_root_s_is_not_the_app(project):
    assert not app_code().owns(f"{project}2/cart.py")
