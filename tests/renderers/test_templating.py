import jinja2
import pytest

from renderers import templating


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setattr(templating, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "whatran"


def rendered(source):
    environment = templating.environment(jinja2.DictLoader({"page": source}), html=True)
    return environment.get_template("page").render(name="<b>")


def test_a_template_is_compiled_once(monkeypatch):
    rendered("Hello {{ name }}")
    monkeypatch.delattr(jinja2.Environment, "compile")
    assert rendered("Hello {{ name }}") == "Hello &lt;b&gt;"


def test_a_template_that_has_changed_is_compiled_again():
    rendered("Hello")
    assert rendered("Goodbye") == "Goodbye"


def test_damaged_bytecode_is_never_run(folder):
    rendered("Hello")
    (file,) = folder.glob("*/page")
    file.write_bytes(file.read_bytes().replace(b"Hello", b"Jello"))
    assert rendered("Hello") == "Hello"


def test_templates_render_where_nothing_can_be_kept(folder):
    folder.touch()
    assert rendered("Hello") == "Hello"
