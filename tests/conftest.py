import asyncio
import json
import os
import re
import sqlite3
import subprocess
import sys
import threading
import time
import tomllib
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from hypothesis import settings

import corpora
from app.indexing import IndexRequest
from app.models import build_models
from app.requests import AskRequest, SearchRequest
from app.service import Service
from app.settings import Settings
from corpora.folders import FolderOptions
from groundwell import Call, Principal
from groundwell.storage.tables import schema
from inference.chat import NO_TOOLS, Reply
from tests.cluster.servers import Cluster

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SAMPLE = Path(corpora.__file__).parent / "sample"
EXAMPLES = Path(__file__).parents[1] / "examples"
OPERATOR = Principal(operator=True)
ADA = Principal(user="ada")


def eventually(check):
    deadline = time.monotonic() + 120
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class ScriptedModel:
    """Gives its replies in turn, the last one for ever, and keeps what it was sent.

    Asked for JSON, it gives the value that has the name of the shape.
    """

    def __init__(self, *replies, **shaped):
        self.shaped = shaped
        self.replies = [Reply(each) if isinstance(each, str) else each for each in replies]
        self.prompts, self.shaped_prompts, self.offers = [], [], []

    async def reply(self, messages, shape=None, offer=NO_TOOLS):
        if shape:
            self.shaped_prompts.append(messages)
            return Reply(json.dumps(self.shaped.get(shape.__name__, {})))
        self.prompts.append(messages)
        self.offers.append(offer)
        reply = self.replies[min(len(self.prompts), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return Reply("", calls=(reply,)) if isinstance(reply, Call) else reply

    async def stream(self, messages, offer):
        yield await self.reply(messages, offer=offer)


def states(answer):
    return [(each.tool, each.state) for each in answer.tools if each.tool not in ("knowledge_search", "memory_get")]


class Loopback(ThreadingHTTPServer):
    """A web server of the test's own. `pages` has a reply, or a function that gives one, for each path.

    A reply is a body, or a status, a body and headers. `requests` has each one that came.
    """

    daemon_threads = True

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, sent = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
            request = SimpleNamespace(
                method=self.command, path=url.path, query=dict(parse_qsl(url.query)), headers=self.headers, body=sent
            )
            self.server.requests.append(request)
            reply = self.server.pages.get(url.path, (404, "", {}))
            reply = reply(request) if callable(reply) else reply
            status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
            kind = "application/json" if isinstance(body, dict | list) else "text/html"
            body = json.dumps(body) if isinstance(body, dict | list) else body
            with suppress(OSError):
                self.send_response(status)
                for name, value in ({"Content-Type": kind} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else body.encode())

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), self.Handler)
        self.pages, self.requests, self.url = {}, [], f"http://{host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Site:
    """A real service with its own home, and a folder of documents to index. With --cluster, it is on that tier."""

    servers = None

    def __init__(self, root, models, embedded=False):
        self.root, self.models = root, models
        self.cluster = None if embedded or not self.servers else self.servers.settings()
        self.home, self.folder = root / "home", root / "docs"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._services = []
        self.service = self.open()

    def open(self, chat_model=None, **settings):
        self._services.append(
            Service(Settings(home=self.home, cluster=self.cluster, **settings), chat_model, self.models)
        )
        return self._services[-1]

    def close(self):
        for service in self._services:
            service.close()
        if self.cluster:
            self.servers.discard(self.cluster)

    def write(self, files, folder=None):
        """A list is written as JSON Lines, and None deletes the file."""
        for name, content in files.items():
            path = (folder or self.folder) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, list):
                path.write_text("".join(json.dumps(row) + "\n" for row in content))
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def index(self, files=None, path=None, options=None, principal=OPERATOR, **request):
        self.write(files or {}, path)
        request = IndexRequest([path or self.folder], options=FolderOptions(**options or {}), **request)
        return self.service.indexer.run(request, principal)

    def search(self, query, principal=OPERATOR, **request):
        return self.result(query, principal, **request).hits

    def result(self, query, principal=OPERATOR, service=None, **request):
        return asyncio.run((service or self.service).search(SearchRequest(query=query, **request), principal))

    def found(self, query, principal=OPERATOR, mode="bm25", **request):
        return sorted({hit.document_id for hit in self.search(query, principal, mode=mode, diversify=False, **request)})

    def ask(self, question, llm=None, principal=OPERATOR, service=None, **request):
        service = service or (self.open(llm) if llm else self.service)
        return asyncio.run(service.ask(AskRequest(question=question, **request), principal))

    def stored_bytes(self):
        """On a cluster, of the rows that stand: the servers' files are not ours to overwrite."""
        if not self.cluster:
            return b"".join(each.read_bytes() for each in self.home.rglob("*") if each.is_file())
        with self.service.database.read() as connection:
            return repr([list(map(tuple, connection.execute(each.select()))) for each in schema.sorted_tables]).encode()

    def environment(self, **variables):
        cluster = {f"GROUNDWELL_CLUSTER__{name.upper()}": each for name, each in (self.cluster or {}).items()}
        return os.environ | {"GROUNDWELL_HOME": str(self.home)} | cluster | variables

    @contextmanager
    def working(self):
        """A worker's process. The embedded tier needs none."""
        if not self.cluster:
            yield None
            return
        with subprocess.Popen(
            [Path(sys.executable).with_name("groundwell"), "worker"], env=self.environment()
        ) as worker:
            try:
                yield worker
            finally:
                worker.terminate()

    @contextmanager
    def serving(self, **variables):
        """A client of a real server that is ready, and the server's process."""
        command = [Path(sys.executable).with_name("groundwell"), "serve", "--port", "0"]
        log = self.root / f"server-{time.monotonic_ns()}.log"
        with log.open("w") as file, subprocess.Popen(command, env=self.environment(**variables), stderr=file) as server:
            try:
                server.log, said = log, eventually(log.read_text)
                with httpx.Client(
                    base_url=re.search(r"http://[\d.:]+", said)[0], timeout=120, trust_env=False
                ) as client:
                    eventually(lambda: client.get("/readyz").status_code == 200)
                    yield client, server
            finally:
                server.terminate()

    def run(self, *arguments, **variables):
        """The installed command, in a process of its own."""
        command = [Path(sys.executable).with_name("groundwell"), *arguments]
        return subprocess.run(command, env=self.environment(**variables), cwd=self.root, capture_output=True, text=True)


