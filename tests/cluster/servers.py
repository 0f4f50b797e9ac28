"""Real servers on loopback, from the folder that `make test-cluster` fills. They refuse to run as root."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psycopg

USER = None if os.geteuid() else "nobody"


def programs():
    return Path(os.environ["GROUNDWELL_TEST_SERVERS"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _folder():
    folder = Path(tempfile.mkdtemp(prefix="groundwell-server-"))
    shutil.chown(folder, USER or os.geteuid())
    return folder


class Postgres:
    def __init__(self):
        self.folder, self.port = _folder(), free_port()
        self.url = f"postgresql://groundwell@127.0.0.1:{self.port}"
        # Not the order of bytes, as in most companies' databases.
        self._run(
            "initdb",
            "-U",
            "groundwell",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
            "--locale-provider=icu",
            "--icu-locale=en",
        )
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c shared_buffers=1GB -c maintenance_work_mem=512MB"
        self._run("pg_ctl", "-l", "log", "-o", options, "start")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"

    def execute(self, statement):
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def close(self):
        with suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [programs() / "bin" / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=USER, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


class OpenSearch:
    """The first node manages the cluster."""

    def __init__(self, nodes=2):
        self.folders = [_folder() for _ in range(nodes)]
        self._ports = [(free_port(), free_port()) for _ in range(nodes)]
        self.urls = [f"http://127.0.0.1:{port}" for port, _ in self._ports]
        self._processes = {}
        for node in range(nodes):
            self._configure(node)
            self.start(node)

    def start(self, node):
        folder = self.folders[node]
        variables = {
            "OPENSEARCH_JAVA_HOME": str(programs() / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "OPENSEARCH_TMPDIR": str(folder),
            "PATH": os.defpath,
        }
        with (folder / "output").open("ab") as output:
            command = [programs() / "libexec/opensearch/bin/opensearch"]
            self._processes[node] = subprocess.Popen(command, user=USER, env=variables, stdout=output, stderr=output)

    def kill(self, node):
        self._processes[node].kill()
        self._processes[node].wait()

    def call(self, method, path, **query):
        return httpx.request(method, self.urls[0] + path, params=query, trust_env=False, timeout=60)

    def wait_until_whole(self):
        deadline = time.monotonic() + 300
        while True:
            with suppress(httpx.HTTPError):
                wanted = {"wait_for_nodes": len(self.urls), "wait_for_status": "green", "timeout": "5s"}
                if self.call("GET", "/_cluster/health", **wanted).is_success:
                    return
            for node, process in self._processes.items():
                assert process.poll() is None, (self.folders[node] / "output").read_text()[-3000:]
            assert time.monotonic() < deadline
            time.sleep(0.5)

    def close(self):
        for node, folder in enumerate(self.folders):
            self.kill(node)
            shutil.rmtree(folder)

    def _configure(self, node):
        home, folder, (http, transport) = programs() / "libexec/opensearch", self.folders[node], self._ports[node]
        (home / "plugins").mkdir(exist_ok=True)
        config = shutil.copytree(home / "config", folder / "config")
        shutil.chown(config, USER or os.geteuid())
        kept = [each for each in (config / "jvm.options").read_text().splitlines() if "logs/" not in each]
        (config / "jvm.options").write_text("\n".join(kept))
        settings = {
            "node.name": f"node{node}",
            "node.roles": ["data"] if node else ["data", "cluster_manager"],
            "network.host": "127.0.0.1",
            "http.port": http,
            "transport.port": transport,
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "discovery.seed_hosts": [f"127.0.0.1:{self._ports[0][1]}"],
            "cluster.initial_cluster_manager_nodes": ["node0"],
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        (config / "opensearch.yml").write_text("".join(f"{name}: {each}\n" for name, each in settings.items()))


class Cluster:
    def __init__(self):
        self.postgres = Postgres()
        self.opensearch = OpenSearch()

    def settings(self):
        """Of a new, empty installation."""
        url = self.postgres.new_database()
        named = {"postgresql": url, "opensearch": ",".join(self.opensearch.urls)}
        return named | {"index_prefix": url.rpartition("/")[2], "shards": "2", "upkeep_seconds": "2"}

    def discard(self, settings):
        self.opensearch.call("DELETE", f"/{settings['index_prefix']}-*")
        self.postgres.execute(f"DROP DATABASE {settings['index_prefix']} WITH (FORCE)")

    def close(self):
        self.opensearch.close()
        self.postgres.close()
