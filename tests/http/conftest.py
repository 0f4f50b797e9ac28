import base64
import hashlib
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.testclient import TestClient

from app.access.keys import NewKey
from app.http.api import create_api
from app.readiness import Readiness
from tests.conftest import Loopback


@contextmanager
def client_of(service):
    """The whole application, in this process."""
    readiness = Readiness(lambda: None, service.pool, service.models, service.settings.home)
    with TestClient(create_api(service, readiness), "http://localhost", client=("127.0.0.1", 1)) as client:
        yield client


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def key_for(service, name, tenant="default", **wanted):
    return bearer(service.keys.create(tenant, NewKey(name=name, **wanted)))


class Provider(Loopback):
    """An OpenID Connect provider that signs Ada in at once, and holds its clients to PKCE."""

    def __init__(self):
        super().__init__()
        self.keys, self.challenge = {"first": ec.generate_private_key(ec.SECP256R1())}, None
        ends = {"jwks_uri": "/keys", "authorization_endpoint": "/authorize", "token_endpoint": "/token"}
        self.pages = {
            "/.well-known/openid-configuration": {"issuer": self.url}
            | {name: self.url + each for name, each in ends.items()},
            "/keys": lambda _: {
                "keys": [
                    jwt.algorithms.ECAlgorithm.to_jwk(each.public_key(), True) | {"kid": name}
                    for name, each in self.keys.items()
                ]
            },
            "/authorize": self._authorize,
            "/token": self._token,
        }
        self.settings = {
            "issuer": self.url,
            "audience": "groundwell",
            "client_id": "console",
            "roles": {"authors": "editor"},
        }

    def token(self, kid="first", key=None, algorithm="ES256", **claims):
        usual = {
            "iss": self.url,
            "aud": "groundwell",
            "sub": "ada",
            "exp": time.time() + 600,
            "groups": ["hr", "authors"],
        }
        claims = {name: value for name, value in (usual | claims).items() if value is not None}
        return jwt.encode(claims, None if algorithm == "none" else key or self.keys[kid], algorithm, {"kid": kid})

    def _authorize(self, request):
        self.challenge = request.query["code_challenge"], request.query["code_challenge_method"]
        returned = urlencode({"code": "c", "state": request.query["state"]})
        return 302, "", {"Location": f"{request.query['redirect_uri']}?{returned}"}

    def _token(self, request):
        verifier = dict(parse_qsl(request.body.decode()))["code_verifier"]
        proof = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        granted = (
            {"access_token": "opaque", "id_token": self.token()}
            if (proof, "S256") == self.challenge
            else {"error": "invalid_grant"}
        )
        return 200, granted, {"Access-Control-Allow-Origin": "*"}


@pytest.fixture
def provider():
    with Provider() as server:
        yield server
