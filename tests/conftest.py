import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from hypothesis import settings

import corpora
from app.indexing import IndexRequest
from app.requests import AskRequest, SearchRequest
from app.service import Service, build_models
from app.settings import Settings
from corpora.folders import FolderOptions
from groundwell import Principal
from inference.chat import Reply

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SAMPLE = Path(corpora.__file__).parent / "sample"
OPERATOR = Principal(operator=True)


def eventually(check):
    deadline = time.monotonic() + 240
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
        self.prompts, self.shaped_prompts = [], []

    async def reply(self, messages, shape=None):
        if shape:
            self.shaped_prompts.append(messages)
            return Reply(json.dumps(self.shaped.get(shape.__name__, {})))
        self.prompts.append(messages)
        return self.replies[min(len(self.prompts), len(self.replies)) - 1]

    async def stream(self, messages):
        reply = await self.reply(messages)
        yield Reply(reply.text, reply.cut_off)


class Site:
    """A real service with its own home, and a folder of documents to index."""

    def __init__(self, root, models):
        self.root, self.models = root, models
        self.home, self.folder = root / "home", root / "docs"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._services = []
        self.service = self.open()

    def open(self, chat_model=None, **settings):
        self._services.append(Service(Settings(home=self.home, **settings), chat_model, self.models))
        return self._services[-1]

    def close(self):
        for service in self._services:
            service.close()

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

    def ask(self, question, llm=None, principal=OPERATOR, **request):
        service = self.open(llm) if llm else self.service
        return asyncio.run(service.ask(AskRequest(question=question, **request), principal))

    def environment(self, **variables):
        return os.environ | {"GROUNDWELL_HOME": str(self.home)} | variables

    @contextmanager
    def serving(self, **variables):
        """A client of a real server that is ready, and the server's process."""
        command = [Path(sys.executable).with_name("groundwell"), "serve", "--port", "0"]
        with subprocess.Popen(command, env=self.environment(**variables), stderr=subprocess.PIPE, text=True) as server:
            try:
                with httpx.Client(
                    base_url=server.stderr.readline().split()[-1], timeout=120, trust_env=False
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


@pytest.fixture(scope="session")
def models():
    return build_models(Settings())


@pytest.fixture
def site(tmp_path, models):
    site = Site(tmp_path, models)
    yield site
    site.close()


@pytest.fixture(scope="session")
def handbook(tmp_path_factory, models):
    """The bundled sample, indexed once. Tests only read it."""
    site = Site(tmp_path_factory.mktemp("handbook"), models)
    site.index(path=SAMPLE)
    yield site
    site.close()
