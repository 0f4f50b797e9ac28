"""What the OpenAPI document has beside what the routes declare: examples, errors and the key."""

from typing import Any

from fastapi import FastAPI

from app.http.problems import Problem

EXAMPLES: dict[str, dict[str, Any]] = {
    "post /v1/search": {"query": "parental leave", "limit": 3},
    "post /v1/ask": {"question": "How long do refunds take?", "session_id": "s1"},
    "post /v1/audit": {"answer": "Refunds take 30 days.", "evidence": ["Refunds are issued within 14 days."]},
    "post /v1/chat/completions": {
        "model": "default",
        "messages": [{"role": "user", "content": "Who approves expenses?"}],
    },
    "post /v1/collections": {"name": "handbook"},
    "put /v1/collections/{collection}/documents/{document_id}": {
        "text": "Parking is free.",
        "metadata": {"team": "hr"},
    },
    "post /v1/approvals/{approval_id}": {"approve": True},
    "post /v1/memory": {"text": "I work in the Lisbon office."},
    "patch /v1/sessions/{session_id}/state": {"step": 2},
    "put /v1/sessions/{session_id}/artifacts/{name}": {"content": "A draft of the reply."},
    "put /v1/sessions/{session_id}/attachments/{name}": {"text": "Installation takes 9 days."},
    "put /v1/turns/{turn_id}/feedback": {"rating": "down", "comment": "It is 14 working days."},
    "post /v1/turns/{turn_id}/case": {"tags": ["policy"], "expect": "Refunds take 14 working days."},
    "post /v1/tools/{name}": {"arguments": {"query": "refunds"}},
    "post /v1/steps/{name}": {"question": "How long do refunds take?"},
}
_NEED_NO_KEY = ("/healthz", "/readyz", "/v1/sign-in")


def describe(api: FastAPI) -> None:
    generate = api.openapi

    def document() -> dict[str, Any]:
        return api.openapi_schema or _completed(generate())

    api.openapi = document  # type: ignore[method-assign]


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer", "description": "An API key or an OIDC token."}
    }
    components["schemas"]["Problem"] = Problem.model_json_schema()
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    refusal = {
        "description": "An error.",
        "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["security"] = [] if path in _NEED_NO_KEY else [{"key": []}]
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = refusal
            if example := EXAMPLES.get(f"{method} {path}"):
                operation["requestBody"]["content"]["application/json"]["example"] = example
    return document
