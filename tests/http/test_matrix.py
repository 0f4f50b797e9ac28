"""Every route against every kind of caller. Ada, of the group hr, owns all that the routes are asked about."""

import asyncio
import itertools
from types import SimpleNamespace

import pytest

from app.regression.runs import CaseResult, Run, keep_run
from app.requests import AskRequest
from groundwell import Principal
from tests.conftest import Loopback, Site
from tests.http.conftest import client_of, key_for

SECRET, QUESTION = "xylophone", "What is the vault's code word?"
HR = Principal(user="ada", groups=frozenset({"hr"}))
CALLERS = {
    "owner": {"user": "ada", "groups": "hr"},
    "colleague": {"user": "bo", "groups": "hr"},
    "demoted": {"user": "ada"},
    "outsider": {"user": "cy", "groups": "sales"},
    "editor": {"user": "ed", "role": "editor"},
    "auditor": {"user": "au", "role": "auditor"},
    "admin": {"user": "ad", "role": "admin"},
    "foreigner": {"user": "ada", "groups": "hr", "role": "admin", "tenant": "other"},
    "foreign_auditor": {"user": "ada", "groups": "hr", "role": "auditor", "tenant": "other"},
}
KEYED = " ".join(CALLERS)
ALL, OURS = f"anonymous {KEYED}", "owner colleague demoted outsider editor auditor admin"
READERS, ADA, EDITORS, ADMINS = "owner colleague", "owner demoted", "editor admin", "admin foreigner"
OVERSEERS = "admin auditor foreigner foreign_auditor"
DOCUMENTS, SESSION = "/v1/collections/{collection}/documents", "/v1/sessions/{session_id}"
CHAT = {"model": "default", "messages": [{"role": "user", "content": QUESTION}]}
MCP = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "vault"}}}

# For each route: who succeeds, who of those is shown the secret, and the body.
MATRIX = {
    **{
        f"GET {each}": (ALL, "", None)
        for each in ("/", "/docs", "/console/{name}", "/openapi.json", "/healthz", "/readyz", "/v1/sign-in")
    },
    **{f"GET /v1/{each}": (KEYED, "", None) for each in ("me", "models", "collections", "tools", "sessions")},
    "GET /v1/models/{model}": (OURS, "", None),
    "POST /v1/search": (OURS, READERS, {"query": "vault"}),
    "POST /v1/ask": (KEYED, READERS, {"question": QUESTION, "session_id": "s"}),
    "POST /v1/audit": (KEYED, "", {"answer": "Hi.", "evidence": []}),
    "POST /v1/chat/completions": (OURS, READERS, CHAT),
    "POST /mcp": (KEYED, READERS, MCP),
    "POST /v1/collections": (f"{EDITORS} foreigner", "", lambda made: {"name": f"new{made.number}"}),
    "GET /v1/collections/{collection}": (OURS, "", None),
    "DELETE /v1/collections/{collection}": (EDITORS, "", None),
    f"GET {DOCUMENTS}": (OURS, READERS, None),
    f"POST {DOCUMENTS}": (f"{EDITORS} foreigner", "", "files"),
    f"GET {DOCUMENTS}/{{document_id}}": (READERS, READERS, None),
    f"PUT {DOCUMENTS}/{{document_id}}": (f"{EDITORS} foreigner", "", {"text": "Hi."}),
    f"DELETE {DOCUMENTS}/{{document_id}}": (EDITORS, "", None),
    "GET /v1/jobs/{job_id}": (EDITORS, "", None),
    f"GET {SESSION}": (ADA, "owner", None),
    f"DELETE {SESSION}": (ADA, "", None),
    f"PATCH {SESSION}/state": (KEYED, "", {"a": 1}),
    f"PUT {SESSION}/artifacts/{{name}}": (KEYED, "", {"content": "Hi."}),
    f"PUT {SESSION}/attachments/{{name}}": (KEYED, "", {"text": "Hi."}),
    f"GET {SESSION}/{{kind}}/{{name}}": (ADA, "", None),
    f"DELETE {SESSION}/{{kind}}/{{name}}": (ADA, "", None),
    "DELETE /v1/users/{user}": (f"{ADA} admin foreigner foreign_auditor", "", None),
    "GET /v1/turns": (KEYED, "owner auditor", None),
    "GET /v1/turns/{turn_id}": (f"{ADA} auditor", "owner auditor", None),
    "PUT /v1/turns/{turn_id}/feedback": (ADA, "", {"rating": "up"}),
    "POST /v1/turns/{turn_id}/replay": ("owner auditor", "owner auditor", None),
    "POST /v1/turns/{turn_id}/case": ("owner auditor", "owner auditor", {"include": ["vault.md"]}),
    "GET /v1/traces/{trace_id}": (f"{ADA} auditor", "owner auditor", None),
    "POST /v1/traces/{trace_id}/cancel": (f"{ADA} admin", "", None),
    "GET /v1/reports": (KEYED, "owner auditor", None),
    "GET /v1/approvals": (KEYED, "owner", None),
    "GET /v1/approvals/{approval_id}": ("owner", "owner", None),
    "POST /v1/approvals/{approval_id}": ("owner", "owner", {"approve": True}),
    "GET /v1/memory": (KEYED, "", None),
    "POST /v1/memory": (KEYED, "", {"text": "Tea."}),
    "DELETE /v1/memory": (KEYED, "", None),
    "DELETE /v1/memory/{memory_id}": (ADA, "", None),
    "GET /v1/keys": (ADMINS, "", None),
    "DELETE /v1/keys/{key_id}": ("admin", "", None),
    "GET /v1/access-log": (OVERSEERS, "", None),
    "POST /v1/tools/{name}": (ADMINS, "", {"arguments": {"query": "vault"}}),
    "GET /v1/steps": (ADMINS, "", None),
    "POST /v1/steps/{name}": ("admin", "", {"query": "vault"}),
    "GET /v1/regressions": (OVERSEERS, "", None),
    "GET /v1/regressions/{dataset}": ("admin auditor", "", None),
    "GET /metrics": ("admin", "", None),
}


