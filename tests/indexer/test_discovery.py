import os
import subprocess
import sys

import pytest

from tests.indexing import indexed, needs, write


def modules(index):
    return [file.module for file in index.files()]


def reasons(index):
    return {os.path.basename(skip.path): skip.reason for skip in index.report.skipped}


@pytest.mark.parametrize("roots", [["."], ["src"], ["src/acme"], ["src/acme/shop", "src/acme/bank.py", "src/acme"]])
def test_a_src_layout_with_a_namespace_package_has_the_same_ids_from_any_root(build, roots):
    listing = """
        # src/acme/shop/__init__.py
        # src/acme/shop/cart.py
        from acme.bank import pay
        from src.acme.bank import refund
        def buy(): pay(), refund()
        # src/acme/bank.py
        def pay(): ...
        def refund(): ...
    """
    assert needs(build(listing, *roots), "acme.shop.cart:buy") == {"call pay", "call refund"}


@pytest.mark.parametrize("folder", ["my-files/src/app", "demo/tests/apps", "caf\xe9\u3000\xa0x"])
def test_folders_above_a_root_that_no_project_owns_are_not_part_of_its_ids(project, folder):
    write(root := project.parent / folder, "# shop/__init__.py\n# shop/cart.py\ndef buy(): ...\n")
    for roots in ([root], [root / "shop"], [root / "shop/cart.py"]):
        with indexed(*roots) as index:
            assert index.unit("shop.cart:buy").type == "service"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_text_is_reported(build, project):
    (project / os.fsdecode(b"caf\xe9.py")).touch()
    assert reasons(build()) == {"caf\\udce9.py": "its name is not valid text"}


def test_a_folder_that_is_put_on_the_path_resolves_its_own_imports(build):
    index = build("""
        # backend/app/__init__.py
        # backend/app/main.py
        from app.db import connect
        def start(): connect()
        # backend/app/db.py
        def connect(): ...
        # backend/celery.py
        from celery import shared_task
        @shared_task
        def work(): ...
    """)
    assert needs(index, "backend.app.main:start") == {"call connect"}
    assert index.unit("backend.celery:work").type == "job"


@pytest.mark.parametrize(("other", "first"), [("billing", "orders.app"), ("tools/billing", "app")])
def test_two_services_with_a_package_of_one_name_stay_apart(build, other, first):
    service = "# {0}/pyproject.toml\n# {0}/app/db.py\ndef connect(): ...\n"
    service += "# {0}/app/main.py\nfrom app.db import connect\ndef start(): connect()\n"
    index = build(service.format("orders") + service.format(other))
    for package in (first, f"{other.replace('/', '.')}.app"):
        assert [edge.target for edge in index.edges_from([f"{package}.main:start"])] == [f"{package}.db:connect"]


def test_an_installed_or_built_copy_yields_to_the_checkout(build, project):
    copies = ("src", "build/lib", "env/lib/site-packages")
    listing = "".join(f"# {folder}/demo/__init__.py\n" for folder in copies) + "# env/pyvenv.cfg\n"
    index = build(listing, ".", "env/lib/site-packages/demo")
    assert [(file.module, file.location) for file in index.files()] == [("demo", str(project / "src/demo/__init__.py"))]


def test_gitignore_is_honoured_as_git_does(build, project, tmp_path):
    subprocess.run(["git", "init", "-q"], check=True)
    names = ["a.py", "a_pb2.py", "top.py", "x/top.py", "x/keep_pb2.py", "x/local.py", "gen/b.py", "x/gen.py", "mine.py"]
    listing = "# .gitignore\n*_pb2.py\n/top.py\ngen/\n!gen/b.py\nbad\\\n# x/.gitignore\n!keep_pb2.py\nlocal.py\n"
    (project / ".git/info").mkdir(exist_ok=True)
    (project / ".git/info/exclude").write_text("mine.py\n")
    index = build(listing + "".join(f"# {name}\n" for name in names), folder=tmp_path)

    def agrees_with_git():
        listed = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard", "*.py"], text=True)
        return [file.path for file in index.files()] == listed.split()

    assert agrees_with_git()
    write(project, "# .gitignore\na.py\n")
    index.refresh()
    assert agrees_with_git()


