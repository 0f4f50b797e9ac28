import asyncio
import csv
import io
import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from app.reporting.answers_file import read_answers
from app.reporting.batch import audit_file
from app.requests import ReportRequest
from audit.reports.formats import as_csv, as_html
from groundwell import Principal
from groundwell.errors import InvalidInputError
from tests.conftest import OPERATOR, ScriptedModel

EVIDENCE = ["Refunds are issued within 14 days.", 'It\'s a café, "open" daily.']
RIGHT, WRONG = ({"answer": f"Refunds take {days} days.", "evidence": EVIDENCE} for days in (14, 30))


def table(*rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json.dumps(RIGHT).encode("utf-16")),
        ("a.json", json.dumps([RIGHT], indent=2).encode("utf-8-sig")),
        (
            "a.jsonl",
            json.dumps({"response": RIGHT["answer"], "retrieved_contexts": EVIDENCE, "reference": "x"}).encode(),
        ),
        ("a.csv", table(["", "Answer", "contexts"], [0, RIGHT["answer"], repr(EVIDENCE)]).encode()),
        ("a.csv", table(["response", "contexts"], [RIGHT["answer"], f"[{EVIDENCE[0]!r}\n {EVIDENCE[1]!r}]"]).encode()),
        (
            "a.CSV",
            table(
                ["Export"], [], ["answer", "evidence"], [RIGHT["answer"], json.dumps(EVIDENCE)], delimiter=";"
            ).encode(),
        ),
    ],
)
def test_answers_read_alike_however_they_were_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (row,) = read_answers(tmp_path / name)
    assert (row.request.answer, [each.text for each in row.request.evidence]) == (RIGHT["answer"], EVIDENCE)


@pytest.mark.parametrize(
    ("name", "content", "cause"), [("a.csv", "x,y\n1,2", "no column"), ("a.jsonl", "\n", "no answers")]
)
def test_a_file_of_something_else_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InvalidInputError, match=cause):
        read_answers(tmp_path / name)


def test_the_command_names_bad_rows_and_its_exit_code_tells_ci(site):
    lines = [json.dumps(RIGHT), "", "{broken", json.dumps({"answer": "x"}), json.dumps(WRONG | {"id": 7})]
    site.write({"all.jsonl": "\n".join(lines), "both.jsonl": [RIGHT, WRONG]}, site.root)
    done = site.run("audit", "all.jsonl", "--out", "report.json")
    report = json.loads((site.root / "report.json").read_text())
    assert (done.returncode, [each["line"] for each in report["bad_rows"]]) == (2, [3, 4])
    assert "Line 4: evidence" in done.stderr
    assert [(each["id"], each["status"]) for each in report["entries"]] == [("line 1", "passed"), ("7", "failed")]
    assert report["summary"]["codes"] == {"exactValueMismatch": 1}
    assert [site.run("audit", "both.jsonl", *more).returncode for more in ([], ["--min-pass-rate", "0.5"])] == [1, 0]


def test_users_text_stays_text(site):
    script, formula = "<script>alert(1)</script><img src=x>", "=HYPERLINK(1)"
    site.write(
        {
            "a.jsonl": [
                {"id": text, "question": text, "answer": text, "evidence": [{"text": text, "source": text}]}
                for text in (script, formula)
            ]
        }
    )
    report = asyncio.run(audit_file(site.folder / "a.jsonl", site.service.audit, lambda *_: None))
    page = LexborHTMLParser(as_html(report))
    assert page.css("script, img, link") == []
    assert [page.css_first(each).text().startswith(script) for each in ("td mark.grounded", "td blockquote")] == [
        True,
        True,
    ]
    cells = [cell for row in csv.reader(io.StringIO(as_csv(report))) for cell in row]
    assert f"'{formula}" in cells
    assert formula not in cells


def report(site, principal=OPERATOR, **request):
    return site.service.report(ReportRequest(**request), principal)


