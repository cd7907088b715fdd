import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer import crew, linker, reading
from tests.indexing import contents, indexed, needs, write

FILES = ["a.py", "b.py", "p/__init__.py", "p/a.py", "p/b.py", "p/b/__init__.py", "q/p/a.py", "tests/a.py"]
OTHERS = {
    "templates/page.html": "{% extends 'base.html' %}",
    "templates/base.html": "",
    "p/templates/base.html": "",
    "q/pyproject.toml": "",
    ".gitignore": "b.py",
}
# Few names, so that the pieces meet often, shadow one another and go in circles.
PIECES = [
    "from {module} import *",
    "from {module} import {name}, {Class}, router",
    "from {module} import {name} as {other}, {Class} as {Base}",
    "from . import a, b",
    "import {module} as m",
    "__all__ = ['{name}', '{Class}']",
    "{name} = {other}",
    "{name} = {Class}()",
    "{name} = Annotated[{Class}, Depends({other})]",
    "PREFIX = '/{name}'",
    "def {name}(): return {other}()",
    "def {name}() -> {Class}: return 'page.html'",
    "def {name}(x: {other}, cart): return x.{other}(), cart.{name}().{other}(), m.{other}.{name}(), a.{name}()",
    "def {name}(settings): {other}.delay(), {Class}().{other}().{name}(), settings.PREFIX",
    "class {Class}({Base}):\n    def {name}(self): return super().{name}(), self.{other}()",
    "class {Class}:\n    def __init__(self): self.{name} = {Base}()\n    def {other}(self) -> {Base}: ...",
    "class {Class}:\n    @property\n    def {name}(self) -> {Base}: ...",
    "def {name}(x): return x.{other}",
    "class {Class}(BaseModel):\n    {name}: '{Base}' = relationship('{Base}')",
    "class {Class}({Base}, APIRouter): __tablename__ = '{name}'",
    "router = APIRouter(prefix=m.PREFIX, dependencies=[Depends({name})])",
    "router = {Class}(prefix='/{name}')",
    "app = FastAPI()\napp.include_router(router)\napp.add_middleware({Class})",
    "@router.get('/{name}')\ndef {name}(x=Depends({other})): x.{other}()",
]
HEAD = (
    "from fastapi import APIRouter, Depends, FastAPI\nfrom pydantic import BaseModel\n"
    "from sqlalchemy.orm import relationship\n"
)


def piece(chance):
    names, classes = chance.choices(["f", "g", "h"], k=2), chance.choices(["Cart", "Shop", "Till"], k=2)
    module = chance.choice(["a", "b", "p", "p.a", "p.b", ".a", "..b"][: chance.choice([5, 5, 7])])
    template = chance.choice(PIECES).replace("import {module}", f"import {module.strip('.')}")
    return template.format(module=module, name=names[0], other=names[1], Class=classes[0], Base=classes[1])


def change(files, chance):
    path, action = chance.choice(FILES), chance.choice(["add", "add", "drop", "drop", "new", "delete", "rename", "odd"])
    pieces = files.setdefault(path, [])
    if action == "add":
        pieces.insert(chance.randint(0, len(pieces)), piece(chance))
    elif action == "drop" and pieces:
        pieces.pop(chance.randrange(len(pieces)))
    elif action == "new":
        files[path] = [piece(chance) for _ in range(8)] + ["def broken(:"] * (chance.random() < 0.2)
    elif action == "delete":
        del files[path]
    elif action == "rename":
        files[chance.choice(FILES)] = files.pop(path)
    elif files.pop(other := chance.choice(list(OTHERS)), None) is None:
        files[other] = [OTHERS[other]]


def save(root, files):
    for path in (*FILES, *OTHERS):
        text, file = HEAD * path.endswith(".py") + "\n".join(files.get(path, ())), root / path
        if path not in files:
            file.unlink(missing_ok=True)
        elif not file.exists() or file.read_text() != text:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)


@given(st.integers(0, 2**32))
@settings(max_examples=40)
def test_a_refreshed_index_equals_a_new_one(seed):
    chance = random.Random(seed)
    files = {path: [piece(chance) for _ in range(10)] for path in chance.sample(FILES, 6)}
    with tempfile.TemporaryDirectory() as folder:
        save(root := Path(folder), files)
        with indexed(root) as kept:
            for _ in range(10):
                for _ in range(chance.choice([1, 1, 3])):
                    change(files, chance)
                save(root, files)
                kept.refresh()
                with indexed(root) as new:
                    assert contents(kept) == contents(new)


APP = "# a.py\ndef one(): ...\ndef two(): ...\n# b.py\nimport a\ndef use(): a.one()\n# c.py\ndef alone(): ...\n"