def test_a_root_inherits_ignores_unless_it_is_itself_ignored(build, project):
    (project / ".git").mkdir()
    listing = "# .gitignore\n*_pb2.py\nvendor\n# app/a.py\n# app/a_pb2.py\n# vendor/tool/b_pb2.py\n"
    assert modules(build(listing, "app", "vendor/tool")) == ["app.a", "vendor.tool.b_pb2"]


def test_environments_and_foreign_folders_are_passed_over(build):
    folders = ["anyname", "conda", "node_modules", ".tox", "__pycache__", "venv"]
    listing = "# anyname/pyvenv.cfg\n# conda/conda-meta/a.json\n" + "".join(f"# {name}/a.py\n" for name in folders)
    assert modules(build(listing)) == ["venv.a"]


@pytest.mark.parametrize(
    "content",
    [
        "def café():\r\n    return 'é'\r\n".encode(),
        "def café():\r    return 'é'\r".encode(),
        "def café():\n    return 'é'".encode("utf-8-sig"),
        "def café(): # coding: ignored\n    return 'é'\n\f\n".encode(),
        "# coding: latin-1\ndef café():\n    return 'é'\n".encode("latin-1"),
    ],
)
def test_source_is_read_as_python_reads_it(build, project, content):
    (project / "m.py").write_bytes(content)
    index = build()
    unit = index.unit("m:café")
    assert index.text(index.file_for("m.py")).split("\n")[unit.last_line - 1] == "    return 'é'"


def test_files_that_cannot_be_read_are_reported_and_stop_nothing(build, project, recwarn):
    bad = {
        "syntax.py": b"x = 1\ndef broken(:\n",
        "binary.py": b"\xff\xfe\x00x",
        "zero.py": b"x = 1\0",
        "codec.py": b"# coding: nonesuch\n",
        "notext.py": b"# coding: hex\n",
        "deep.py": b"x = " + b"a." * 50_000 + b"b",
        "huge.py": b"x = 1\n" * 400_000,
    }
    good = {
        "escape.py": b"x = '\\d', '\\ud800.html'\nPATH = '/\\ud800'\n",
        "chain.py": b"x = " + b"a + " * 500 + b"b",
        "ladder.py": b"if a: pass\n" + b"elif a: pass\n" * 500,
        "aliases.py": b"".join(b"a%d = a%d.b\n" % (n + 1, n) for n in range(3000)),
    }
    for name, content in (bad | good).items():
        (project / name).write_bytes(content)
    index = build()
    assert reasons(index).keys() == bad.keys()
    assert reasons(index)["syntax.py"].startswith("line 2 is not valid in Python 3.")
    assert reasons(index)["huge.py"] == "larger than 2 MB"
    assert index.report.files == len(good)
    assert index.refresh().skipped == index.report.skipped
    assert not recwarn


def test_newer_syntax_is_read_where_python_can_and_reported_where_not(build):
    index = build("# m.py\nclass Cart: ...\ntype Carts = list[Cart]\ndef first[T](carts: Carts) -> T: ...\n")
    if sys.version_info >= (3, 12):
        assert needs(index, "m:first") == {"reference Carts", "annotation Cart"}
    else:
        assert reasons(index)["m.py"].startswith("line 2 is not valid in Python 3.11")


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and named pipes")
def test_links_are_not_followed_and_pipes_not_opened(build, project, tmp_path):
    (tmp_path / "secret.py").write_text("KEY = 1\n")
    write(project, "# app/a.py\n")
    links = {"app/loop": project, "self.py": "self.py", "out.py": tmp_path / "secret.py", "same.py": "app/a.py"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe.py")
    index = build()
    assert (modules(index), reasons(index).keys()) == (["app.a"], {"self.py", "out.py"})
    (project / "app/a.py").unlink()
    (project / "app/a.py").symlink_to(tmp_path / "secret.py")
    assert index.text(index.file_for("app/a.py")) is None


def test_the_app_is_never_imported_and_its_secrets_stay_out_of_the_index(build, project, tmp_path):
    listing = "# m.py\nopen('ran', 'w')\nKEY = 'hunter2-secret'\ndb.connect('postgres://u:hunter2-secret@h/d')\n"
    build(listing, folder=tmp_path)
    assert not (project / "ran").exists()
    assert b"hunter2" not in next(tmp_path.glob("index-*.db")).read_bytes()
