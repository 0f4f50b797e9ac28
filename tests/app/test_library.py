"""Collections, documents and jobs over HTTP."""

import uuid

import pytest

from groundwell.storage.tables import job_bytes
from tests.conftest import Site, eventually
from tests.corpora.samples import pdf, word


@pytest.fixture(scope="module")
def served(tmp_path_factory, models):
    site = Site(tmp_path_factory.mktemp("library"), models)
    with site.serving() as (client, _), site.working():
        yield site, client
    site.close()


@pytest.fixture
def client(served):
    return served[1]


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def url(name):
    return f"/v1/collections/{name}/documents"


def found(client, name, query, mode="bm25"):
    hits = client.post(
        "/v1/search", json={"query": query, "collection": name, "mode": mode, "diversify": False}
    ).json()["hits"]
    return [hit["document_id"] for hit in hits]


def finished(client, location):
    return eventually(lambda: (job := client.get(location).json())["state"] in ("done", "failed") and job)


def test_collections(client, name, url):
    assert [client.post("/v1/collections", json={"name": name}).status_code for _ in range(2)] == [201, 409]
    assert found(client, name, "apples", "hybridEmbedding") == []
    client.put(f"{url}/a", json={"text": "Apples."})
    assert {each["name"]: each["documents"] for each in client.get("/v1/collections").json()["collections"]}[name] == 1
    assert [client.delete(f"/v1/collections/{name}").status_code for _ in range(2)] == [204, 404]
    client.post("/v1/collections", json={"name": name})
    assert found(client, name, "apples") == []


def test_a_document_is_searchable_when_put_and_gone_when_deleted(client, name, url):
    body = {"text": "Intro.\n\n## Fruit\n\nApples are red.", "metadata": {"team": "hr"}, "title": None}
    replies = [client.put(f"{url}/a/b c.md", json=each) for each in (body, body, body | {"title": "Food"})]
    assert [(each.status_code, each.json()["status"]) for each in replies] == [
        (201, "added"),
        (200, "unchanged"),
        (200, "updated"),
    ]
    (hit,) = client.post(
        "/v1/search", json={"query": "red fruit", "collection": name, "mode": "embedding", "limit": 1}
    ).json()["hits"]
    document = client.get(f"{url}/a/b c.md").json()
    assert (document["version"], document["title"], document["metadata"]) == (2, "Food", {"team": "hr"})
    assert document["text"][hit["start"] : hit["end"]] == hit["text"] == "## Fruit\n\nApples are red."
    assert [client.delete(f"{url}/a/b c.md").status_code for _ in range(2)] == [204, 404]
    assert found(client, name, "apples", "hybridEmbedding") == []


def test_a_file_is_put_as_bytes_or_in_a_form_and_a_bad_one_loses_nothing(client, name, url):
    client.put(f"{url}/a.docx", content=word("Apples."))
    client.put(f"{url}/b", content=pdf([(72, 700, "Apples.")]), headers={"Content-Type": "application/pdf"})
    client.put(f"{url}/c", files={"file": ("c.docx", word("Apples."))}, data={"metadata": '{"year": 2026}'})
    refused = client.put(f"{url}/b", files={"file": ("b.pdf", pdf([], encrypt="x"))})
    assert (refused.status_code, "encrypted" in refused.json()["detail"]) == (422, True)
    assert sorted(found(client, name, "apples")) == ["a.docx", "b", "c"]
    page = client.get(url, params={"limit": 2}).json()
    (last,) = client.get(url, params={"after": page["next"]}).json()["documents"]
    assert (len(page["documents"]), last["id"], last["metadata"]) == (2, "c", {"year": 2026})


def test_a_put_that_omits_readers_keeps_them(served, client, name, url):
    site, _ = served
    site.index({"policy.md": "Salaries."}, path=site.root / name, collection=name, options={"readers": ["hr"]})
    client.put(f"{url}/own", json={"text": "Salaries.", "readers": []})
    for document in ("own", "policy.md"):
        assert client.put(f"{url}/{document}", json={"text": "New salaries."}).status_code == 200
        assert client.get(f"{url}/{document}").status_code == 404
    assert (found(client, name, "salaries"), client.get(url).json()["documents"]) == ([], [])
    client.put(f"{url}/own", json={"text": "New salaries.", "public": True})
    assert found(client, name, "salaries") == ["own"]
    assert site.index(path=site.root / name, collection=name).updated == 1


def test_readers_hold_however_a_put_names_them(client, name, url):
    client.put(f"{url}/a?readers=hr", json={"text": "Salaries.", "readers": None})
    client.put(f"{url}/b", json={"text": "---\nreaders: [hr]\n---\nSalaries."})
    client.put(f"{url}/c.md?readers=hr", content="Salaries.")
    assert client.put(f"{url}/d.md", content='{"text": "Salaries.", "readers": ["hr"]}').status_code == 422
    assert found(client, name, "salaries") == []
    assert [client.delete(f"{url}/{each}").status_code for each in ("a", "b", "c.md")] == [204] * 3


def test_a_put_does_not_wait_for_a_running_job(served, client, name, url):
    client.put(f"{url}/a", json={"text": "Apples."})
    indexer = served[0].service.indexer
    with indexer.turn_at(indexer.writer("default", name).collection):
        assert client.delete(f"/v1/collections/{name}").status_code == 409
        client.put(f"{url}/b", json={"text": "Bananas are yellow."})
        assert found(client, name, "a yellow fruit", "embedding")[0] == "b"


def test_many_files_are_a_job_that_names_its_failures(served, client, name, url):
    files = {
        "a.docx": word("Apples."),
        "sub/b.md": b"Bananas.",
        "rows.jsonl": b'{"id": "r", "text": "Cherries."}',
        "c.exe": b"x",
    }
    reply = client.post(url, files=[("files", each) for each in files.items()])
    job = finished(client, reply.headers["Location"])
    assert (reply.status_code, job["state"], job["done"], job["report"]["added"]) == (202, "done", job["total"], 3)
    assert [note["path"] for note in job["report"]["failed"]] == ["c.exe"]
    assert sorted(found(client, name, "fruit", "embedding")) == ["a.docx", "r", "sub/b.md"]
    with served[0].service.database.read() as connection:
        assert connection.execute(job_bytes.select()).all() == []


@pytest.mark.parametrize(
    "request_",
    [
        {"json": []},
        {"json": {"text": "x", "reader": ["hr"]}},
        {"content": b"x"},
        {"files": {"file": ("a.md", b"x")}, "data": {"metadata": "{"}},
    ],
)
def test_a_bad_put_is_refused(client, url, request_):
    assert client.put(f"{url}/a", **request_).json()["code"] == "invalid_input"


def test_an_acknowledged_job_survives_a_killed_server(site):
    files = [("files", (f"{number}.md", f"Note {number} on apples.")) for number in range(100)]
    with site.serving() as (client, server):
        location = client.post("/v1/collections/default/documents", files=files).headers["Location"]
        server.kill()
    with site.serving() as (client, _), site.working():
        assert finished(client, location)["state"] == "done"
        assert client.get("/v1/collections/default").json() | {"embedder": None} == {
            "name": "default",
            "embedder": None,
            "documents": 100,
            "unembedded": 0,
        }