@pytest.fixture(scope="module")
def company(tmp_path_factory, models):
    site = Site(tmp_path_factory.mktemp("company"), models)
    site.index(
        {
            "vault.md": f"---\nreaders: hr\n---\n# The {SECRET} vault\n\nThe vault's code word is {SECRET}.",
            "gym.md": "The gym.",
        }
    )
    with Loopback() as payments:
        payments.pages["/"] = {}
        service = site.open(traces={"content": True}, actions={"pay": {"description": "Pays", "url": payments.url}})
        keys = {name: key_for(service, name, **wanted) for name, wanted in CALLERS.items()}
        with client_of(service) as client:
            yield SimpleNamespace(
                service=service, client=client, keys=keys | {"anonymous": {}}, numbers=itertools.count()
            )
    site.close()


def arranged(company, method, path):
    """The path, with each thing that it names made afresh."""
    service, number = company.service, next(company.numbers)
    editor, changes = company.keys["editor"], method != "GET" and path.startswith("/v1/collections")

    def ask(**request):
        return asyncio.run(service.ask(AskRequest(question=QUESTION, **request), HR))

    def spare():
        company.client.put(f"/v1/collections/c{number}/documents/vault.md", json={"text": ""}, headers=editor)
        return f"c{number}"

    def session():
        service.sessions.change(HR, ask(session_id=f"s{number}").session_id, "artifacts", "a", lambda _: "A.")
        return f"s{number}"

    def dataset():
        case = CaseResult(name="a", tags=[], faults=[], regressed=False, spans=[], steps_before=[])
        with service.database.write() as connection:
            keep_run(connection, "default", "cases", Run(ran_at=0, label="", cases=[case]))
        return "cases"

    makers = {
        "collection": lambda: (spare() if method == "DELETE" else f"c{number}") if changes else "default",
        "document_id": lambda: "vault.md",
        "job_id": lambda: company.client.post(
            "/v1/collections/jobs/documents", files={"files": ("a.bin", b"")}, headers=editor
        ).json()["id"],
        "session_id": session,
        "turn_id": lambda: ask().turn_id,
        "trace_id": lambda: ask(arguments={"pay": {}}).trace_id,
        "approval_id": lambda: ask(arguments={"pay": {}}).approval.id,
        "memory_id": lambda: service.remember("Tea.", HR).id,
        "key_id": lambda: key_for(service, f"k{number}") and f"k{number}",
        "name": lambda: {"/console": "main.js", "/v1/tool": "knowledge_search", "/v1/step": "search"}.get(
            path[:8], "a"
        ),
        "dataset": dataset,
        "model": lambda: "default",
        "kind": lambda: "artifacts",
        "user": lambda: "ada",
    }
    if path in ("/v1/turns", "/v1/reports", "/v1/approvals"):
        service.eraser.user("default", "bo")
        ask(arguments={"pay": {}} if "approvals" in path else {})
    return path.format(**{name: make() for name, make in makers.items() if f"{{{name}}}" in path})


def test_the_matrix_has_every_route(company):
    def routes(router):
        for each in router.routes:
            yield from routes(each.original_router) if hasattr(each, "original_router") else [each]

    paths = ((each.methods, each.path_format) for each in routes(company.client.app.router))
    assert {f"{method} {path}" for methods, path in paths for method in methods - {"HEAD"}} == MATRIX.keys()


@pytest.mark.parametrize("route", MATRIX)
def test_who_may_and_who_sees(company, route):
    (method, path), (allowed, shown, body) = route.split(), MATRIX[route]
    served, told, address = set(), set(), None
    for name, key in company.keys.items():
        address = address or arranged(company, method, path)
        sent = {"files": {"files": ("a.bin", b"")}} if body == "files" else {"json": body}
        sent = {"json": body(SimpleNamespace(number=next(company.numbers)))} if callable(body) else sent
        reply = company.client.request(
            method, address, headers=key | {"Accept": "application/json, text/event-stream"}, **sent
        )
        assert reply.is_success or reply.status_code in ((401,) if name == "anonymous" else (403, 404)), (
            name,
            reply.text,
        )
        served |= {name} if reply.is_success else set()
        told |= {name} if SECRET in reply.text else set()
        address = (
            None if reply.is_success and (method == "DELETE" or path.endswith(("cancel", "{approval_id}"))) else address
        )
    assert (served, told) == (set(allowed.split()), set(shown.split()))
