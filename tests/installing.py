"""Installs a package into a folder as pip would, metadata and all, with no network."""

import shutil
import tomllib
from pathlib import Path

GOOSE_PLUGIN = Path(__file__).parents[1] / "examples" / "goose_plugin"


def install(site, name, entry_points, modules=None):
    """`entry_points` is a dict of groups, as in pyproject.toml, and `modules` has each module's source."""
    metadata = site / f"{name.replace('-', '_')}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    groups = (f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in at.items()) for group, at in entry_points.items())
    (metadata / "entry_points.txt").write_text("".join(groups))
    for module, source in (modules or {}).items():
        (site / f"{module}.py").write_text(source, "utf-8")


def install_goose_plugin(site):
    declared = tomllib.loads((GOOSE_PLUGIN / "pyproject.toml").read_text("utf-8"))["project"]
    install(site, declared["name"], declared["entry-points"])
    shutil.copytree(GOOSE_PLUGIN / "whatran_goose", site / "whatran_goose")
