"""Requests that schemathesis generates from the OpenAPI document, against a running server."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.http.conftest import key_for

pytestmark = pytest.mark.live


def test_no_request_gets_a_server_error(shop):
    key = key_for(shop.service, "fuzzer", user="ada", role="admin", rate=10**9)["Authorization"]
    with shop.serving() as (client, _):
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{client.base_url}/openapi.json"]
        command += ["--header", f"Authorization: {key}", "--checks", "not_a_server_error", "--request-timeout", "300"]
        command += ["--phases", "examples,coverage,fuzzing", "--max-examples", "25", "--seed", "1"]
        # It would revoke its own key.
        command += ["--exclude-path", "/v1/keys/{key_id}", "--suppress-health-check", "all"]
        done = subprocess.run(
            command, cwd=shop.root, env=shop.environment(NO_PROXY="127.0.0.1"), capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout[-8000:]
