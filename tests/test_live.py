"""What needs a real LLM server or a fresh install."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.live
REPOSITORY = Path(__file__).parents[1]


@pytest.fixture
def llm():
    if not (url := os.environ.get("GROUNDWELL_TEST_LLM_URL")):
        pytest.skip("GROUNDWELL_TEST_LLM_URL is not set")
    model = os.environ.get("GROUNDWELL_TEST_LLM_MODEL", "smollm2")
    return {"GROUNDWELL_LLM__BASE_URL": url, "GROUNDWELL_LLM__MODEL": model, "GROUNDWELL_LLM__MAX_TOKENS": "80"}


def test_a_real_model_is_held_to_the_evidence(site, llm):
    site.index({"refunds.md": "Refunds are issued within 14 days.", "gym.md": "The gym is on the second floor."})
    for question in ("How long do refunds take?", "How many lockers does the gym have?"):
        done = site.run("ask", question, "--json", **llm)
        assert done.returncode == 0, done.stderr
        reply = json.loads(done.stdout)
        assert 1 <= reply["attempts"] <= 4
        assert reply["audit"] or "lockers" in question, "the model's draft was never audited"
        # A small model may write anything; whatever it wrote, only what the evidence says may be delivered.
        if reply["status"] == "grounded":
            texts = {item["id"]: item["text"] for item in reply["evidence"]}
            citations = [citation for claim in reply["audit"]["claims"] for citation in claim["citations"]]
            assert citations
            assert all(each["quote"] in texts[each["evidence_id"]] for each in citations)
            assert set(re.findall(r"\d+(?![\d\]])", reply["answer"])) <= {"14", "2"}
        else:
            assert reply["answer"] is None
            assert reply["status"] == "abstained" or (reply["attempts"] == 4 and reply["audit"]["issues"])


def test_a_real_server_takes_the_tools_schemas(shop, orders, llm):
    settings = {"SOURCES": json.dumps(orders), "AUDIT__MODE": "local", "RETRIEVAL__REWRITE": "false"}
    variables = llm | {f"GROUNDWELL_{name}": each for name, each in settings.items()}
    done = shop.run("ask", "I live in Berlin. Where is my parcel?", "--user", "ada", "--json", **variables)
    reply = json.loads(done.stdout)
    assert reply["attempts"]
    assert "refused the tools" not in (reply["notice"] or "")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job_outside_the_checkout(source, site):
    """Dependencies are borrowed from this environment, but not its link to the checkout."""
    environment = site.root / "environment"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [environment / "bin/pip", "--quiet"]
    target = f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", site.root, REPOSITORY], check=True)
        (target,) = site.root.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--ignore-installed", target], check=True)

    def groundwell(*arguments):
        command = [environment / "bin/groundwell", *arguments, "--json"]
        return json.loads(subprocess.check_output(command, cwd=site.root, env=site.environment(GROUNDWELL_HOME="new")))

    assert groundwell("index", packages / "corpora/sample")["added"] == 7
    assert "14 days" in groundwell("ask", "How long do refunds take?")["answer"]
    assert (packages / "inference/templates/question.jinja").exists()