def test_only_changed_files_are_read_and_only_their_askers_linked(build, project, tmp_path):
    index = build(APP, folder=tmp_path)

    def work(listing):
        write(project, listing)
        totals = [0]
        return index.refresh(lambda done, total: totals.append(total)).read, totals[-1]

    assert work("") == work(APP) == (0, 0)
    assert work("# a.py\n\ndef one(): print()\ndef three(): ...\n") == (1, 2)
    assert work("# a.py\ndef uno(): ...\n") == (1, 3)
    assert needs(index, "b:use") == set()


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(build, project):
    index = build(APP)
    status = (project / "b.py").stat()
    write(project, "# b.py\nimport a\ndef use(): a.two()\n")
    os.utime(project / "b.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    index.refresh()
    assert needs(index, "b:use") == {"call two"}


def test_each_set_of_roots_has_its_own_answers(build, tmp_path):
    whole, part = build(APP, folder=tmp_path), build("", "b.py", folder=tmp_path)
    assert (needs(whole, "b:use"), needs(part, "b:use")) == ({"call one"}, set())
    assert build(folder=tmp_path).report.read == 0


DAMAGES = {
    "emptied": lambda data: b"",
    "not a database": lambda data: b"junk" * 999,
    "cut short": lambda data: data[: len(data) // 2],
    "pages zeroed": lambda data: data[:20_000].ljust(len(data), b"\0"),
    "end scrambled": lambda data: data[:-30_000] + random.Random(1).randbytes(30_000),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_index_rebuilds_itself(build, tmp_path, damage):
    with build(APP, folder=tmp_path) as index:
        sound = contents(index)
    (file,) = tmp_path.glob("index-*.db")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    index = build(folder=tmp_path)
    assert index.edges_from(iter(["b:use"])) == sound[1]
    assert contents(index) == sound


def test_a_folder_that_cannot_be_written_leaves_the_index_in_memory(build, project):
    assert needs(build(APP, folder=project / "a.py" / "impossible"), "b:use") == {"call one"}


@pytest.fixture
def large(project):
    """Enough source to be worth several workers."""
    body = "".join(f"def f{n}():\n    '''{'words ' * 150}'''\n    return m0.f{n}()\n" for n in range(25))
    write(project, "".join(f"# m{n}.py\nimport m0\n{body}" for n in range(50)))
    return project


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0, 1}, raising=False)


def test_workers_give_what_one_process_gives(large, two_cores, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(crew, "BYTES_PER_WORKER", 1)
        patch.setattr(crew, "BYTES_PER_BATCH", 1)
        patch.setattr(reading, "Extraction", None)  # so that nothing can be read here
        patch.setattr(linker, "Resolver", None)  # nor linked
        with indexed(large) as index:
            together = contents(index)
    monkeypatch.setattr(crew, "MAX_WORKERS", 1)
    with indexed(large) as index:
        assert contents(index) == together
        assert index.report.edges == 49 * 25


DIES_LINKING = "import os, indexer.linker; indexer.linker.Resolver = lambda symbols: os._exit(1); serve()"


@pytest.mark.parametrize("end", ["raise SystemExit(1)", DIES_LINKING], ids=["at once", "while linking"])
def test_the_work_of_workers_that_die_is_still_done(large, two_cores, monkeypatch, end):
    with indexed(large) as index:
        expected = contents(index)
    monkeypatch.setattr(crew, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(crew, "BOOT", crew.BOOT.removesuffix("serve()") + end)
    with indexed(large) as index:
        assert contents(index) == expected


def test_a_script_with_no_main_guard_runs_once_and_its_modules_hide_nothing(large):
    (large / "tools").mkdir()
    (large / "pickle.py").write_text("open('imported', 'w')")
    (large / "tools/script.py").write_text("import whatran\nprint('once')\nprint(whatran.Codebase().report.edges)\n")
    assert subprocess.check_output([sys.executable, "tools/script.py"], text=True).split() == ["once", "1225"]
    assert not (large / "imported").exists()


def test_runs_at_once_share_the_work_and_agree(large, tmp_path):
    def run(_):
        with indexed(large, folder=tmp_path) as index:
            return index.report.read, contents(index)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(run, range(4)))
    assert sorted(read for read, _ in results) == [0, 0, 0, 50]
    assert all(found == results[0][1] for _, found in results)


def test_an_interrupted_refresh_leaves_the_index_as_it_was(build, project, tmp_path):
    index = build(APP, folder=tmp_path)
    before = contents(index)
    write(project, "# b.py\nimport a\ndef use(): a.two()\n")

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.refresh(interrupt)
    assert contents(index) == before
    assert index.refresh().read == 1


def test_a_refresh_with_no_change_loads_nothing_heavy(build, project):
    write(project, "# .gitignore\n*.log\n" + APP)
    script = "import sys, whatran; whatran.Codebase().deps('use'); print(*sys.modules)"
    first, second = (set(subprocess.check_output([sys.executable, "-c", script], text=True).split()) for _ in range(2))
    assert {"pathspec", "indexer.extraction"} <= first
    assert not {"pathspec", "indexer.extraction", "indexer.frameworks", "networkx", "rich"} & second
