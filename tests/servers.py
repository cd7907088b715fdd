"""Real Redis, memcached and PostgreSQL servers on free loopback ports, and the fixtures that share them.

Import the fixtures that you need into a conftest.py. A test that stops or breaks a server starts one of its own.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
import redis
import trustme

from tests.driving import eventually, free_port

PASSWORD = "open-sesame-4711"
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
UNPRIVILEGED = "nobody" if IS_ROOT else None
"""PostgreSQL and memcached refuse to run as root."""


def program(name):
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    if not (found := shutil.which(name, path=os.pathsep.join(folders))):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return found


class Server:
    """A process in a folder of its own, which can be stopped and started again on the same port."""

    url: str
    user = None

    def __init__(self):
        self.port = free_port()
        self.process = None

    def __enter__(self):
        with ExitStack() as undo:
            undo.callback(self.__exit__)
            # Not under pytest's folder, which only its owner may enter.
            self.folder = Path(tempfile.mkdtemp(prefix="whatran-server-"))
            if self.user:
                shutil.chown(self.folder, self.user)
            self.prepare()
            self.start()
            undo.pop_all()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def prepare(self):
        pass

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                list(map(str, self.command())), cwd=self.folder, user=self.user, stdout=output, stderr=output
            )
        eventually(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.halt()
            self.process.wait(60)

    def halt(self):
        self.process.kill()

    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 5):
            return True
        return False

    @contextmanager
    def frozen(self):
        """Connections are accepted, and nothing is answered."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(self.process.pid, os.WUNTRACED)  # Until then, some of its threads may still answer.
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Redis(Server):
    def __init__(self, *options, password=None, tls=False):
        super().__init__()
        self.options, self.password, self.tls = options, password, tls

    @property
    def url(self):
        address = f"{f':{self.password}@' if self.password else ''}127.0.0.1:{self.port}"
        return f"rediss://{address}?ssl_ca_certs={self.folder / 'ca.pem'}" if self.tls else f"redis://{address}"

    def client(self):
        return redis.Redis.from_url(self.url)

    def prepare(self):
        if self.tls:
            authority = trustme.CA()
            authority.cert_pem.write_to_path(self.folder / "ca.pem")
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.folder / "key.pem")

    def command(self):
        tls = ["--tls-cert-file", "key.pem", "--tls-key-file", "key.pem", "--tls-auth-clients", "no"]
        return [
            *(program("redis-server"), "--bind", "127.0.0.1", "--save", ""),
            *(["--port", 0, "--tls-port", self.port, *tls] if self.tls else ["--port", self.port]),
            *(["--requirepass", self.password] if self.password else []),
            *self.options,
        ]


class Memcached(Server):
    user = UNPRIVILEGED

    @property
    def url(self):
        return f"memcached://127.0.0.1:{self.port}"

    def command(self):
        return [program("memcached"), "--listen=127.0.0.1", f"--port={self.port}", "--memory-limit=512"]


class Postgres(Server):
    user = UNPRIVILEGED
    options = ("-c", "fsync=off")

    @property
    def url(self):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name

    def new_schema(self):
        """The URL of an empty schema, which is much quicker to make and to delete."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name}"

    def prepare(self):
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        options = ["--username=tester", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]
        command = [program("initdb"), "--no-sync", *options, "data"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", *self.options]

    def halt(self):
        """A kill would leave its other processes running."""
        self.process.send_signal(getattr(signal, "SIGQUIT", signal.SIGTERM))

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False


@contextmanager
def cluster(size=3):
    """The nodes of a Redis Cluster with a password."""
    with ExitStack() as stack:
        buses = [free_port() for _ in range(size)]
        options = ("--cluster-enabled", "yes", "--cluster-port")
        nodes = [stack.enter_context(Redis(*options, bus, password=PASSWORD)) for bus in buses]
        clients = [stack.enter_context(node.client()) for node in nodes]
        for n, client in enumerate(clients):
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", 16384 * n // size, 16384 * (n + 1) // size - 1)
            client.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
        eventually(lambda: all(client.cluster("INFO")["cluster_state"] == "ok" for client in clients))
        yield nodes


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def redis_tls_server():
    with Redis(password=PASSWORD, tls=True) as server:
        yield server


@pytest.fixture(scope="session")
def redis_cluster():
    with cluster() as nodes:
        yield nodes


@pytest.fixture(scope="session")
def memcached_server():
    with Memcached() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """An empty Redis."""
    with redis_server.client() as client:
        client.flushall()
    return redis_server.url


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database."""
    return postgres_server.new_database()
