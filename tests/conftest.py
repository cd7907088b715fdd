"""What every test shares: no inherited settings, no way out to the network, and seeded property tests."""

import os
import socket
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.servers"]

PROXIES = {name: os.environ[name] for name in ("https_proxy", "no_proxy") if name in os.environ}

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Send any download of tiktoken's vocabulary to a port of ours that refuses it."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith("WHATRAN_")]:
            patch.delenv(name)
        patch.setenv("https_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        cache = str(tmp_path_factory.mktemp("cache"))
        for name in ("XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            patch.setenv(name, cache)
        yield


@pytest.fixture
def package_index():
    """A context in which pip reaches its index as it is set up to, past the proxy above."""

    @contextmanager
    def reachable():
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("https_proxy")
            patch.delenv("no_proxy")
            for name, value in PROXIES.items():
                patch.setenv(name, value)
            yield

    return reachable


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project called `demo`, as the working directory and on the import path."""
    root = tmp_path / "demo"
    root.mkdir()
    (root / "pyproject.toml").write_text('[project]\nname = "demo"\nversion = "0"\n')
    monkeypatch.chdir(root)
    monkeypatch.syspath_prepend(root)
    return root
