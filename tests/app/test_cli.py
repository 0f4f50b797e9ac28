import json
import subprocess
import sys

import pytest

from app.settings import load_settings
from groundwell.errors import SettingsError


def imported_by(site, *arguments):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from app.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], env=site.environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_index_search_and_ask(site):
    site.write(
        {
            "refunds.md": "# Refunds\n\nRefunds are issued within 14 days [bold]flat[/bold]\x1b[2J." + " " * 200,
            "bad.jsonl": "{",
        }
    )
    indexed = site.run("index", "docs", "--json")
    assert indexed.returncode == 1
    assert "Embedding" in indexed.stderr
    assert json.loads(indexed.stdout) == {
        "added": 1,
        "updated": 0,
        "unchanged": 0,
        "removed": 0,
        "failed": [{"path": "bad.jsonl", "reason": "line 1: not valid JSON"}],
        "skipped": [],
    }
    (hit,) = json.loads(site.run("search", "refund", "--json").stdout)["hits"]
    assert (hit["document_id"], hit["title"], hit["start"]) == ("refunds.md", "Refunds", 0)
    printed = site.run("ask", "How long do refunds take?").stdout
    for part in ("14 days [bold]flat[/bold]", "[1] refunds.md (Refunds)", "Audit passed: 1 of 1 claims grounded."):
        assert part in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["index", "nowhere"], "no file or folder"),
        (["index", ".", "--readers", "hr", "--public"], "not both"),
        (["index", "docs", "-c", "../up"], "collection's name"),
        (["index", "docs", "--metadata", "team"], "NAME=VALUE"),
        (["index", "docs", "--base-url", "javascript:x"], "http://"),
        (["ask", "  "], "is empty"),
        (["ask", "Why?", "-c", "other"], "groundwell index FOLDER -c other"),
        (["search", "x", "--mode", "magic"], "'bm25'"),
        (["serve", "--host", "0.0.0.0"], "keys create"),
    ],
)
def test_wrong_usage_gets_one_line_that_names_the_fix(site, arguments, fix):
    done = site.run(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert fix in done.stderr


def test_an_embedder_that_cannot_be_had_changes_nothing(site):
    site.index({"a.md": "Apples are red."})
    done = site.run("index", "docs", "--embedder", "nobody/nothing", HF_HUB_OFFLINE="1")
    assert done.returncode == 3
    assert "Cannot get the model nobody/nothing" in done.stderr
    assert site.found("fruit", mode="embedding") == ["a.md"]


def test_the_environment_overrides_the_settings_file(site):
    site.index({"a.md": "Apples are red."})
    site.write({"groundwell.toml": '\ufeffhome = "elsewhere"\n'}, site.root)
    assert "a.md" in site.run("search", "apples", "--mode", "bm25").stdout
    assert "no collection" in site.run("search", "apples", GROUNDWELL_HOME="").stderr
    site.write({"groundwell.toml": '[llm]\nmodle = "x"\n'}, site.root)
    assert "llm.modle" in site.run("search", "apples").stderr


@pytest.mark.parametrize(
    ("typed", "meant"), [("LLM_MODEL", "LLM__MODEL"), ("HOEM", "HOME"), ("CLUSTER_POSTGRESQL", "CLUSTER__POSTGRESQL")]
)
def test_a_misspelt_variable_is_refused_and_a_foreign_one_let_be(monkeypatch, typed, meant):
    monkeypatch.setenv("GROUNDWELL_SERVICE_HOST", "10.0.0.1")
    assert load_settings().llm.model is None
    monkeypatch.setenv(f"GROUNDWELL_{typed}", "x")
    with pytest.raises(SettingsError, match=f"the setting is GROUNDWELL_{meant}"):
        load_settings()


def test_commands_import_only_what_they_need(site):
    site.index({"a.md": "Apples are red."})
    assert not imported_by(site, "--help") & {"numpy", "pydantic", "sqlalchemy"}
    assert not imported_by(site, "index", str(site.folder)) & {"onnxruntime", "alembic"}
    asking = imported_by(site, "ask", "What colour are apples?")
    assert "onnxruntime" in asking
    assert not asking & {"torch", "transformers", "pydantic_ai"}
