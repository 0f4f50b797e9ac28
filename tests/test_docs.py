"""The manual's examples, run as they stand."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from app.cli.shared import commands
from app.settings import Settings
from evals.cli import commands as evals
from tests.conftest import EXAMPLES, SAMPLE
from tests.corpora.samples import pdf, word, workbook

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
# Synopses, and what installs, serves or measures. Other tests do those.
NOT_RUN = re.compile(r"^(make|pip|docker|source|export|\s)|\[-|^groundwell (serve|worker|move|keys|eval (?!regress))")


def blocks(*kinds, pages=PAGES):
    fenced = (each for page in pages for each in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S))
    return [text for kind, text in fenced if kind in kinds]


def test_each_settings_example_is_valid():
    for text in blocks("toml"):
        assert Settings(**tomllib.loads(text)).model_fields_set >= tomllib.loads(text).keys()


def test_each_command_and_option_exists():
    program = typer.main.get_command(commands)
    program.commands["eval"] = typer.main.get_command(evals)
    for page in PAGES:
        for line in re.findall(
            r"(?:^|[`$ ])groundwell (?!import)([a-z][^`#\n]*(?:\n +\[[^\n]*)?)", page.read_text(), re.M
        ):
            command, words = program, line.split()
            while hasattr(command, "commands") and words:
                command = command.commands[words.pop(0)]
            known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
            assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", line)) <= known, (page.name, line)


def test_each_link_leads_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert not anchor or anchor in slugs, (page.name, name, anchor)


@pytest.mark.live
def test_the_examples_run_and_print_what_is_shown(site, orders):
    root = site.root
    site.index(path=SAMPLE)
    (root / "handbook").symlink_to(SAMPLE / "en")
    settings = (
        (EXAMPLES / "orders.toml").read_text().replace("sqlite:///examples/orders.db", orders["order_status"]["url"])
    )
    answers = blocks("json", pages=[REPOSITORY / "docs/reports.md"])[0].replace("30 days", "14 days")
    site.write({"examples/orders.toml": settings, "answers.jsonl": answers, "terms.pdf": pdf([(72, 700, "Hi.")])}, root)
    site.write({"a.docx": word("Hi."), "b.xlsx": workbook({"Sheet": [["a"], [1]]})}, root)
    programs = Path(sys.executable).parent
    variables = site.environment(HOME=str(root), GROUNDWELL_MODELS__CACHE=str(site.service.settings.models.cache))
    variables |= {"PATH": f"{programs}:{variables['PATH']}", "NO_PROXY": "*", "CURL_HOME": str(root)}
    (root / ".curlrc").write_text("--fail-with-body")

    with site.serving() as (client, _):
        filled = {
            "localhost:8000": client.base_url.netloc.decode(),
            "TURN_ID": site.ask("How long do refunds take?").turn_id,
            "/new/home": "restored",
            " [--include NAME]...": "",
            " [--label v1.4] [--judge] [--out regression.html]": "",
        }

        def fill(text):
            return re.sub("|".join(map(re.escape, filled)), lambda found: filled[found[0]], text)

        def run(*command):
            done = subprocess.run(command, env=variables, cwd=root, capture_output=True, text=True)
            assert done.returncode == 0, (command, done.stdout, done.stderr)
            return " ".join(done.stdout.split())

        for text in blocks("console"):
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                printed = run("bash", "-c", command)
                for line in filter(None, re.split(r"…|Turn \w+", shown)):
                    assert " ".join(line.split()) in printed
        for text in blocks("sh"):
            run("bash", "-ec", "\n".join(line for line in fill(text).splitlines() if not NOT_RUN.search(line)))
        assert "grounded" in run(sys.executable, "-c", fill(blocks("python")[0]))
        run(sys.executable, "-c", blocks("python")[1])
