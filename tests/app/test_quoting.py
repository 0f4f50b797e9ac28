"""The handbook's questions and their answers are model-written and model-labelled."""

import asyncio
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.quoting.candidates import candidates_in
from audit.auditor import Auditor
from audit.case import Case
from audit.options import AuditOptions
from groundwell import Evidence

BLOCKS = [
    "## Prices in 2026",
    "Dr. Li pays $3.50 [2] a day. However, it is free on\nSundays.",
    "You will need:",
    "- a passport\n- two photos. They must be recent.",
    "1. Open `a[0]`\n2. Close it",
    "| Site | Seats |\n|---|---|\n| Lyon | 80 |\n| Porto [3] | 45 |",
    "Note: **prices** exclude tax.",
    "```\nx = a[1]\n```",
    "### Can I park?\n\nYes.",
    "**Q: Do you ship?**\nA: No.",
    "Not refunded:",
    "~~~\nreset [1]\n~~~",
    "## X200\n\nIt replaces the X100. It costs $5.",
    "Is it free? No, it costs $5.",
    "Yes. According to the text, we open at nine.",
    "试用期为三个月。但是，经理为六个月。",
]


def test_most_handbook_questions_get_the_right_quote_or_none(handbook):
    lines = (Path(__file__).parents[1] / "data/handbook_questions.jsonl").read_text().splitlines()
    results = [(row["answers"], handbook.ask(row["question"]).answer) for row in map(json.loads, lines)]
    answered = [any(gold in (answer or "") for gold in golds) for golds, answer in results if golds]
    refused = [answer is None for golds, answer in results if not golds]
    assert sum(answered) / len(answered) >= 0.85
    assert sum(refused) / len(refused) >= 0.9


@pytest.mark.parametrize(
    ("question", "quotation"),
    [
        ("How long can I return a scanner?", "within 60 days of delivery. This does not apply to engraved"),
        (
            "What does the X200 cost?",
            "Battery life |\n|---|---|---|---|\n| X200 | $499 | 240 g | 12 hours |\n\nNote: prices",
        ),
        ("What do I need to start a return?", "needs:\n\n- the order number\n- the serial number of the device\n- the"),
        ("How do I connect to the internal network?", "Install the VPN client"),
        ("试用期多长？", "新员工的试用期为三个月。但是，管理岗位的试用期为六个月。"),
    ],
)
def test_a_quote_keeps_what_belongs_to_it(handbook, question, quotation):
    answer = handbook.ask(question)
    assert quotation in answer.answer
    assert answer.audit.passed


def test_what_the_question_names_must_match(site):
    site.index(
        {
            "a.md": "The X200 costs $499. The X300 ships in May. All scanners have a 2-year warranty.",
            "b.md": "Revenue in 2023 was $5 million. Headcount in 2024 was 90.",
            "c.md": "The Lisbon office has 12 meeting rooms. The Toronto office has 40 parking spaces.",
            "f.md": "The guest wifi password is bluefalcon.\n\n**Q: Do you ship to Peru?**\nA: No, not yet.",
            "d.md": "Room 101 has a projector.",
            "e.md": "Deposits are refunded in full. Deposits for weddings cannot be refunded.",
        }
    )
    for answered, refused in [
        ("How much does the X200 cost?", "How much does the X300 cost?"),
        ("x200 price", "x500 price"),
        ("What was revenue in 2023?", "What was revenue in 2024?"),
        (
            "How many parking spaces does the Toronto office have?",
            "How many parking spaces does the Lisbon office have?",
        ),
        ("Does the Toronto office have parking?", "Does the Lisbon office have parking?"),
        ("What is the guest wifi password?", "What is the staff wifi password?"),
        ("Do all X200 scanners have a warranty? Thanks, Bob", "Do all X900 scanners have a warranty?"),
        ("toronto office parking spaces", "berlin office parking spaces"),
        ("Does room 101 have a projector?", "Does room 102 have a projector?"),
    ]:
        assert site.ask(answered).status == "grounded", answered
        assert site.ask(refused).answer is None, refused
    assert "No, not yet." in site.ask("Do you ship to Peru?").answer
    assert "weddings" in site.ask("Are deposits refunded in full?").answer


@pytest.mark.parametrize(
    "question", ["广州的住宿上限是多少？", "X300的备用电池多少钱？", "北京办公室的工作时间是什么？"]
)
def test_names_must_match_in_chinese_too(handbook, question):
    assert handbook.ask(question).status == "abstained"


@settings(max_examples=150)
@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=5).map("\n\n".join))
def test_a_quotation_passes_the_audit_without_a_model(text):
    evidence = Evidence(id=1, text=text)
    for candidate in candidates_in(evidence):
        quotation = candidate.quotation(candidate.quoted("Lyon passport"))
        report = asyncio.run(Auditor(None, AuditOptions()).begin().check(Case(quotation, [evidence], must_cite=True)))
        assert report.passed, (quotation, report)


def test_code_that_a_chunk_cuts_off_is_quoted_with_its_fence_closed(site):
    lines = [f"int filler{at} = {at};" for at in range(150)]
    lines[75] = "open_the_vault(key); // opens the vault with a key"
    site.index({"vault.md": "\n".join(["```cpp", *lines, "```"])})
    answer = site.ask("How do I open the vault with a key?")
    assert (answer.answer[:7], answer.answer[-9:]) == ("```cpp\n", "\n```\n\n[1]")
    assert [each.decided_by for each in answer.audit.claims] == ["facts"]


def test_a_bare_name_is_no_answer_and_a_verb_before_a_name_is_no_name(site):
    site.index(
        {
            "10k.md": "Galaxy Gaming, Inc.\n\nGALAXY GAMING, INC.",
            "dpr.md": "Our dense retriever outperforms a strong Lucene-BM25 system by 9% in accuracy.",
        }
    )
    assert site.ask("Where is Galaxy Gaming based?").answer is None
    assert "by 9%" in site.ask("By how much does the dense retriever beat BM25 in accuracy?").answer