@pytest.fixture(scope="session", autouse=True)
def _no_user_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.copy():
            if name.startswith("GROUNDWELL_") and not name.startswith(("GROUNDWELL_TEST_", "GROUNDWELL_MODELS__CACHE")):
                patch.delenv(name)
        yield


def pytest_addoption(parser):
    parser.addoption(
        "--cluster", action="store_true", help="Start PostgreSQL and OpenSearch, and put each site on them."
    )


@pytest.fixture(scope="session", autouse=True)
def servers(request):
    if not request.config.getoption("cluster"):
        yield None
        return
    with closing(Cluster()) as Site.servers:
        Site.servers.opensearch.wait_until_whole()
        yield Site.servers


@pytest.fixture(scope="session")
def models():
    return build_models(Settings())


@pytest.fixture
def site(tmp_path, models):
    site = Site(tmp_path, models)
    yield site
    site.close()


@pytest.fixture
def loopback():
    with Loopback() as server:
        yield server


@pytest.fixture
def shop(site):
    site.index({"refunds.md": "# Refunds\n\nRefunds are issued within 14 days.", "gym.md": "The gym is upstairs."})
    return site


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    """The sample's sources, as settings."""
    database = tmp_path_factory.mktemp("orders") / "orders.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript((EXAMPLES / "orders.sql").read_text())
    sources = tomllib.loads((EXAMPLES / "orders.toml").read_text())["sources"]
    return {name: each | {"url": f"sqlite:///{database}"} for name, each in sources.items()}


@pytest.fixture(scope="session")
def handbook(tmp_path_factory, models):
    """The bundled sample, indexed once. Tests only read it."""
    site = Site(tmp_path_factory.mktemp("handbook"), models)
    site.index(path=SAMPLE)
    yield site
    site.close()