def test_turns_are_counted_with_the_faults_of_every_draft(site):
    site.index({"refunds.md": EVIDENCE[0]})
    site.ask("How long do refunds take?", ScriptedModel("Refunds take 30 days [1].", "Refunds take 14 days [1]."))
    for question in ("Who is the CEO?", "who is the  CEO"):
        site.ask(question, ScriptedModel("NO_ANSWER"))
    site.ask("Hello", principal=Principal("another"))
    found = report(site, limit=1)
    summary = found.summary
    assert (summary.statuses, summary.codes) == ({"abstained": 2, "grounded": 1}, {"exactValueMismatch": 1})
    assert (summary.by_source, summary.channels, summary.regenerations) == (
        {"refunds.md": {"grounded": 1}},
        {"knowledge": 1},
        1,
    )
    assert ([(each.question, each.times) for each in found.unanswered], len(found.entries)) == (
        [("Who is the CEO?", 2)],
        1,
    )
    (day,) = summary.by_day
    assert report(site, since=day, until=day).summary.answers == 3
    assert report(site, until="2020-01-01").summary.answers == 0
    assert LexborHTMLParser(as_html(found)).css(".days div")


@pytest.mark.parametrize(
    ("files", "change"),
    [
        ({"refunds.md": "Refunds are issued within 30 days."}, [("changed", False)]),
        ({"refunds.md": f"{EVIDENCE[0]} Except for food."}, [("changed", True)]),
        ({"refunds.md": None}, [("gone", False)]),
        ({"new.md": "---\nsupersedes: refunds.md\n---\nRefunds take a week."}, [("out_of_force", True)]),
        ({"gym.md": "The gym has moved."}, []),
    ],
)
def test_an_answer_is_outdated_when_what_it_cites_changes(site, files, change):
    site.index({"refunds.md": EVIDENCE[0], "gym.md": "The gym is upstairs.", "pool.md": "The pool is heated."})
    site.ask("How long do refunds take?")
    site.index(files)
    assert [(each.state, each.quotes_stand) for entry in report(site).outdated for each in entry.changes] == change


def test_a_report_shows_no_text_that_its_reader_may_not_read(site):
    site.index({"payroll.md": "---\nreaders: hr\n---\nThe bonus is 9,000 euros."})
    assert site.ask("How much is the bonus?").answer
    assert "9,000" in report(site, Principal(groups=frozenset({"hr"}))).model_dump_json()
    for files in ({}, {"payroll.md": None, "a.md": "A."}):
        site.index(files, prune=True)
        hidden = report(site, Principal())
        assert (hidden.summary.answers, hidden.entries[0].withheld) == (1, True)
        assert not any(word in hidden.model_dump_json() for word in ("9,000", "bonus", "payroll"))


def test_opening_a_document_does_not_open_what_it_used_to_say_or_what_others_asked(site):
    site.index({"plan.md": "---\nreaders: board\n---\nThe Porto office closes in March."})
    assert site.ask("When does the Porto office close?").answer
    site.index({"plan.md": "---\nreaders: board, staff\n---\nNothing is decided."})
    site.ask("How do I report Bob?", principal=Principal(user="alice"))
    shown = report(site, Principal(groups=frozenset({"staff"}))).model_dump_json()
    assert not any(word in shown for word in ("Porto", "Bob"))


def test_the_commands_report_on_turns_and_can_require_citations(site):
    site.index({"refunds.md": EVIDENCE[0]})
    site.ask("How long do refunds take?")
    assert site.run("report", "--out", "turns.csv").returncode == 0
    assert EVIDENCE[0] in (site.root / "turns.csv").read_text()
    site.write({"a.jsonl": [{"answer": EVIDENCE[0], "evidence": EVIDENCE}]}, site.root)
    done = site.run("audit", "a.jsonl", "--require-citations", "--json")
    assert json.loads(done.stdout)["summary"]["codes"] == {"missingFactReference": 1}
